"""What can be done to one queue or to several at once."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtWidgets import QWidget

from engine import MessagingError, Queue, QueueInfo
from engine.model.wording import counted
from engine.operations import losses
from explorer.shared.removal import RemovalPrompt
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace

_MOST_NAMED = 5
_UNFILTERED = "It ignores the filter: messages that are not listed go too."


def purge(
    parent: QWidget, workspace: Workspace, open_node: OpenNode, infos: Sequence[QueueInfo]
) -> None:
    """Asks first, and then removes all messages of these queues."""

    def foresee(current: list[QueueInfo]) -> losses.Loss:
        loss = losses.of_purging(current, named(infos))
        return loss._replace(caution=f"{_UNFILTERED} {loss.caution}") if workspace.filter else loss

    def report(counts: list[int]) -> str:
        return f"Purged {counted(sum(counts))} from {named(infos)}."

    _confirm(
        parent,
        open_node,
        infos,
        "Purge",
        foresee,
        lambda: _each(workspace, open_node, infos, lambda queue: queue.purge(), report),
    )


def delete(
    parent: QWidget, workspace: Workspace, open_node: OpenNode, infos: Sequence[QueueInfo]
) -> None:
    """Asks first, and then deletes these queues."""

    def foresee(current: list[QueueInfo]) -> losses.Loss:
        return losses.of_deleting(current, named(infos), open_node.infos.values())

    def work() -> None:
        _each(
            workspace,
            open_node,
            infos,
            lambda queue: queue.delete(),
            lambda _: f"Deleted {named(infos)}.",
        )

    _confirm(parent, open_node, infos, "Delete", foresee, work)


def configure(
    workspace: Workspace, open_node: OpenNode, infos: Sequence[QueueInfo], **settings: Any
) -> None:
    """Gives each of these queues the same settings."""
    report = f"Changed {named(infos)}."
    _each(workspace, open_node, infos, lambda queue: queue.configure(**settings), lambda _: report)


def named(infos: Sequence[QueueInfo]) -> str:
    """One queue's path, or the count of several and their first names."""
    if len(infos) == 1:
        return f"“{infos[0].path}”"
    names = ", ".join(info.address for info in infos[:_MOST_NAMED])
    more = ", …" if len(infos) > _MOST_NAMED else ""
    return f"{len(infos):,} queues ({names}{more})"


def _confirm(
    parent: QWidget,
    open_node: OpenNode,
    infos: Sequence[QueueInfo],
    verb: str,
    foresee: Callable[[list[QueueInfo]], losses.Loss],
    confirmed: Callable[[], None],
) -> None:
    """Opens a prompt whose count stays true while messages come and go."""
    prompt = RemovalPrompt(parent, verb, confirmed, open_node, infos)

    def reword() -> None:
        loss = foresee([open_node.infos.get(info.address, info) for info in infos])
        prompt.tell(f"{loss.action}?", loss.also, loss.caution)

    reword()
    open_node.updated.connect(reword)
    prompt.finished.connect(lambda: open_node.updated.disconnect(reword))
    prompt.open()


def _each(
    workspace: Workspace,
    open_node: OpenNode,
    infos: Sequence[QueueInfo],
    work: Callable[[Queue], Any],
    report: Callable[[list[Any]], str],
) -> None:
    def all_in_turn() -> list[Any]:
        results = []
        for info in infos:
            try:
                with open_node.open(info) as queue:
                    results.append(work(queue))
            except MessagingError as error:
                if len(infos) == 1:
                    raise
                done = f"{len(results):,} of {len(infos):,} queues were done."
                raise MessagingError(f"Stopped at “{info.address}”: {error} {done}") from error
        return results

    open_node.changes.run(all_in_turn, lambda results: workspace.said.emit(report(results)))

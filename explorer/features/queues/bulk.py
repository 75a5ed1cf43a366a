"""What can be done to one queue or to several at once."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtWidgets import QWidget

from engine import MessagingError, Queue, QueueInfo, QueueKind
from explorer.shared.removal import RemovalPrompt
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text.brokers import CONSUMERS_LOSE, messages_text
from explorer.text.wording import counted

_MOST_NAMED = 5


def purge(
    parent: QWidget, workspace: Workspace, open_node: OpenNode, infos: Sequence[QueueInfo]
) -> None:
    def words(current: list[QueueInfo]) -> tuple[str, str, str]:
        count = sum(info.depth + info.delayed for info in current)
        spared = sum(info.locked + info.staged for info in current)
        detail = ""
        if workspace.filter:
            detail += " It ignores the filter: messages that are not listed go too."
        if spared:
            holders = "Open transactions" if open_node.has_live_lists else "Consumers"
            detail += f" {holders} keep the {counted(spared)} that they hold."
        return f"Purge {_amount(count, current)} from {named(infos)}?", "", detail.strip()

    def report(counts: list[int]) -> str:
        return f"Purged {counted(sum(counts))} from {named(infos)}."

    _confirm(
        parent,
        open_node,
        infos,
        "Purge",
        words,
        lambda: _each(workspace, open_node, infos, _purge, report),
    )


def delete(
    parent: QWidget, workspace: Workspace, open_node: OpenNode, infos: Sequence[QueueInfo]
) -> None:
    def words(current: list[QueueInfo]) -> tuple[str, str, str]:
        below = _descendants(open_node, {info.address for info in current})
        inside = [info for info in below if not info.kind.is_part]
        count = sum(info.depth + info.delayed for info in (*current, *inside))
        going = {
            "subscription": len(inside),
            "journal message": sum(each.depth for each in below if each.kind is QueueKind.JOURNAL),
            "dead letter": sum(each.depth for each in below if each.kind is QueueKind.DEADLETTER),
        }
        also = ", ".join(counted(number, noun) for noun, number in going.items() if number)
        question = f"Delete {named(infos)} with {_amount(count, current)}?"
        return (
            question,
            f"Also deleted: {also}." * bool(also),
            CONSUMERS_LOSE * (not open_node.has_live_lists),
        )

    def work() -> None:
        _each(
            workspace,
            open_node,
            infos,
            lambda queue: queue.delete(),
            lambda _: f"Deleted {named(infos)}.",
        )

    _confirm(parent, open_node, infos, "Delete", words, work)


def configure(
    workspace: Workspace, open_node: OpenNode, infos: Sequence[QueueInfo], **settings: Any
) -> None:
    report = f"Changed {named(infos)}."
    _each(workspace, open_node, infos, lambda queue: queue.configure(**settings), lambda _: report)


def named(infos: Sequence[QueueInfo]) -> str:
    if len(infos) == 1:
        return f"“{infos[0].path}”"
    names = ", ".join(info.address for info in infos[:_MOST_NAMED])
    return f"{len(infos):,} queues ({names}{', …' * (len(infos) > _MOST_NAMED)})"


def _purge(queue: Queue) -> int:
    return queue.purge()


def _descendants(open_node: OpenNode, addresses: set[str]) -> list[QueueInfo]:
    children = [info for info in open_node.infos.values() if info.parent in addresses]
    return children and children + _descendants(open_node, {info.address for info in children})


def _amount(count: int, infos: Sequence[QueueInfo]) -> str:
    uncounted = (messages_text(info) for info in infos if "depth" in info.unknown)
    return next(uncounted, counted(count))


def _confirm(
    parent: QWidget,
    open_node: OpenNode,
    infos: Sequence[QueueInfo],
    verb: str,
    words: Callable[[list[QueueInfo]], tuple[str, str, str]],
    confirmed: Callable[[], None],
) -> None:
    """The count in the question stays true while messages come and go."""
    prompt = RemovalPrompt(parent, verb, confirmed, open_node, infos)

    def reword() -> None:
        prompt.tell(*words([open_node.infos.get(info.address, info) for info in infos]))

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

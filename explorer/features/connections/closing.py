"""Asks before closing a node, or the window, would lose something."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from PySide6.QtWidgets import QApplication, QWidget

from engine import ActionState, Verb
from engine.model.wording import counted
from engine.operations.losses import of_closing
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.widgets.dialog import Confirmation


class Loss(NamedTuple):
    """Something that closing would end or throw away, in the words of a prompt."""

    verb: str
    question: str
    detail: str


def losses(workspace: Workspace, open_nodes: Sequence[OpenNode]) -> list[Loss]:
    """All that closing these nodes would cost, the gravest first."""
    return [
        *_temporary_queues(open_nodes),
        *_scratch_nodes(open_nodes),
        *_transactions(open_nodes),
        *_jobs(workspace, open_nodes),
        *_drafts(open_nodes),
    ]


def ask_to_close(window: QWidget, lost: Sequence[Loss], close: Callable[[], object]) -> None:
    """Names all of the losses in one prompt."""
    first, *others = lost
    prompt = Confirmation(window, "Close Anyway" if others else f"{first.verb} and Close", close)
    details = [first.detail, *(f"{each.question} {each.detail}" for each in others)]
    prompt.ask(first.question, "\n\n".join(details))
    prompt.open()


def _temporary_queues(open_nodes: Sequence[OpenNode]) -> Iterator[Loss]:
    temporaries = (
        info
        for open_node in open_nodes
        for info in open_node.infos.values()
        if open_node.temporaries & {info.address, info.parent}
    )
    if loss := of_closing(temporaries):
        yield Loss("Discard", f"{loss.action}?", loss.caution)


def _scratch_nodes(open_nodes: Sequence[OpenNode]) -> Iterator[Loss]:
    for open_node in open_nodes:
        moves = (each for each in open_node.reversible if each.verb is Verb.MOVE_IN)
        if open_node.scratch and any(each.state is ActionState.DONE for each in moves):
            yield Loss(
                "Discard",
                f"Discard the messages that you moved to {open_node.name}?",
                "It is a scratch node, which is thrown away. To keep them, undo the move first.",
            )


def _transactions(open_nodes: Sequence[OpenNode]) -> Iterator[Loss]:
    if names := [open_node.name for open_node in open_nodes if open_node.transaction]:
        yield Loss(
            "Roll Back",
            f"Roll back the open transaction on {' and '.join(names)}?",
            "What you received in it goes back to its queue, and what you sent in it is dropped.",
        )


def _jobs(workspace: Workspace, open_nodes: Sequence[OpenNode]) -> Iterator[Loss]:
    if titles := [job.title for job in workspace.jobs.unfinished() if job.open_node in open_nodes]:
        yield Loss(
            "Stop",
            f"Stop this? {'. '.join(titles)}.",
            "What has been done so far stays done, and the rest is left as it is.",
        )


def _drafts(open_nodes: Sequence[OpenNode]) -> Iterator[Loss]:
    from explorer.features.compose.message_dialog import MessageDialog

    dialogs = (each for each in QApplication.topLevelWidgets() if isinstance(each, MessageDialog))
    if drafts := [each for each in dialogs if each.has_work_on(open_nodes)]:
        yield Loss(
            "Discard",
            f"Discard {counted(len(drafts))} that you are writing?",
            "What you typed has not been sent.",
        )

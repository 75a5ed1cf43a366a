"""Asks before closing a node, or the window, would lose something."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from PySide6.QtWidgets import QApplication, QWidget

from engine import ActionState, Verb
from explorer.state.open_node import Link
from explorer.state.workspace import Workspace
from explorer.text.wording import counted
from explorer.widgets.dialog import Confirmation


class Loss(NamedTuple):
    """Something that closing would end or throw away, in the words of a prompt."""

    verb: str
    question: str
    detail: str


def losses(workspace: Workspace, links: Sequence[Link]) -> list[Loss]:
    """All that closing these nodes would cost, the gravest first."""
    return [
        *_temporary_queues(links),
        *_scratch_nodes(links),
        *_transactions(links),
        *_jobs(workspace, links),
        *_drafts(links),
    ]


def ask_to_close(window: QWidget, lost: Sequence[Loss], close: Callable[[], object]) -> None:
    """Names all of the losses in one prompt."""
    first, *others = lost
    prompt = Confirmation(window, "Close Anyway" if others else f"{first.verb} and Close", close)
    details = [first.detail, *(f"{each.question} {each.detail}" for each in others)]
    prompt.ask(first.question, "\n\n".join(details))
    prompt.open()


def _temporary_queues(links: Sequence[Link]) -> Iterator[Loss]:
    counts = [
        info.depth + info.delayed + info.locked
        for link in links
        for info in link.infos.values()
        if link.temporaries & {info.address, info.parent}
    ]
    if any(counts):
        queues = counted(sum(map(bool, counts)), "temporary queue")
        yield Loss(
            "Discard",
            f"Discard {counted(sum(counts))} in {queues}?",
            "A temporary queue or subscription ends when its node is closed, and skips the Trash. "
            "To keep the messages, move them to another queue first.",
        )


def _scratch_nodes(links: Sequence[Link]) -> Iterator[Loss]:
    for link in links:
        moves = (each for each in link.reversible if each.verb is Verb.MOVE_IN)
        if link.scratch and any(each.state is ActionState.DONE for each in moves):
            yield Loss(
                "Discard",
                f"Discard the messages that you moved to {link.name}?",
                "It is a scratch node, which is thrown away. To keep them, undo the move first.",
            )


def _transactions(links: Sequence[Link]) -> Iterator[Loss]:
    if names := [link.name for link in links if link.transaction]:
        yield Loss(
            "Roll Back",
            f"Roll back the open transaction on {' and '.join(names)}?",
            "What you received in it goes back to its queue, and what you sent in it is dropped.",
        )


def _jobs(workspace: Workspace, links: Sequence[Link]) -> Iterator[Loss]:
    if titles := [job.title for job in workspace.jobs.unfinished() if job.link in links]:
        yield Loss(
            "Stop",
            f"Stop this? {'. '.join(titles)}.",
            "What has been done so far stays done, and the rest is left as it is.",
        )


def _drafts(links: Sequence[Link]) -> Iterator[Loss]:
    from explorer.features.compose.message_dialog import MessageDialog

    dialogs = (each for each in QApplication.topLevelWidgets() if isinstance(each, MessageDialog))
    if drafts := [each for each in dialogs if each.has_work_on(links)]:
        yield Loss(
            "Discard",
            f"Discard {counted(len(drafts))} that you are writing?",
            "What you typed has not been sent.",
        )

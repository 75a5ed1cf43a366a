"""Undo, redo and the Trash."""

from functools import partial

from PySide6.QtWidgets import QWidget

from engine import Action, Progress, UnsafeLook, Verb
from engine.model.wording import counted
from engine.operations import undo as undoing
from explorer.shared import costly_looks
from explorer.state.jobs import Job
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text.wording import DOUBLES, authorship, one_line, size_text
from explorer.widgets.dialog import Confirmation


def next_action(workspace: Workspace, undo: bool) -> Action | None:
    """The user's action that Undo, or else Redo, would apply to. None while a job runs."""
    open_node = workspace.open_node
    if open_node is None or workspace.jobs.busy(open_node):
        return None
    return undoing.latest(open_node.reversible, open_node.user, undo)


def caption(workspace: Workspace, undo: bool) -> str:
    """The menu's text for Undo or Redo, which names the action."""
    action = next_action(workspace, undo)
    what = f": {one_line(action.summary)}".replace("&", "&&") if action else ""
    return f"{'&Undo' if undo else '&Redo'}{what}…"


def undo_or_redo_next(window: QWidget, workspace: Workspace, undo: bool) -> None:
    """Undoes the user's latest action on the selected node, or redoes it, after asking."""
    if workspace.open_node and (action := next_action(workspace, undo)):
        undo_or_redo(window, workspace, workspace.open_node, action, undo)


def undo_or_redo(
    window: QWidget, workspace: Workspace, open_node: OpenNode, action: Action, undo: bool
) -> None:
    """Asks first, and then starts a job that undoes or redoes an action."""
    verb, past = ("Undo", "Undid") if undo else ("Redo", "Redid")
    noun = "delivery" if action.verb is Verb.UNREAD else action.verb

    def confirmed(agreed: bool = False) -> None:
        def work(progress: Progress) -> None:
            reverse = partial(
                undoing.undo if undo else undoing.redo, open_node.node, action.id, progress
            )
            try:
                if agreed:
                    costly_looks.agreeing(reverse)
                else:
                    reverse()
            except UnsafeLook as error:
                if error.agree and not agreed:
                    open_node.jobs.post(None, ask_again, str(error))
                    raise UnsafeLook(
                        "It has to look at the queue, which needs your consent."
                    ) from None
                raise

        workspace.jobs.start(
            Job(open_node, f"{verb}ing: {action.summary}"),
            work,
            lambda count: f"{past} the {noun} in “{action.queue}” for {count}",
        )

    def ask_again(cost: str) -> None:
        question = f"Search the queue for the messages, to {verb.lower()} the {noun}?"
        costly_looks.ask(window, question, cost, lambda: confirmed(agreed=True))

    count = action.left_to_reverse(undo)
    left = f"It remains to be done for {counted(count)}. " if count < action.count else ""
    caution = "A message that has been taken meanwhile is skipped."
    if undo and action.verb in (Verb.RECEIVE, Verb.UNREAD):
        caution = "What was received can then be received again."
    prompt = Confirmation(window, verb, confirmed, dangerous=False)
    prompt.ask(f"{verb}: {action.summary}?", f"{authorship(action)} {left}{caution}")
    prompt.open()


def restore_copies(
    window: QWidget, workspace: Workspace, open_node: OpenNode, action: Action
) -> None:
    """Warns of doubles, and then puts back the originals that the Trash has."""

    def confirmed() -> None:
        workspace.jobs.start(
            Job(open_node, f"Restoring copies to “{action.queue}”"),
            lambda progress: undoing.restore_copies(open_node.node, action.id, progress),
            lambda count: f"Restored {count} to “{action.queue}”",
        )

    prompt = Confirmation(window, "Restore Copies", confirmed)
    prompt.ask(
        f"Restore {counted(action.left_to_reverse(undo=True))} to “{action.queue}”?", DOUBLES
    )
    prompt.open()


def empty_trash(
    window: QWidget, workspace: Workspace, open_node: OpenNode, actions: list[Action]
) -> None:
    """Asks first, and then deletes for good what the Trash keeps of these actions."""
    count, size = sum(a.trashed for a in actions), sum(a.trashed_bytes for a in actions)

    def confirmed() -> None:
        workspace.jobs.start(
            Job(open_node, "Emptying the Trash"),
            lambda progress: undoing.empty_trash(
                open_node.node, [each.id for each in actions], progress
            ),
            lambda _: f"Emptied the Trash of {counted(count)}",
        )

    prompt = Confirmation(window, "Delete for Good", confirmed)
    prompt.ask(
        f"Delete {counted(count)} ({size_text(size)}) in the Trash of “{open_node.name}” for good?",
        f"{counted(len(actions), 'action')} can then no longer be undone or redone.",
    )
    prompt.open()

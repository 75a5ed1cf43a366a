"""Verbs for undo, the Trash and the log."""

import time
from collections.abc import Iterable

import click
from msgspec import to_builtins

from engine import Action, Node
from engine.model.wording import counted
from engine.operations.undo import (
    empty_trash,
    next_action,
    restore_copies,
    undo_or_redo,
    with_copies,
)
from explorer.cli.common.options import COUNT
from explorer.cli.common.output import Output, complain
from explorer.cli.common.tables import table
from explorer.cli.common.verb import spend_delivery_option, verb
from explorer.cli.common.working import confirm, report, working, yes_option
from explorer.text.wording import DOUBLES, duration_text, size_text, time_text


def _undo_verb(undo: bool, summary: str) -> click.Command:
    name, past = ("undo", "Undid") if undo else ("redo", "Redid")

    @click.argument("id", type=int, required=False)
    @click.option("--yes", "-y", is_flag=True, hidden=True)  # it never asks
    @spend_delivery_option
    def run(node: Node, output: Output, id: int | None, yes: bool) -> None:
        action = next_action(node, undo, id)
        with working(output, f"{name.capitalize()}ing") as progress:
            undo_or_redo(node, action, undo, progress)
        what = f"{past} “{action.summary}”, by {action.user}, for"
        report(output, progress, lambda count: f"{what} {count}", action=_record(action))

    run.__doc__ = summary
    return verb(name)(run)


@verb("trash")
@click.option("--empty", is_flag=True, help="Delete it all for good, and free the disk space.")
@click.option(
    "--restore-copies",
    "restored",
    type=int,
    metavar="ID",
    help="Put back the originals of a move, replay or edit, even if that makes doubles.",
)
@click.option("--keep-days", type=float, metavar="N", help="Set how long it keeps things.")
@yes_option
def trash(
    node: Node,
    output: Output,
    empty: bool,
    restored: int | None,
    keep_days: float | None,
    yes: bool,
) -> None:
    """List what can be undone or redone."""
    if empty and restored is not None:
        raise click.UsageError("Give either --empty or --restore-copies.")
    if keep_days is not None:
        node.configure(trash_days=keep_days)
    if restored is not None:
        _restore_copies(node, output, with_copies(node, restored), yes)
        return
    actions = node.actions.reversible()
    if empty:
        count = counted(sum(each.trashed for each in actions))
        confirm(f"Delete the {count} in the Trash of “{node.name}” for good", yes)
        with working(output, "Emptying the Trash") as progress:
            empty_trash(node, [each.id for each in actions], progress)
        report(output, progress, lambda _: f"Emptied the Trash of {count}")
        return
    rows = (
        (
            str(each.id),
            each.user,
            size_text(each.trashed_bytes),
            duration_text(max(0, round((each.final_at or 0) - time.time()))),
            each.state_prefix + each.summary,
        )
        for each in actions
    )
    _list(output, actions, table(("ID", "BY", "SIZE", "KEPT FOR", "ACTION"), rows))


@verb("log")
@click.option("--count", type=COUNT, default=50, metavar="N", help="The latest N. Default: 50.")
def log(node: Node, output: Output, count: int) -> None:
    """List who did what to the node."""
    actions = node.actions.log(count)[::-1]
    rows = ((str(each.id), time_text(each.at, False), each.who, each.summary) for each in actions)
    _list(output, actions, table(("ID", "WHEN", "WHO", "WHAT"), rows))


def _restore_copies(node: Node, output: Output, action: Action, yes: bool) -> None:
    complain(DOUBLES)
    confirm(f"Restore {counted(action.left_to_reverse(undo=True))} to “{action.queue}”", yes)
    with working(output, "Restoring") as progress:
        restore_copies(node, action.id, progress)
    report(output, progress, lambda count: f"Restored {count} to “{action.queue}”")


def _list(output: Output, actions: list[Action], lines: Iterable[str]) -> None:
    if output.as_json:
        for action in actions:
            output.record(_record(action))
    else:
        output.lines(*lines)


def _record(action: Action) -> dict[str, object]:
    return {**to_builtins(action), "summary": action.summary}


undo = _undo_verb(True, "Undo your latest delete, purge, move or edit, or the one with this id.")
redo = _undo_verb(False, "Redo what you last undid, or the action with this id.")

"""Verbs about who uses a queue, what they hold, and what became of a message."""

import time
from collections.abc import Iterator
from typing import Any

import click
from msgspec.structs import asdict

from engine import Capability, Held, Node, Opener
from engine.bodies.glimpse import plain_glimpse
from engine.model.wording import counted
from explorer.cli.common.options import address_argument
from explorer.cli.common.output import Output
from explorer.cli.common.records import (
    access_text,
    broker_record,
    held_record,
    opener_record,
    queue_record,
)
from explorer.cli.common.tables import table
from explorer.cli.common.verb import verb
from explorer.cli.common.views import record_lines
from explorer.text.brokers import repeat_text
from explorer.text.wording import duration_text, time_text


@verb("show")
@address_argument
def show(node: Node, output: Output, address: str) -> None:
    """Show a queue's settings, counts, users and held messages."""
    queue = node.open(address)
    record = queue_record(info := queue.info())
    if Capability.TRACING not in node.capabilities:
        has_some = Capability.SCHEDULER in node.capabilities and info.known("delayed") != 0
        _show_on_broker(output, broker_record(info), queue.held() if has_some else [])
        return
    openers, held = queue.openers(), queue.held()
    if output.as_json:
        record["openers"] = [opener_record(each) for each in openers]
        record["held"] = [held_record(each) for each in held]
        output.record(record)
        return
    settings = record.pop("settings")
    del record["traits"]  # which only a broker's queue has
    output.lines(*record_lines(record | settings))
    if openers:
        output.lines("", *table(("OPENED BY", "ACCESS", "FOR"), map(_opener_row, openers)))
    if held:
        headings = ("MESSAGE", "STATE", "FOR", "HOLDER", "WHO", "DUE")
        output.lines("", *table(headings, map(_held_row, held)))


@verb("release")
@click.argument("holder", type=click.IntRange(1, 2**63 - 1))
def release(node: Node, output: Output, holder: int) -> None:
    """Roll back a hung holder's transaction.

    HOLDER is a number that `show` gives. Its messages go back, and its commit then fails.
    """
    node.require(Capability.TRACING)
    holds = (held for queue in _holding(node) for held in node.open(queue).held(2**31))
    if not any(held.holder == holder for held in holds):
        raise click.ClickException(f"Holder {holder} holds no messages.")
    count = node.release(holder)
    output.report({"holder": holder, "released": count}, f"Released {counted(count)}.")


@verb("history")
@click.argument("message_id", metavar="ID")
def history(node: Node, output: Output, message_id: str) -> None:
    """Show what happened to a traced message."""
    if not (entries := node.history(message_id)):
        raise click.ClickException(
            f"“{message_id}” has no history. Use --trace on a message or a queue to record one."
        )
    if output.as_json:
        for entry in entries:
            output.record(asdict(entry))
        return
    rows = [(time_text(each.at), each.step, each.queue, each.who, each.why) for each in entries]
    output.lines(*table(("WHEN", "STEP", "QUEUE", "WHO", "WHY"), rows))


def _show_on_broker(output: Output, record: dict[str, Any], held: list[Held]) -> None:
    if output.as_json:
        output.record(record | {"held": [held_record(each) for each in held]})
        return
    traits = record.pop("traits")
    output.lines(*record_lines(record | traits))
    if held:
        headings = ("SCHEDULED JOB", "DUE", "REPEATS", "MESSAGE")
        output.lines("", *table(headings, map(_scheduled_row, held)))


def _scheduled_row(held: Held) -> tuple[str, ...]:
    assert held.schedule is not None
    due = time_text(held.due_at, milliseconds=False) if held.due_at else "?"
    what = held.message.label or plain_glimpse(held.message) or ""
    return held.schedule.job, due, repeat_text(held.schedule), what


def _holding(node: Node) -> Iterator[str]:
    return (info.address for info in node.describe() if info.locked or info.staged)


def _opener_row(opener: Opener) -> tuple[str, ...]:
    access = access_text(opener.access) + (" (exclusive)" if opener.exclusive else "")
    return (opener.who, access, _age(opener.since))


def _held_row(held: Held) -> tuple[str, ...]:
    due = "" if held.due_at is None else time_text(held.due_at)
    holder = str(held.holder or "")
    return (held.message.id, held.state, _age(held.since), holder, held.who or "", due)


def _age(since: float) -> str:
    return duration_text(max(0.0, time.time() - since))

"""What a deletion would lose, in the words that the window and the command line both ask with."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from engine.api.queue import Queue
from engine.model.queues import QueueInfo, QueueKind
from engine.model.wording import counted

_FINAL = "This is final."


class Loss(NamedTuple):
    """The parts of a prompt. `action` is its question, without the question mark."""

    action: str
    also: str = ""  # what goes besides
    caution: str = ""


def of_purging(queues: Sequence[QueueInfo], name: str) -> Loss:
    """What purging these queues would remove. `name` is how the prompt calls them."""
    caution = ""
    if spared := sum(info.locked + info.staged for info in queues):
        holders = "Consumers" if _on_a_broker(queues) else "Open transactions"
        caution = f"{holders} keep the {counted(spared)} that they hold."
    caution = f"{caution} {_scheduled(queues)}".strip()
    return Loss(f"Purge {counted(_stored(queues))} from {name}", caution=caution)


def of_deleting(queues: Sequence[QueueInfo], name: str, everything: Collection[QueueInfo]) -> Loss:
    """What deleting these queues would remove, with their parts and subscriptions.

    Those are looked for in `everything`, which is what `Node.describe` gives.
    """
    below = _descendants(queues, everything)
    subscriptions = [info for info in below if not info.kind.is_part]
    others = {
        "subscription": len(subscriptions),
        "journal message": sum(info.depth for info in below if info.kind is QueueKind.JOURNAL),
        "dead letter": sum(info.depth for info in below if info.kind is QueueKind.DEADLETTER),
    }
    also = ", ".join(counted(number, noun) for noun, number in others.items() if number)
    return Loss(
        f"Delete {name} with {counted(_stored([*queues, *subscriptions]))}",
        f"Also deleted: {also}." if also else "",
        f"{_unacknowledged(queues)} {_scheduled(queues)}".strip(),
    )


def of_unscheduling(count: int, name: str) -> Loss:
    """What deleting so many scheduled messages of a queue would lose."""
    return Loss(
        f"Delete {counted(count, 'scheduled message')} of {name}",
        caution=f"{_FINAL} The broker gives no whole copy of a scheduled message.",
    )


def of_closing(temporaries: Iterable[QueueInfo]) -> Loss | None:
    """What would end with a connection that has these temporary queues. None if they are empty."""
    counts = [info.depth + info.delayed + info.locked for info in temporaries]
    if not (filled := [count for count in counts if count]):
        return None
    return Loss(
        f"Discard {counted(sum(filled))} in {counted(len(filled), 'temporary queue')}",
        caution="A temporary queue or subscription ends when its node is closed, and skips the "
        "Trash. To keep the messages, move them to another queue first.",
    )


def final_if_temporary(queues: Iterable[QueueInfo]) -> str:
    """The warning that purging or deleting these queues cannot be undone, if that is so."""
    if any(info.temporary for info in queues):
        return f"{_FINAL} The Trash keeps no temporary queue."
    return ""


def final_if_no_copy(queues: Iterable[Queue], keys: Sequence[int] | None = None) -> str:
    """The warning that no whole copy can be kept of these messages, if so. It asks the broker."""
    for queue in queues:
        if reason := queue.why_final(keys):
            return f"{_FINAL} {reason}"
    return ""


def _on_a_broker(queues: Sequence[QueueInfo]) -> bool:
    return any(info.is_on_broker for info in queues)


def _stored(queues: Sequence[QueueInfo]) -> int | None:
    """How many ready and delayed messages there are, or None if a broker did not tell."""
    if any(info.known("depth") is None for info in queues):
        return None
    return sum(info.depth + (0 if info.is_on_broker else info.delayed) for info in queues)


def _scheduled(queues: Sequence[QueueInfo]) -> str:
    """The warning that a broker's scheduler goes on sending to these queues."""
    count = sum(info.delayed for info in queues if info.is_on_broker)
    return f"The scheduler keeps {counted(count)}, to send later." if count else ""


def _unacknowledged(queues: Sequence[QueueInfo]) -> str:
    """The warning about a broker's consumers. Its counts lag, so it is given even at 0."""
    if not any(info.kind is QueueKind.BROKER for info in queues):
        return ""
    warning = "What consumers hold unacknowledged is lost, with no copy."
    is_known = all(info.known("locked") is not None for info in queues)
    held = sum(info.locked for info in queues) if is_known else None
    return warning if held == 0 else f"{warning} They hold {counted(held)}."


def _descendants(queues: Sequence[QueueInfo], everything: Collection[QueueInfo]) -> list[QueueInfo]:
    """All that belongs to these queues at any depth, without the queues themselves."""
    parents = {info.address for info in queues}
    children = [
        info for info in everything if info.parent in parents and info.address not in parents
    ]
    return children + _descendants(children, everything) if children else []

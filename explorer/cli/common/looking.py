"""What a verb has to say of reading or removing a broker's messages."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from engine import MessagingError, Queue, UnsafeLook
from engine.model.wording import counted
from engine.operations import losses
from explorer.cli.common.output import complain
from explorer.text.wording import cut_short


def warn_if_final(queue: Queue, keys: Sequence[int] | None = None) -> None:
    """Warns if removing the queue, or these messages, could not be undone."""
    warning = losses.final_if_no_copy([queue], keys)
    if not warning and keys is None:
        warning = losses.final_if_temporary([queue.info()])
    if warning:
        complain(warning)


def why_no_match(queue: Queue, selector: str | None) -> str:
    """Which fields of a selector that found nothing no message has. Empty if there are none."""
    if not selector:
        return ""
    from engine.operations.field_names import absent_fields  # a verb that finds needs neither
    from explorer.text.fields import absence_text

    loads, queue.node.loads_by_itself = queue.node.loads_by_itself, False  # looks leave marks
    try:
        with suppress(MessagingError):  # such as for the right to receive, but not to peek
            if absence := absent_fields(queue, selector):
                return absence_text(absence)
    finally:
        queue.node.loads_by_itself = loads
    return ""


def warn_of_absent_fields(queue: Queue, selector: str | None) -> None:
    """Prints `why_no_match`, if that has anything to say."""
    if reason := why_no_match(queue, selector):
        complain(reason)


@contextmanager
def looking_at(queue: Queue) -> Iterator[Queue]:
    """Warns, after the block, if a broker marked the messages or cut their list short."""
    try:
        yield queue
    except UnsafeLook as error:
        error.args = (f"{error} “move --to-node” takes them all without looking.",)
        raise
    finally:
        snapshot = queue.snapshot()
        if snapshot and snapshot.count and snapshot.is_marked:
            complain(f"Looking has marked {counted(snapshot.count)} as redelivered.")
        if snapshot and snapshot.is_cut:
            complain(cut_short(snapshot))
        if snapshot and snapshot.doubt:
            complain(snapshot.doubt)

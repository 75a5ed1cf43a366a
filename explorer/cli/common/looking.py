"""What a verb has to say of reading or removing a broker's messages."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from engine import Queue, UnsafeLook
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

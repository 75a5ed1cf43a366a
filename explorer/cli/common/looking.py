"""What a verb has to say of reading or removing a broker's messages."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from engine import Queue, UnsafeLook
from explorer.cli.common.output import complain
from explorer.text.wording import counted, cut_short


def warn_if_final(queue: Queue, keys: Sequence[int] | None = None) -> None:
    if reason := queue.why_final(keys):
        complain(f"This is final. {reason}")
    elif keys is None and queue.info().temporary:
        complain("This is final. The Trash keeps no temporary queue.")


@contextmanager
def looking_at(queue: Queue) -> Iterator[Queue]:
    try:
        yield queue
    except UnsafeLook as error:
        raise UnsafeLook(f"{error} “move --to-node” takes them without looking.") from None
    finally:
        snapshot = queue.snapshot()
        if snapshot and snapshot.count and snapshot.is_marked:
            complain(f"Looking has marked {counted(snapshot.count)} as redelivered.")
        if snapshot and snapshot.is_cut:
            complain(cut_short(snapshot))

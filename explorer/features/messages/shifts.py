"""Changes to a list of keys, with the way to carry a mark on each row across them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from engine.operations.sorting import Rows, Shift
from explorer.widgets.table_model import Keys

Marks = NDArray[np.bool_]
Carry = Callable[[Marks], Marks]  # from a mark for each old row, to one for each new row


def unmoved(marks: Marks) -> Marks:
    """The carry for rows that stay where they are."""
    return marks


def along(shift: Shift) -> Carry:
    """The carry for rows that move by a shift. New rows get no mark."""
    return lambda marks: shift.apply(marks, False)


def by_key(old: Keys, new: Keys) -> Carry:
    """The carry to the same keys in `new`, which is in queue order. Each mark costs time."""

    def carry(marks: Marks) -> Marks:
        carried = np.zeros(len(new), np.bool_)
        rows, is_there = _locate(new, old[marks])
        carried[rows[is_there]] = True
        return carried

    return carry


def reshuffled(old: Keys, found: Keys, sources: Rows | slice) -> Carry:
    """The carry to `found[sources]`, where `found` is in queue order. Make it on a worker."""
    sorter = np.argsort(old, kind="stable")
    rows, is_there = _locate(old[sorter], found)
    came_from = np.append(sorter, -1)[np.where(is_there, rows, -1)][sources]
    return lambda marks: np.append(marks, False)[came_from]


def in_queue_order(keys: Keys, gone: Sequence[int], ready: Sequence[int]) -> tuple[Keys, Shift]:
    """Removes and adds keys, and returns the new keys and how the rows shifted.

    Keys that are already gone, or already here, do no harm.
    """
    rows, is_there = _locate(keys, np.sort(np.array(gone, np.int64)))
    gone_rows, coming = rows[is_there], np.sort(np.array(ready, np.int64))
    places, is_there = _locate(keys, coming)
    shift = Shift.of(gone_rows, places[~is_there])
    return shift.apply(keys, coming[~is_there]), shift


def _locate(ascending: Keys, keys: Keys) -> tuple[Rows, Marks]:
    rows = np.searchsorted(ascending, keys)
    is_there = rows < len(ascending)
    is_there[is_there] = ascending[rows[is_there]] == keys[is_there]
    return rows, is_there

"""What a connection in the auto mode has been sent, and is not known to have read."""

import threading
import time
from array import array
from collections import deque
from dataclasses import dataclass, field

from engine.api.node import Node
from engine.api.transaction import Transaction
from engine.network.wire import Wire

# A message counts as read once so much has followed it that the sockets cannot hold it any more,
# and the client has had time to work through a buffer of its own.
BUFFERED_BYTES = 64 * 2**20
BUFFERED_SECONDS = 60.0
MOST_BYTES = 2**30  # however quickly they follow
_STRETCH_BYTES = 2**20


@dataclass
class _Stretch:
    """A part of what was written to the wire, with its messages' keys by queue."""

    start: int
    end: int = 0
    at: float = 0.0
    keys: "dict[str, array[int]]" = field(default_factory=dict)


class Unread:
    """The messages that a client may not have read.

    The node keeps them, and puts them in the Trash unless the client disconnects cleanly.
    """

    def __init__(self, node: Node, wire: Wire) -> None:
        self._node = node
        self._wire = wire
        self._changing = threading.Lock()
        self._keepers: dict[str, Transaction] = {}  # by the queue's address
        self._ends: dict[str, int] = {}  # where on the wire its last message ended
        self._stretches: deque[_Stretch] = deque()

    def __bool__(self) -> bool:
        return bool(self._ends)

    def commit(self, transaction: Transaction, address: str, end: int) -> None:
        """Commits the receive of messages whose frames reach up to `end` on the wire."""
        with self._changing:
            if address not in self._keepers:
                self._keepers[address] = self._node.transaction()
            if keys := transaction.commit_unread(self._keepers[address]):
                self._ends[address] = max(end, self._ends.get(address, 0))
                stretch = self._open_stretch()
                stretch.end, stretch.at = max(end, stretch.end), time.monotonic()
                stretch.keys.setdefault(address, array("q")).extend(keys)
        self.trim()

    def trim(self) -> None:
        """Lets go of what counts as read by now."""
        with self._changing:
            while self._stretches and self._is_read(self._stretches[0]):
                for address, keys in self._stretches[0].keys.items():
                    self._keepers[address].let_go(keys)
                self._stretches.popleft()

    def cut_off(self, arrived: int, address: str | None = None) -> None:
        """Notes that the client left one queue, or all, when it had `arrived` bytes.

        If messages were still on their way, it cannot have read them all, so they go to the Trash.
        """
        with self._changing:
            for each, end in list(self._ends.items()):
                if address in (None, each) and end > arrived:
                    self._keepers[each].rollback()
                    del self._ends[each]
                    for stretch in self._stretches:  # once restored, the same keys may come again
                        stretch.keys.pop(each, None)

    def confirm(self) -> None:
        """Lets go of all the messages, since the client has read them."""
        with self._changing:
            for address in self._ends:
                self._keepers[address].commit()

    def _open_stretch(self) -> _Stretch:
        last = self._stretches[-1] if self._stretches else None
        if last is None or last.end - last.start >= _STRETCH_BYTES:
            self._stretches.append(_Stretch(last.end if last else 0))
        return self._stretches[-1]

    def _is_read(self, stretch: _Stretch) -> bool:
        followed = self._wire.written - stretch.end
        is_old = time.monotonic() - stretch.at >= BUFFERED_SECONDS
        return followed >= (BUFFERED_BYTES if is_old else MOST_BYTES)

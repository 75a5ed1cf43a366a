"""Stamps outgoing messages, and lets threads that send at the same time share one commit."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from engine.api.arguments import batch_of
from engine.local.jobs import sending
from engine.local.jobs.decoding import NeedsDecoding, decode_and_retry
from engine.local.runtime.database import Database
from engine.local.storage import ids
from engine.local.storage.session import Session
from engine.model import envelope, identity
from engine.model.envelope import Envelope
from engine.model.errors import NodeError
from engine.model.message import Body, Message

_MOST_SPARE_IDS = 65_536
_GATHERING_SECONDS = 0.0002  # the longest wait for each thread that is expected


class _PendingSend:
    """One thread's send, waiting for the commit that it shares with others."""

    def __init__(self, queue_id: int, envelopes: list[Envelope], sync: bool) -> None:
        self.queue_id = queue_id
        self.envelopes = envelopes
        self.sync = sync
        self.done = False
        self.error: BaseException | None = None
        self.signal = threading.Lock()
        self.signal.acquire()

    def wake(self) -> None:
        with suppress(RuntimeError):  # woken twice
            self.signal.release()


class Outbox:
    """Where a connection's sends get their ids, and are gathered into commits."""

    def __init__(self, database: Database, node_name: str) -> None:
        self._database = database
        self._node_name = node_name
        self._user = identity.user()
        self._numbering = threading.Lock()
        self._prefix = ""
        self._next_number = self._end_number = self._spare = 0
        self._leading = threading.Lock()
        self._waiting: deque[_PendingSend] = deque()
        self._gathered: dict[int, list[_PendingSend]] = {}  # by thread, within `one_commit`
        self._expected_senders = 1  # how many threads were sending at the last commit

    def stamp(self, messages: Iterable[Message | Body], sender: str = "") -> list[Envelope]:
        """Checks and encodes messages, each with a new id, its sender and the time."""
        batch = batch_of(messages)
        first = self._take_numbers(len(batch))
        prefix, user, node = self._prefix, sender or self._user, self._node_name
        now = self._database.clock()
        return [
            envelope.stamp(message, f"{prefix}{number}", user, node, now)
            for number, message in enumerate(batch, first)
        ]

    def stamp_one(self, message: Message, sender: str = "") -> Envelope:
        """As `stamp`, in two thirds of the time for one message."""
        number = self._take_numbers(1)
        id, now = f"{self._prefix}{number}", self._database.clock()
        return envelope.stamp(message, id, sender or self._user, self._node_name, now)

    def send(self, queue_id: int, envelopes: list[Envelope]) -> None:
        """Returns once the messages are committed, by this thread or by another."""
        try:
            self._send(queue_id, envelopes)
        except NeedsDecoding as needed:  # on this thread, while the others' sends go on
            decode_and_retry(needed.unread, lambda: self._send(queue_id, envelopes))

    def _send(self, queue_id: int, envelopes: list[Envelope]) -> None:
        sync = False
        for each in envelopes:
            if not each.message.express:
                sync = True
                break
        if self._gathered and (gathered := self._gathered.get(threading.get_ident())) is not None:
            return gathered.append(_PendingSend(queue_id, envelopes, sync))
        if self._expected_senders < 2 and not self._waiting and self._leading.acquire(False):
            try:
                return self._database.write(
                    sending.send_alone, queue_id, envelopes, sync=sync, settle=False, decode=False
                )
            finally:
                self._step_down(1)
        pending = _PendingSend(queue_id, envelopes, sync)
        self._waiting.append(pending)
        due_at = time.monotonic() + self._expected_senders * _GATHERING_SECONDS
        while not pending.done:
            # Those who shared the last commit are probably on their way. The last to come leads.
            if (
                len(self._waiting) < self._expected_senders
                and (left := due_at - time.monotonic()) > 0
            ):
                pending.signal.acquire(timeout=left)
            elif self._leading.acquire(False):
                sends = [self._waiting.popleft() for _ in range(len(self._waiting))]
                try:
                    self._commit(sends)
                finally:
                    self._step_down(len(sends))
            else:  # the time-out covers a successor who was interrupted before taking over
                pending.signal.acquire(timeout=0.05)
        if pending.error:
            raise pending.error
        return None

    @contextmanager
    def one_commit(self) -> Iterator[None]:
        """Puts off this thread's sends, and stores them all or none at the end of the block."""
        sends = self._gathered[threading.get_ident()] = []
        try:
            yield
        finally:
            del self._gathered[threading.get_ident()]
        if sends:
            self._write(sends)

    def _write(self, sends: Sequence[_PendingSend]) -> None:
        sync = any(pending.sync for pending in sends)
        self._database.write(_send_all, sends, sync=sync, settle=False, decode=False)

    def _take_numbers(self, count: int) -> int:
        """The first of that many numbers for ids."""
        with self._numbering:
            if self._next_number + count > self._end_number:
                # Ever more keeps syncs rare for a busy sender, and gaps small for a brief one.
                wanted = count + self._spare
                self._prefix, numbers = self._database.write(ids.reserve, wanted, sync=True)
                self._next_number, self._end_number = numbers.start, numbers.stop
                self._spare = min(len(numbers) * 4, _MOST_SPARE_IDS)
            self._next_number += count
            return self._next_number - count

    def _step_down(self, served: int) -> None:
        """Ends this thread's turn at committing, and wakes the next to do so."""
        self._expected_senders = served + len(self._waiting)
        self._leading.release()
        if self._waiting:
            with suppress(IndexError):
                self._waiting[0].wake()

    def _commit(self, sends: Sequence[_PendingSend]) -> None:
        error: BaseException | None = NodeError("The send was interrupted in another thread.")
        try:
            self._write(sends)
            error = None
        except Exception as failure:
            error = failure
            if len(sends) > 1 and not isinstance(failure, NodeError):
                for pending in sends:  # one sender's mistake must not fail the others
                    self._commit([pending])
        finally:
            for pending in sends:
                if not pending.done:
                    pending.error, pending.done = error, True
                    pending.wake()


def _send_all(session: Session, sends: Sequence[_PendingSend]) -> None:
    by_queue: dict[int, list[Envelope]] = {}
    for pending in sends:
        by_queue.setdefault(pending.queue_id, []).extend(pending.envelopes)
    for queue_id, envelopes in by_queue.items():
        sending.send_alone(session, queue_id, envelopes)

"""Taking, finding and removing messages, and the transaction that carries sends."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count as numbers
from typing import NamedTuple

from engine.api.progress import Progress
from engine.brokers.activemq import names
from engine.brokers.activemq.head import ID, sending, unpack
from engine.brokers.activemq.holding import Holder, Place
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.pool import StompPool
from engine.brokers.activemq.reading import StompReader, id_of, page_in
from engine.brokers.driver import MessageHold, RawMessage, Taken
from engine.model import errors
from engine.protocols.stomp.frames import Frame

_TRANSACTION = {"transaction": "1"}
_TRIES = 3
_GOODBYE_SECONDS = 2.0


class _Held(NamedTuple):
    place: Place
    is_express: bool


class ActiveHold(MessageHold):
    """A `MessageHold` that borrows a connection for as long as it holds messages."""

    def __init__(self, jolokia: Jolokia, pool: StompPool) -> None:
        self._jolokia, self._pool = jolokia, pool
        self._holder: Holder | None = None  # only while something is held
        self._held: dict[int, _Held] = {}
        self._tags = numbers(1)

    def broker_id(self, tag: int) -> str:
        """The broker's id of a message that is held."""
        return self._held[tag].place[1]

    def origin(self, tag: int) -> str:
        """Its original destination as the broker has it now, if it has any."""
        return self._holder.origin(self._held[tag].place) if self._holder else ""

    def take(self, queue: str, count: int, timeout: float) -> list[Taken]:
        reader = StompReader(queue, self._jolokia, self._pool)
        if count < 1 or not (reader.depth or timeout):
            return []
        with self._holding() as holder:
            tries = (holder.take(queue, count, timeout, reader.depth) for _ in range(_TRIES))
            frames = next((each for each in tries if each is not None), None)
            if frames is None:
                raise errors.NodeError(f"The broker hands over no message of “{queue}” by its id.")
            pairs = zip(frames, reader.raw_messages(frames), strict=True)
            return [(self._tag(queue, id_of(frame), raw), raw) for frame, raw in pairs]

    def find(
        self, queue: str, raw_messages: Sequence[RawMessage], depth: int | None, progress: Progress
    ) -> list[int | None]:
        self._jolokia.of_queue(queue)
        found: dict[str, int] = {}
        with self._holding() as holder:
            page_in(self._jolokia, holder.connection, queue, depth, progress)
            ids = (
                self._locate(holder, queue, raw_messages, progress)
                if depth is None
                else [unpack(raw.head).broker_id for raw in raw_messages]
            )
            wanted = {each: at for at, each in enumerate(ids)}
            for batch in names.batches(x for x in wanted if x and (queue, x) not in holder):
                if progress.cancelled:
                    break
                holder.hold(queue, batch)
                for each in batch:
                    if (queue, each) in holder:
                        found[each] = self._tag(queue, each, raw_messages[wanted[each]])
        return [found.pop(each, None) for each in ids]

    def commit(self, tags: Sequence[int], sends: Sequence[tuple[str, RawMessage]] = ()) -> None:
        frames = [sending(queue, raw) for queue, raw in sends]
        targets = {queue for queue, _ in sends}
        for queue in targets:
            self._jolokia.of_queue(queue)
        with self._holding() as holder:
            places = self._places(holder, tags)
            frames += [holder.answer("ACK", place) for place in places]
            for frame in frames:
                frame.headers |= _TRANSACTION
            try:
                # Each is confirmed first, as the broker would commit the rest of what it refused.
                holder.connection.ask([Frame("BEGIN", _TRANSACTION), *frames])
            except errors.TimedOut:
                self._check_room(targets)
                raise
            holder.connection.ask([Frame("COMMIT", _TRANSACTION)])
            self._forget(holder, tags, places)

    def put_back(self, tags: Sequence[int]) -> None:
        if holder := self._holder:
            places = [self._held.pop(tag).place for tag in tags if tag in self._held]
            with self._holding():
                holder.release(place for place in places if place in holder)

    def reject(self, tags: Sequence[int]) -> None:
        chosen = [self._held[tag] for tag in tags if tag in self._held]
        if any(each.is_express for each in chosen):
            raise errors.Unsupported("ActiveMQ would drop an express message that is rejected.")
        for queue in {each.place[0] for each in chosen}:
            if StompReader(queue, self._jolokia, self._pool).has_dead_letters:
                raise errors.Unsupported("ActiveMQ would drop a dead letter that is rejected.")
        with self._holding() as holder:
            places = self._places(holder, tags)
            holder.connection.ask([holder.answer("NACK", place) for place in places])
            self._forget(holder, tags, places)

    def close(self) -> None:
        if holder := self._holder:
            holder.connection.patience = _GOODBYE_SECONDS
            with suppress(errors.MessagingError), self._holding():
                holder.release_all()
                self._pool.discard(holder.connection)

    @contextmanager
    def _holding(self) -> Iterator[Holder]:
        if self._holder is None:
            self._holder = Holder(self._pool.borrow(), self._jolokia)
        holder = self._holder
        try:
            with self._pool.guarding(holder.connection):
                yield holder
        finally:
            if not (holder.connection.is_open and len(holder)):
                self._holder = None
                self._held.clear()
                self._pool.give_back(holder.connection)

    def _tag(self, queue: str, broker_id: str, raw: RawMessage) -> int:
        is_express = unpack(raw.head).headers.get("persistent") != "true"
        self._held[tag := next(self._tags)] = _Held((queue, broker_id), is_express)
        return tag

    def _places(self, holder: Holder, tags: Sequence[int]) -> list[Place]:
        if not all(tag in self._held and self._held[tag].place in holder for tag in tags):
            raise errors.TransactionAborted("The broker has taken the messages back.")
        return [self._held[tag].place for tag in tags]

    def _forget(self, holder: Holder, tags: Sequence[int], places: Sequence[Place]) -> None:
        for tag in tags:
            del self._held[tag]
        # They are removed, and a break from here on must not say otherwise.
        with suppress(errors.MessagingError), self._pool.guarding(holder.connection):
            holder.forget(places)

    def _check_room(self, queues: set[str]) -> None:
        """Raises `QueueFull` under flow control, in which the broker just withholds receipts."""
        for queue in queues:
            uses = [self._jolokia.of_queue(queue, "MemoryPercentUsage")["MemoryPercentUsage"]]
            uses += [
                self._jolokia.of_broker(f"{x}PercentUsage") for x in ("Memory", "Store", "Temp")
            ]
            if max(uses) >= 100:
                raise errors.QueueFull(f"The broker has no room in “{queue}”. Nothing was stored.")

    def _locate(
        self, holder: Holder, queue: str, raw_messages: Sequence[RawMessage], progress: Progress
    ) -> list[str]:
        """The broker's ids of what we published, which are the newest with their ids."""
        ours = [unpack(raw.head).id for raw in raw_messages]
        there: dict[str, dict[str, None]] = defaultdict(dict)
        for batch in names.batches(filter(None, dict.fromkeys(ours)), names.LONGEST_HEADER // 3):
            if progress.cancelled:
                break
            selector = " OR ".join(names.among(field, batch) for field in (ID, "JMSMessageID"))
            for frame in holder.connection.browse(queue, selector):
                if (queue, id_of(frame)) not in holder:
                    there[frame.headers.get(ID) or id_of(frame)][id_of(frame)] = None
        return [there[each].popitem()[0] if there[each] else "" for each in reversed(ours)][::-1]

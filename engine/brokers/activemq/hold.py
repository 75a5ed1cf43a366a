"""Taking, finding and removing messages, and the transaction that carries sends."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count as numbers
from typing import NamedTuple

from engine.api.progress import Progress
from engine.brokers.activemq import head, names, reading, topics
from engine.brokers.activemq.holding import Holder, Place
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.pool import Pool
from engine.brokers.activemq.stomp_readers import StompReaders
from engine.brokers.driver import MessageHold, RawMessage, Taken
from engine.model import errors
from engine.protocols.openwire import commands as wire

_STOMP_SENDER = re.compile(r":-1:\d+:\d+$").search  # in an id, by the number of its session
_TRIES = 3
_GOODBYE_SECONDS = 2.0


class _Held(NamedTuple):
    place: Place
    is_express: bool


class _Sought(NamedTuple):
    key: str = ""
    jms_id: str = ""
    is_persistent: bool = True


class ActiveHold(MessageHold):
    """A `MessageHold` that borrows a connection for as long as it holds messages."""

    def __init__(
        self, jolokia: Jolokia, pool: Pool, stomp_readers: StompReaders, for_a_job: bool
    ) -> None:
        self._jolokia, self._pool, self._stomp_readers = jolokia, pool, stomp_readers
        self._counts_deliveries = not for_a_job
        self._holder: Holder | None = None  # only while something is held
        self._held: dict[int, _Held] = {}
        self._tags = numbers(1)

    def take(self, queue: str, count: int, timeout: float) -> list[Taken]:
        depth, has_dead_letters = reading.survey(self._jolokia, queue)
        if count < 1 or not (depth or timeout):
            return []
        with self._holding() as holder:
            tries = (holder.take(queue, count, timeout, depth) for _ in range(_TRIES))
            messages = next((each for each in tries if each is not None), None)
            if messages is None:
                raise errors.NodeError(f"The broker hands over no message of “{queue}” by its id.")
            return [
                (self._tag(queue, head.key_of(x), x.is_persistent), head.pack(x, has_dead_letters))
                for x in messages
            ]

    def find(
        self, queue: str, raw_messages: Sequence[RawMessage], depth: int | None, progress: Progress
    ) -> list[int | None]:
        self._jolokia.of_queue(queue)
        found: dict[str, int] = {}
        with self._holding() as holder:
            reading.page_in(self._jolokia, holder.connection, queue, depth, progress)
            messages = map(head.unpack, raw_messages)
            if depth is None:
                sought = _locate(holder, queue, messages, progress)
            else:
                sought = list(map(_sought, messages))
            wanted = {x.key: x for x in sought if x.key and (queue, x.key) not in holder}
            holder.hold(queue, {key: each.jms_id for key, each in wanted.items()}, progress)
            for key, each in wanted.items():
                if (queue, key) in holder:
                    found[key] = self._tag(queue, key, each.is_persistent)
        return [found.pop(each.key, None) for each in sought]

    def commit(self, tags: Sequence[int], sends: Sequence[tuple[str, RawMessage]] = ()) -> None:
        addresses = {queue for queue, _ in sends}
        targets = {each: topics.destination(self._jolokia, each) for each in addresses}
        messages = [(queue, _whole(raw)) for queue, raw in sends]
        shown_ids = self._shown_ids([message for _, message in messages], targets.values())
        with self._holding() as holder:
            connection, places = holder.connection, self._places(holder, tags)
            addressed = [
                connection.address(message, targets[queue], id)
                for (queue, message), id in zip(messages, shown_ids, strict=True)
            ]
            try:
                commit = connection.transact(addressed, list(holder.acknowledgements(places)))
            except errors.TimedOut:
                self._check_room(targets)
                raise
            connection.ask([commit])
            self._forget(holder, tags, places)

    def put_back(self, tags: Sequence[int]) -> None:
        if holder := self._holder:
            places = [self._held.pop(tag).place for tag in tags if tag in self._held]
            with self._holding():
                holder.release([x for x in places if x in holder], self._counts_deliveries)

    def reject(self, tags: Sequence[int]) -> None:
        chosen = [self._held[tag] for tag in tags if tag in self._held]
        if any(each.is_express for each in chosen):
            raise errors.Unsupported("ActiveMQ would drop an express message that is rejected.")
        for queue in {each.place[0] for each in chosen}:
            if reading.survey(self._jolokia, queue).has_dead_letters:
                raise errors.Unsupported("ActiveMQ would drop a dead letter that is rejected.")
        with self._holding() as holder:
            places = self._places(holder, tags)
            holder.connection.ask(map(holder.rejection, places))
            self._forget(holder, tags, places)

    def close(self) -> None:
        if holder := self._holder:
            usual, holder.connection.patience = holder.connection.patience, _GOODBYE_SECONDS
            with suppress(errors.MessagingError), self._holding():
                holder.release_all(self._counts_deliveries)
                holder.connection.patience = usual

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

    def _tag(self, queue: str, key: str, is_persistent: bool) -> int:
        self._held[tag := next(self._tags)] = _Held((queue, key), not is_persistent)
        return tag

    def _shown_ids(
        self, messages: list[wire.Message], targets: Iterable[wire.Destination]
    ) -> list[str | None]:
        """The JMSMessageID that each is to keep, or None if it has its id in a property.

        The broker refuses a STOMP consumer's ACK for a message with an id that is only shown. So
        where STOMP is in use, the id goes into a property.
        """
        ids = [None if head.own_id(each) else head.jms_id(each) or None for each in messages]
        is_stomp_read = any(ids) and self._stomp_readers.may_read(targets)
        for at, id in enumerate(ids):
            if id and (is_stomp_read or _STOMP_SENDER(id)):
                head.change_properties(messages[at], **{names.ID: id})
                ids[at] = None
        return ids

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

    def _check_room(self, targets: Mapping[str, wire.Destination]) -> None:
        """Raises `QueueFull` under flow control, in which the broker just does not answer."""
        for queue, to in targets.items():
            uses = [self._jolokia.read(names.mbean_keys(to), "MemoryPercentUsage") or 0]
            uses += [
                self._jolokia.of_broker(f"{x}PercentUsage") for x in ("Memory", "Store", "Temp")
            ]
            if max(uses) >= 100:
                raise errors.QueueFull(f"The broker has no room in “{queue}”. Nothing was stored.")


def _sought(message: wire.Message) -> _Sought:
    return _Sought(head.key_of(message), head.jms_id(message), message.is_persistent)


def _whole(raw: RawMessage) -> wire.Message:
    message = head.unpack(raw)
    if raw.lacks:
        raise errors.InvalidMessage(f"The copy of {head.jms_id(message)} lacks {raw.lacks}.")
    return message


def _locate(
    holder: Holder, queue: str, messages: Iterable[wire.Message], progress: Progress
) -> list[_Sought]:
    """What we published, as the broker has it now: the newest messages with these ids."""
    ids = list(map(reading.id_of, messages))
    there: dict[str, dict[_Sought, None]] = defaultdict(dict)
    for message in reading.with_ids(holder.connection, queue, ids, progress):
        if (queue, head.key_of(message)) not in holder:
            there[reading.id_of(message)][_sought(message)] = None
    return [there[id].popitem()[0] if there[id] else _Sought() for id in reversed(ids)][::-1]

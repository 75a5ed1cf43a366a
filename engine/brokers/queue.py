"""An open queue of a broker."""

from __future__ import annotations

import threading
import time
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NoReturn, Unpack

from engine.api.arguments import batch_of, count_of, opened_only_for
from engine.api.deadline import Deadline
from engine.api.progress import Progress
from engine.api.queue import Queue, Where
from engine.api.transaction import Transaction
from engine.api.watcher import WATCHED_BODY_BYTES, Watcher
from engine.brokers import claims, reading
from engine.brokers.claims import FRONT, Claim
from engine.brokers.driver import MessageHold, QueueStats
from engine.brokers.listing import Look
from engine.model.actions import Verb
from engine.model.activity import Held, Snapshot
from engine.model.capabilities import Capability
from engine.model.errors import (
    AccessDenied,
    ConnectionLost,
    PartlyStored,
    QueueNotFound,
    UnsafeLook,
    Unsupported,
)
from engine.model.events import Change
from engine.model.message import Body, Message
from engine.model.queues import ONLY_THE_SUBSCRIBER, Access, QueueInfo, QueueKind
from engine.model.wording import counted
from engine.query.selectors import Predicate

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode

_PAGE = 2000
_RELOOK_SECONDS = 5.0
_WAIT_SECONDS = 0.25  # at a time, so that other threads can use the transaction in between


class BrokerQueue(Queue):
    """A `Queue` on a broker. Reading goes by looks, since a broker has no keys of its own."""

    node: BrokerNode
    kind = QueueKind.BROKER

    def __init__(self, node: BrokerNode, name: str, access: Access | None) -> None:
        self.node = node
        self.address = name
        self._access = access
        self._listing = node.listing(name)
        self._claims: dict[int, Claim] = {}  # by thread
        self._fruitless: tuple[object, ...] = ()  # the last search in vain, and the queue's state
        self._is_closed = False

    def __repr__(self) -> str:
        return f"<Queue {self.address} on {self.node.name}>"

    def close(self) -> None:
        self._is_closed = True

    def check(self, access: Access) -> None:
        """Raises unless this handle, and its kind of queue, allow that access."""
        self._check_handle(access)
        if self.kind is QueueKind.TOPIC and access is not Access.SEND:
            raise AccessDenied(f"“{self.address}” is a topic; read one of its subscriptions.")
        if self.kind is QueueKind.SUBSCRIPTION and access is Access.SEND:
            raise AccessDenied(f"“{self.address}” gets its messages only from its topic.")
        if self.kind is QueueKind.SUBSCRIPTION and access is Access.RECEIVE:
            raise Unsupported(ONLY_THE_SUBSCRIBER)

    def check_keeps(self) -> None:
        """Raises for a topic, from which an undo could not take messages back."""
        if self.kind is QueueKind.TOPIC:
            raise AccessDenied(
                f"“{self.address}” is a topic, which keeps nothing itself. Copy the messages to it."
            )

    def _check_handle(self, access: Access) -> None:
        if self._is_closed:
            raise AccessDenied(f"This handle of “{self.address}” is closed.")
        if access is not Access.PEEK:
            self.node.check_writable()
        if self._access and access not in self._access:
            raise opened_only_for(self.address, self._access)

    def stats(self) -> QueueStats:
        """What the broker says of the queue now. Raises `QueueNotFound`."""
        if stats := self.node.driver.queue(self.address):
            return stats
        raise QueueNotFound(f"{self.node.name} has no queue “{self.address}”.")

    def info(self) -> QueueInfo:
        return self.node.info_of(self.stats())

    def configure(self, **settings: Any) -> NoReturn:
        raise Unsupported(Capability.SETTINGS.value)

    def openers(self) -> NoReturn:
        raise Unsupported(Capability.TRACING.value)

    def held(self, limit: int = 1000) -> list[Held]:
        if Capability.SCHEDULER not in self.node.capabilities:
            raise Unsupported(Capability.TRACING.value)
        self._check_handle(Access.PEEK)
        return self.node.driver.scheduled(self.address, count_of(limit, "The limit"))

    def unschedule(self, jobs: Collection[str] | None = None) -> int:
        self.node.require(Capability.SCHEDULER)
        self._check_handle(Access.RECEIVE)
        try:
            count = self.node.driver.unschedule(self.address, None if jobs is None else set(jobs))
        finally:
            self.node.report(self.address)
        if count:
            self.node.actions.trash.note(Verb.DELETE, self.address, "scheduled", count)
        return count

    def subscribe(self, name: str | None = None, *, selector: str | None = None) -> Queue:
        self.node.require(Capability.TOPICS)
        self._check_handle(Access.RECEIVE)
        if self.stats().kind is not QueueKind.TOPIC:
            raise AccessDenied(f"“{self.address}” is not a topic, so it has no subscriptions.")
        if name is None:
            raise Unsupported("On a broker, a subscription needs a name. Or watch the topic.")
        address = self.node.driver.subscribe(self.address, name, selector)
        return self.node.created(address, QueueKind.SUBSCRIPTION)

    def watch(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher:
        return self.node.tap_watcher(self.address, self.node.driver.tap, max_body)

    def watch_contents(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher:
        return self.node.watcher(self.address)

    def purge(self) -> int:
        self.check(Access.RECEIVE)
        return self.node.actions.purging.purge(self)

    def delete(self) -> None:
        self._check_handle(Access.ALL)
        self.node.actions.purging.delete(self)

    def why_final(self, keys: Sequence[int] | None = None) -> str:
        return self.node.actions.purging.why_final(self, keys)

    def send_many(
        self, messages: Iterable[Message | Body], *, transaction: Transaction | None = None
    ) -> list[str]:
        self.check(Access.SEND)
        stamped = [each.whole() for each in self.node.stamp(batch_of(messages), anew=True)]
        raw_messages = list(map(self.node.driver.raw_message, stamped))
        if transaction is not None:
            self.node.require(Capability.TRANSACTIONS)
            self.node.own(transaction).stage(self.address, stamped, raw_messages)
        elif raw_messages:
            self.node.publish(self.address, raw_messages)
        return [each.id for each in stamped]

    def receive_many(
        self,
        count: int,
        timeout: float | None = 0,
        *,
        transaction: Transaction | None = None,
        **where: Unpack[Where],
    ) -> list[Message]:
        self.check(Access.RECEIVE)
        tests, deadline = reading.tests_of(**where), Deadline(timeout)
        if count_of(count, "The count") == 0:
            return []
        if transaction is None:
            with self.node.transaction() as own:
                messages = self.receive_many(count, timeout, transaction=own, **where)
                for message in messages:
                    message.check_whole()
                # The broker may have had the acknowledgement, and then only we have them.
                with suppress(ConnectionLost):
                    own.commit()
            return messages
        while True:
            wait = min(deadline.remaining, _WAIT_SECONDS)
            take = partial(self._take_matching, tests, where) if tests else self._take
            messages = self.node.own(transaction).receive(self.address, partial(take, count, wait))
            if messages or not deadline.remaining:
                return messages

    def peek(
        self, timeout: float | None = 0, *, max_body: int | None = None, **where: Unpack[Where]
    ) -> Message | None:
        self.check(Access.PEEK)
        tests, deadline = reading.tests_of(**where), Deadline(timeout)
        trim = reading.trimmer(max_body)
        while not (found := self._search(tests, where, 1)[1]) and deadline.remaining:
            time.sleep(min(deadline.remaining, _WAIT_SECONDS))
        return trim(found[0][1]) if found else None

    def browse(
        self,
        selector: str | None = None,
        offset: int = 0,
        limit: int | None = None,
        *,
        max_body: int | None = None,
        id: str | None = None,
        correlation_id: str | None = None,
        after: int | None = None,
    ) -> Iterator[Message]:
        tests = reading.tests_of(
            selector=selector, id=id, correlation_id=correlation_id, after=after
        )
        start, trim = count_of(offset, "The offset"), reading.trimmer(max_body)
        end = None if limit is None else start + count_of(limit, "The limit")
        look, driver = self.current_look(None if tests else end), self.node.driver
        if tests:
            return (
                trim(each) for _, each in islice(reading.matching(driver, look, tests), start, end)
            )
        places = islice(look.present(), start, end)
        return (trim(reading.message_of(driver, look.raw_messages[at], key)) for at, key in places)

    def keys(
        self,
        selector: str | None = None,
        *,
        words: Sequence[str] = (),
        since: float | None = None,
        until: float | None = None,
    ) -> Iterator[array[int]]:
        tests = reading.tests_of(selector=selector) + reading.search_tests(words, since, until)
        look, driver = self.current_look(None), self.node.driver

        def passes(at: int, key: int) -> bool:
            message = reading.message_of(driver, look.raw_messages[at], key)
            return all(test(message) for test in tests)

        def pages(places: Iterator[tuple[int, int]]) -> Iterator[array[int]]:
            while page := list(islice(places, _PAGE)):
                yield array("q", (key for at, key in page if not tests or passes(at, key)))

        return pages(look.present())

    def fetch(self, keys: Iterable[int], *, max_body: int | None = None) -> list[Message]:
        self.check(Access.PEEK)
        trim, driver = reading.trimmer(max_body), self.node.driver
        return [
            trim(reading.message_of(driver, look.raw_messages[at], look.keys[at]))
            for look, at in filter(None, map(self._listing.locate, map(int, keys)))
        ]

    def load(self, limit: int | None = None, progress: Progress | None = None) -> Snapshot:
        snapshot = self._look(limit, progress or Progress()).snapshot
        self.node.announce(self.address, Change.REFILLED)
        return snapshot

    def snapshot(self) -> Snapshot | None:
        return self._listing.looks[0].snapshot if self._listing.looks else None

    def why_unsafe_to_load(self) -> str:
        return self.node.driver.why_unsafe(self.address)

    def front(self) -> Sequence[int] | None:
        return None if Capability.HARMLESS_LOOKS in self.node.capabilities else self.next_keys()

    def next_keys(self) -> Sequence[int]:
        """Keys that stand for the messages that are ready now, whichever those are."""
        return range(FRONT, FRONT + self.stats().ready)

    @contextmanager
    def claim(self, keys: Sequence[int], progress: Progress) -> Iterator[Claim]:
        """Holds these messages for a job during the block. Nested calls share the claim."""
        self.check(Access.RECEIVE)
        if outer := self._claims.get(thread := threading.get_ident()):
            yield outer
            return
        if reason := self.node.driver.why_not_taken(self.address):
            raise Unsupported(reason)
        with Claim(self.node.driver, self.address, self._listing, keys, progress) as claim:
            self._claims[thread] = claim
            try:
                yield claim
            finally:
                del self._claims[thread]

    def current_look(self, limit: int | None) -> Look:
        """A new look if the node loads by itself, and otherwise the last that was loaded."""
        self.check(Access.PEEK)
        if self.node.loads_by_itself:
            return self._look(limit, Progress())
        return self._listing.looks[0] if self._listing.looks else Look()

    def _look(self, limit: int | None, progress: Progress) -> Look:
        self.check(Access.PEEK)
        limit = None if limit is None else count_of(limit, "The limit")
        if self.node.read_only and (cost := self.why_unsafe_to_load()):
            raise UnsafeLook(
                f"This connection is read-only, and a look would change the queue. {cost}"
            )
        self.node.restore_dropped(progress)
        depth = self.node.driver.visible(self.stats())
        try:
            return self._listing.look(limit, depth, self.node.clock(), progress)
        except (ConnectionLost, PartlyStored) as error:
            self.node.restore_dropped(progress)
            if not progress.doubtful:
                raise
            count, first = counted(len(progress.doubtful)), progress.doubtful[0]
            raise ConnectionLost(f"{error} {count} may be there twice, from {first} on.") from None

    def _search(
        self, tests: list[Predicate], where: Where, count: int
    ) -> tuple[Look, list[tuple[int, Message]]]:
        """Finds up to `count` matching messages, with their look and their positions in it.

        Looks leave marks, so one that found nothing is repeated only once the queue changes.
        """
        looks, after = self._listing.looks, where.get("after")
        if after and looks and (found := self._first(looks[0], tests, count, after)):
            return looks[0], found  # a cursor walks the list that it began on
        stats = self.stats()
        state: tuple[object, ...] = (where, stats.ready, stats.arrived, stats.departed)
        # With no count of arrivals, one that came as another left would never be found.
        if "arrived" in stats.unknown:
            state += (time.monotonic() // _RELOOK_SECONDS,)
        if self.node.loads_by_itself and tests and state == self._fruitless:
            return Look(), []
        look = self.current_look(None if tests else count)
        found = self._first(look, tests, count)
        self._fruitless = () if found else state
        return look, found

    def _first(
        self, look: Look, tests: list[Predicate], count: int, after: int = 0
    ) -> list[tuple[int, Message]]:
        return list(islice(reading.matching(self.node.driver, look, tests, after), count))

    def _take(self, count: int, wait: float, hold: MessageHold) -> list[tuple[int, Message]]:
        node = self.node
        return [
            (tag, reading.message_of(node.driver, raw, next(node.delivery_keys), True))
            for tag, raw in hold.take(self.address, count, wait)
        ]

    def _take_matching(
        self, tests: list[Predicate], where: Where, count: int, wait: float, hold: MessageHold
    ) -> list[tuple[int, Message]]:
        driver, stats = self.node.driver, self.stats()
        held = driver.visible(stats) - stats.ready  # so many of those found may be out of reach
        look, found = self._search(tests, where, count + held)
        positions = (at for at, _ in found)
        taken: list[tuple[int, Message]] = []
        while some := list(islice(positions, count - len(taken))):
            taken += [
                (tag, reading.message_of(driver, look.raw_messages[at], look.keys[at], True))
                for at, tag in claims.find(hold, self.address, look, some, Progress())
            ]
        if not taken:
            time.sleep(wait)
        return taken

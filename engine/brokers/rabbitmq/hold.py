"""Messages held unacknowledged on a channel of their own."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from pika import spec

from engine.api.deadline import Deadline
from engine.api.progress import Progress
from engine.api.routing import Topology
from engine.brokers.driver import MessageHold, RawMessage, Taken
from engine.brokers.rabbitmq import reading, signals
from engine.brokers.rabbitmq.consent import Consent, met_spent
from engine.brokers.rabbitmq.deaths import key_in
from engine.brokers.rabbitmq.marks import Mark, Marked, mark_of
from engine.brokers.rabbitmq.pika_connection import Delivery, method_frame
from engine.brokers.rabbitmq.pool import AmqpPool
from engine.brokers.rabbitmq.profiles import QueueProfile, QueueProfiles
from engine.brokers.rabbitmq.publishing import Publisher
from engine.brokers.rabbitmq.routing import RabbitRouting, keeps_dead_letters
from engine.brokers.rabbitmq.spent import SpentCopies
from engine.model import errors
from engine.model.capabilities import Capability
from engine.protocols.amqp.head import Head

_LARGEST_ROUND = 2**20
_WORN_ROUND = 256  # messages, whose spares are all in memory
_LAST_CHANCE_ROUND = 16  # of messages that a break would leave with no delivery
_NORMAL_PRIORITY = b"\4"  # the highest that overtakes nothing in a quorum queue


class _Held(NamedTuple):
    queue: str
    routing_key: bytes
    spare: RawMessage | None  # to publish again, where putting it back could drop it


class RabbitHold(MessageHold):
    """A `MessageHold` that borrows a connection for as long as it holds messages."""

    def __init__(
        self,
        pool: AmqpPool,
        profiles: QueueProfiles,
        publisher: Publisher,
        routing: RabbitRouting,
        consent: Consent,
        copies: SpentCopies,
        for_a_job: bool,
        in_order: bool,
    ) -> None:
        self._pool, self._profiles, self._publisher, self._routing = (
            pool,
            profiles,
            publisher,
            routing,
        )
        self._consent, self._copies = consent, copies
        self._for_a_job, self._in_order = for_a_job, in_order
        self._lock = threading.RLock()
        self._reader: reading.AmqpReader | None = None
        self._held: dict[int, _Held] = {}
        self._passed: dict[str, Marked] = {}  # by earlier finds, in each queue
        # Each channel counts from 1, so a tag is its number there plus those of earlier channels.
        self._base = self._last = self._settled = 0
        self._needs_spares = False
        self._looked_at: dict[str, QueueProfile] = {}  # the queues that count it as a delivery
        self._found: set[int] = set()
        self._round = 1  # how many to read from those next
        self._topology: Topology | None = None  # once it matters
        self._too_risky: set[str] = set()  # where a look has passed a message that it would drop

    @property
    def is_at_risk(self) -> bool:
        return self._needs_spares and bool(self._held)

    def check(self) -> None:
        with self._lock:
            if self._reader and self._held:
                with self._noticing_a_break():
                    self._reader.connection.call(spec.Basic.Qos())

    def take(self, queue: str, count: int, timeout: float) -> list[Taken]:
        deadline = Deadline(timeout)
        if self._for_a_job and not (self._reader or self._in_order):
            self._profiles.forget(queue)
        while True:
            profile = self._takeable(self._profiles.recent(queue))
            with self._reading(profile) as reader:
                taken = [each for page in self._pages(profile, count, False) for each in page]
                if not taken and deadline.remaining:
                    taken = self._hold(reader.await_one(profile, deadline), profile)
                if taken or not deadline.remaining:
                    return taken

    def look(self, profile: QueueProfile, limit: int | None) -> Iterator[list[RawMessage]]:
        """Reads the front of a queue that counts looks, and holds it until this is closed."""
        ready = self._pool.sure_counts(profile.name, profile.type)[0]
        with self._reading(profile):
            for page in self._pages(profile, ready if limit is None else min(ready, limit)):
                yield [raw for _, raw in page]
        self._publish_spares(list(self._held))  # since `close` would not tell of a failure

    def find(
        self, queue: str, raw_messages: Sequence[RawMessage], depth: int | None, progress: Progress
    ) -> list[int | None]:
        profile = self._takeable(self._profiles.read(queue))
        ready = self._pool.sure_counts(queue, profile.type)[0]
        is_a_look = not (self._for_a_job and depth is None and ready <= len(raw_messages))
        if is_a_look:
            self._consent.check(profile)
        marks = [self._mark(raw, queue) for raw in raw_messages]
        passed, wanted = self._passed.get(queue) or Marked(), Marked()
        tags = [passed.pop(mark) for mark in marks]
        for place, mark in enumerate(marks):
            if tags[place] is None:
                wanted.add(mark, place)
        sought = {mark.digest for mark, tag in zip(marks, tags, strict=True) if tag is None}
        renewed = self._pool.renewed[queue] & sought  # they went to the back, unmarked
        # What we have published may have gone through another exchange than its own.
        loose = sought if depth is None else set() if self._publisher.keeps_exchanges else renewed
        missing = step = tags.count(None)
        left = ready if depth is None or renewed else depth
        with self._reading(profile):
            while missing and min(left, ready) > 0 and not progress.cancelled:
                asked, before = min(step, left, ready), ready
                for page in self._pages(profile, asked, is_a_look):
                    ready -= len(page)
                    for tag, raw in page:
                        mark = self._mark(raw, queue)
                        if depth is not None and not raw.deliveries and mark.digest not in renewed:
                            # A later arrival. Only a priority can put it ahead of the others.
                            left = left if renewed or _has_priorities(profile) else 0
                            continue
                        left -= 1
                        if (at := wanted.pop(mark)) is not None:
                            tags[at] = tag
                            self._found.add(tag)
                            missing -= 1
                            continue
                        if mark.digest in loose:
                            self._found.add(tag)
                        elif is_a_look and _is_renewed_at_once(raw, profile):
                            continue
                        passed.add(mark, tag)
                        self._passed[queue] = passed
                if before - ready < asked:
                    break
                step *= reading.GROWTH
        for place, mark in enumerate(marks):
            if tags[place] is None and mark.digest in loose and not progress.cancelled:
                tags[place] = passed.pop(mark, any_exchange=True)
        return tags

    def commit(self, tags: Sequence[int], sends: Sequence[tuple[str, RawMessage]] = ()) -> None:
        if sends:
            raise errors.Unsupported(Capability.TRANSACTIONS.value)
        self._settle(tags, requeue=None)

    def put_back(self, tags: Sequence[int]) -> None:
        with self._lock:
            self._publish_spares(tags)
            if (rest := self._held.keys() & tags) == self._held.keys():
                self.close()  # unlike a nack, this keeps their places in a quorum queue
            else:
                self._settle(list(rest), requeue=True)

    def reject(self, tags: Sequence[int]) -> None:
        for queue, key in {self._held[tag][:2] for tag in tags if tag in self._held}:
            if reason := self._routing.why_no_dead_letters(self._profiles.read(queue), key):
                raise errors.Unsupported(reason)
        self._settle(tags, requeue=False)

    def close(self) -> None:
        with self._lock:
            try:
                with suppress(errors.MessagingError):
                    self._publish_spares(list(self._held))
                    self._sweep()
            finally:
                self._let_go()

    def _takeable(self, profile: QueueProfile) -> QueueProfile:
        if profile.why_not_taken:
            raise errors.Unsupported(profile.why_not_taken)
        return profile

    @contextmanager
    def _reading(self, profile: QueueProfile) -> Iterator[reading.AmqpReader]:
        if self._reader and self._reader.connection.is_broken and not self._held:
            self._let_go()
        self._reader = self._reader or reading.AmqpReader(self._pool)
        try:
            yield self._reader
        except BaseException as error:
            # A consumer may be left, or the channel closed. Other refusals come before either.
            if not isinstance(error, errors.AccessDenied | errors.QueueNotFound) or not self._held:
                if self._reader:
                    with suppress(errors.MessagingError):
                        self._hold(self._reader.stop(), profile, profile.name in self._looked_at)
                self._looked_at.clear()  # so that nothing more is read
                self.close()
            self._profiles.forget(profile.name)
            raise

    def _pages(
        self, profile: QueueProfile, count: int, is_a_look: bool = True
    ) -> Iterator[list[Taken]]:
        """Holds up to `count` messages, a page at a time.

        Where looks count, it reads in rounds, and after each renews the worn messages that were
        not sought. One with no delivery left ends the look, unless a break would dead-letter it.
        """
        assert self._reader
        if not (is_a_look and profile.counts_looks):
            for page in self._reader.pages(profile, count):
                yield self._hold(page, profile, is_a_look)
            return
        self._looked_at[profile.name] = profile
        while count:
            if profile.name in self._too_risky:
                raise met_spent(profile)
            asked = min(count, self._round)
            worn: dict[int, RawMessage] = {}
            with signals.deferred():
                for page in self._reader.pages(profile, asked):
                    taken = self._hold(page, profile, is_a_look)
                    worn |= {tag: raw for tag, raw in taken if _is_renewed_at_once(raw, profile)}
                    asked, count = asked - len(page), count - len(page)
                    yield taken
                self._round = _next_round(self._round, profile, list(worn.values()))
                unsought = [tag for tag in worn if tag not in self._found]
                if any(self._would_drop(worn[tag], profile) for tag in unsought):
                    self._too_risky.add(profile.name)
                self._publish_spares(unsought)
            if asked:
                break

    def _sweep(self) -> None:
        def take(profile: QueueProfile, count: int) -> int:
            return sum(map(len, self._pages(profile, count)))

        held = Counter(each.queue for each in self._held.values())
        try:
            for name, profile in list(self._looked_at.items()):
                if self._reader and held[name]:
                    self._reader.sweep(profile, held[name], take)
        finally:
            self._publish_spares(list(self._held))

    def _hold(
        self, deliveries: list[Delivery], profile: QueueProfile, is_a_look: bool = False
    ) -> list[Taken]:
        is_fragile = self._for_a_job and profile.has_limit
        taken, spent = [], {}
        for delivery in deliveries:
            self._last, raw = self._base + delivery.tag, reading.raw_message_of(delivery, profile)
            needs_spare = profile.is_worn(raw.deliveries) if is_a_look else is_fragile
            spare = raw if needs_spare else None
            if spare and (is_a_look or not self._in_order or profile.may_drop(raw.deliveries)):
                self._needs_spares = True
            if spare and self._would_drop(raw, profile):
                spent[self._last] = raw
            self._held[self._last] = _Held(profile.name, delivery.routing_key, spare)
            taken.append((self._last, raw))
        if spent:
            self._copies.keep(profile.name, spent)
        return taken

    def _settle(self, tags: Sequence[int], requeue: bool | None) -> None:
        """Acknowledges the messages, or nacks them if `requeue` is not None."""
        if not tags:
            return
        with self._lock:
            if not (self._reader and all(tag in self._held for tag in tags)):
                raise errors.ConnectionLost("RabbitMQ has taken the messages back.")
            numbers = sorted({tag - self._base for tag in tags})
            is_run = numbers[-1] - self._settled == len(numbers) and numbers[0] > self._settled
            frames = (
                spec.Basic.Ack(number, is_run)
                if requeue is None
                else spec.Basic.Nack(number, is_run, requeue)
                for number in (numbers[-1:] if is_run else numbers)
            )
            queues = {self._held[tag].queue for tag in tags}
            self._copies.forget(tags)  # first, since a break would now do what is asked for
            with self._noticing_a_break():
                self._reader.settle(b"".join(map(method_frame, frames)), queues, numbers)
            self._settled = numbers[-1] if is_run else self._settled
            for number in numbers:
                del self._held[self._base + number]

    @contextmanager
    def _noticing_a_break(self) -> Iterator[None]:
        try:
            yield
        except errors.MessagingError as error:
            self._let_go()
            if isinstance(error, errors.NodeError):
                raise
            raise errors.ConnectionLost(f"The messages were taken back. {error}") from None

    def _publish_spares(self, tags: Sequence[int]) -> None:
        spares: dict[str, dict[int, RawMessage]] = defaultdict(dict)
        for tag in sorted(tags) if self._needs_spares else ():
            if (held := self._held.get(tag)) and held.spare:
                spares[held.queue][tag] = held.spare
        for queue, own in spares.items():
            if self._reader:  # after a break the broker has them already, and would get doubles
                self._reader.connection.call(spec.Basic.Qos())
            self._pool.renewed[queue].update(self._mark(x, queue).digest for x in own.values())
            with signals.deferred(), self._in_doubt_on_a_break(own):
                try:
                    self._publisher.publish_again(queue, list(own.values()))
                except errors.PartlyStored as error:
                    in_order = list(own)
                    self.commit([in_order[place] for place in error.stored])
                    raise
                self.commit(list(own))

    @contextmanager
    def _in_doubt_on_a_break(self, spares: dict[int, RawMessage]) -> Iterator[None]:
        try:
            yield
        except errors.MessagingError as error:
            if isinstance(error.__cause__ or error, errors.NodeError):
                self._pool.in_doubt += spares.values()
            raise

    def _let_go(self) -> None:
        reader, self._reader = self._reader, None
        held = Counter(each.queue for each in self._held.values())
        self._held.clear()
        is_a_look = self._for_a_job or bool(self._passed)
        self._passed.clear()
        self._looked_at, self._found, self._round = {}, set(), 1
        self._base, self._settled, self._needs_spares = self._last, 0, False
        self._topology, self._too_risky = None, set()
        try:
            if reader:
                reader.close(held, is_a_look)
        finally:
            self._copies.restore()

    def _mark(self, raw: RawMessage, queue: str) -> Mark:
        return mark_of(raw, queue, self._publisher.user)

    def _would_drop(self, raw: RawMessage, profile: QueueProfile) -> bool:
        """Whether a break would be the end of this message."""
        if not profile.is_spent(raw.deliveries):
            return False
        if profile.values("dead-letter-exchange"):
            with suppress(errors.MessagingError):
                self._topology = self._topology or self._routing.topology()
                return not keeps_dead_letters(self._topology, profile, key_in(profile.name, raw))
        return True


def _is_renewed_at_once(raw: RawMessage, profile: QueueProfile) -> bool:
    """Whether a message is worn, and its copy would not overtake the rest and be read twice."""
    if not profile.is_worn(raw.deliveries):
        return False
    priority = Head.parse(raw.head).native.get("priority", _NORMAL_PRIORITY)
    return priority <= _NORMAL_PRIORITY or not _has_priorities(profile)


def _next_round(last: int, profile: QueueProfile, worn: list[RawMessage]) -> int:
    if any(profile.is_spent(raw.deliveries) for raw in worn):
        return 1
    if any(profile.is_spent(raw.deliveries + 1) for raw in worn):
        return min(last * reading.GROWTH, _LAST_CHANCE_ROUND)
    return min(last * reading.GROWTH, _WORN_ROUND if worn else _LARGEST_ROUND)


def _has_priorities(profile: QueueProfile) -> bool:
    is_new_quorum = profile.type == "quorum" and profile.version >= (4, 0)
    return is_new_quorum or "x-max-priority" in profile.arguments

"""Publishes to a queue or an exchange, confirmed, and with no older message pushed out."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress

from pika import spec

from engine.api.deadline import Deadline
from engine.api.routes import Route, route
from engine.api.routing import Topology
from engine.brokers.driver import RawMessage
from engine.brokers.rabbitmq import deaths, failures, pika_connection
from engine.brokers.rabbitmq.addressing import Addresser, Way
from engine.brokers.rabbitmq.connection import AmqpConnection
from engine.brokers.rabbitmq.pool import AmqpPool
from engine.brokers.rabbitmq.profiles import QueueProfile, QueueProfiles
from engine.failures.conventions import conventions
from engine.model import errors
from engine.protocols.amqp import fields
from engine.protocols.amqp.head import Head, harmless

_BURST_BYTES = 2**18
_SURELY_TAKEN_BYTES = 4096
_UNCOUNTED_SECONDS = 15.0  # the longest that the broker's statistics lag
_LARGEST_BYTES = 2**27  # what another's message is taken to have, until it is counted
_RECOUNT_SECONDS = 0.5
_MOST_REASONS = 3


class Publisher:
    """Publishes for one driver, after checking that a queue with a limit has room."""

    def __init__(
        self, pool: AmqpPool, profiles: QueueProfiles, addresser: Addresser, user: str
    ) -> None:
        self.user = user.encode()
        self._pool, self._profiles, self._addresser = pool, profiles, addresser
        self._limited = threading.Lock()  # so that two threads do not count on the same room
        self._recent_sends: dict[str, deque[tuple[float, int, int]]] = defaultdict(deque)

    @property
    def keeps_exchanges(self) -> bool:
        """Whether what it publishes is known to come back with the exchange that it had."""
        return self._addresser.may_write

    def publish(self, name: str, raw_messages: Sequence[RawMessage]) -> None:
        """Does the work of `Driver.publish`."""
        profile = self._profiles.recent(name)
        if profile.type == "stream":
            _check_flat(raw_messages)
        elif profile.values("max-length") or profile.values("max-length-bytes"):
            with self._limited:
                self._check_room(profile, raw_messages)
                return self._send(profile, raw_messages)
        return self._send(profile, raw_messages)

    def publish_to_exchange(
        self, topology: Topology, name: str, raw_messages: Sequence[RawMessage]
    ) -> None:
        """Does the work of `Driver.publish_to_exchange`."""
        topology.check_publishable(name)
        routes = _routes(raw_messages, topology, name)
        shares: dict[str, list[RawMessage]] = defaultdict(list)
        for raw, found in zip(raw_messages, routes, strict=True):
            for queue in found.queues:
                shares[queue].append(raw)
        with self._limited:
            for queue, share in shares.items():
                with suppress(errors.QueueNotFound):  # it has gone, and its bindings too
                    self._check_share(self._profiles.recent(queue), share)
            if all(each.queues for each in routes):
                self._send_to_exchange(name, raw_messages, "Its bindings have just changed.")
                return
            # The broker has the last word. One at a time, we know which message it returns.
            for done, (raw, found) in enumerate(zip(raw_messages, routes, strict=True)):
                try:
                    self._send_to_exchange(name, [raw], _why_unroutable(found))
                except errors.MessagingError as error:
                    if not done:
                        raise
                    raise _partly(list(range(done)), len(raw_messages), error) from error

    def _check_share(self, profile: QueueProfile, raw_messages: Sequence[RawMessage]) -> None:
        if profile.type == "stream":
            _check_flat(raw_messages)
        elif profile.values("max-length") or profile.values("max-length-bytes"):
            self._check_room(profile, raw_messages)

    def _send_to_exchange(self, name: str, raw_messages: Sequence[RawMessage], why: str) -> None:
        what = "the message" if len(raw_messages) == 1 else "some of the messages"
        self._confirm(
            [Way(name, raw.routing_key or b"") for raw in raw_messages],
            raw_messages,
            errors.Unroutable(f"No queue took {what} from the exchange “{name}”. {why}"),
            errors.QueueFull(f"A queue behind “{name}” refused {what}. Others may have a copy."),
        )

    def publish_again(self, name: str, raw_messages: Sequence[RawMessage]) -> None:
        """Publishes copies of held messages, which take no more room than their return would."""
        self._send(self._profiles.recent(name), raw_messages)

    def why_not_again(self, profile: QueueProfile) -> str:
        """Why the broker would refuse `publish_again`, or "". Raises during an alarm."""
        if not self._addresser.may_send(profile):
            return "you may not write to the default exchange"
        if "reject-publish" not in profile.values("overflow"):
            return ""
        used = {"max-length": self._ready(profile), "max-length-bytes": profile.ready_bytes or 0}
        is_full = any(
            (most := profile.least(key)) is not None and used[key] >= most for key in used
        )
        return "the queue is full" if is_full else ""

    def _send(self, profile: QueueProfile, raw_messages: Sequence[RawMessage]) -> None:
        addresses = [deaths.address_in(profile.name, raw) for raw in raw_messages]
        marks = conventions().reusing_the_address
        is_reused = any(mark in raw.head for raw in raw_messages for mark in marks)
        with self._addresser.ways(profile, set(addresses), is_reused) as by_address:
            self._confirm(
                [by_address[address] for address in addresses],
                raw_messages,
                failures.not_found(profile.name),
                _refusal_by(profile),
            )

    def _confirm(
        self,
        ways: list[Way],
        raw_messages: Sequence[RawMessage],
        if_returned: errors.MessagingError,
        if_refused: errors.MessagingError,
    ) -> None:
        """Publishes, and waits for the broker's word on each message."""
        with self._pool.lent(publishes=True) as connection:
            heads = [
                way.with_header(harmless(raw.head, self.user))
                for way, raw in zip(ways, raw_messages, strict=True)
            ]
            size = max(map(len, heads), default=0)
            limit = pika_connection.head_limit(connection.frame_bytes)
            if size > limit:
                raise errors.MessageTooLarge(
                    f"The headers take {size:,} bytes; this broker's limit is {limit:,}."
                )
            _ConfirmedBatch(connection, if_returned, if_refused).send(
                ways, heads, [raw.body for raw in raw_messages]
            )

    def _check_room(self, profile: QueueProfile, raw_messages: Sequence[RawMessage]) -> None:
        ready = self._ready(profile)
        most, most_bytes = profile.least("max-length"), profile.least("max-length-bytes")
        dropping = " without dropping its oldest messages" if profile.drops_head else ""
        start = (
            f"“{profile.name}” has no room for {len(raw_messages):,} more{dropping}: its limit is"
        )
        if most is not None and ready + len(raw_messages) > most:
            raise errors.QueueFull(f"{start} {most:,}.")
        if most_bytes is not None and profile.drops_head:  # or else the broker refuses in time
            if ready and not profile.has_statistics:
                raise errors.QueueFull(
                    f"“{profile.name}” drops its oldest messages past {most_bytes:,} bytes. The "
                    "broker's statistics are off, so QueueScope cannot tell whether it has room."
                )
            size = sum(len(raw.body) for raw in raw_messages)
            if not self._fits(profile, ready, most_bytes - size):
                raise errors.QueueFull(f"{start} {most_bytes:,} bytes, and it may be that full.")
            self._recent_sends[profile.name].append((time.monotonic(), len(raw_messages), size))

    def _ready(self, profile: QueueProfile) -> int:
        try:
            return self._pool.sure_counts(profile.name, profile.type)[0]
        except errors.SharingViolation:  # of an exclusive queue, only the statistics tell
            if profile.ready is None:
                raise errors.QueueFull(
                    f"“{profile.name}” has a length limit, and the broker does not tell how many "
                    "messages it holds."
                ) from None
            return profile.ready

    def _fits(self, profile: QueueProfile, ready: int, most_bytes: int) -> bool:
        """Whether the queue holds no more than that. In doubt, it awaits the broker's figures."""
        recent, deadline = self._recent_sends[profile.name], Deadline(_UNCOUNTED_SECONDS)
        while recent and (not ready or time.monotonic() - recent[0][0] > _UNCOUNTED_SECONDS):
            recent.popleft()
        own_count = sum(count for _, count, _ in recent)
        own_bytes = sum(size for _, _, size in recent)
        while ready:
            known = (profile.ready_bytes or 0) + own_bytes  # a new queue has no figures yet
            uncounted = max(0, ready - (profile.ready or 0) - own_count)
            if known > most_bytes or known + uncounted * _LARGEST_BYTES <= most_bytes:
                return known <= most_bytes
            if not deadline.remaining:
                raise errors.TimedOut(
                    f"The broker has not counted the bytes in “{profile.name}”, so a send could "
                    "make it drop its oldest messages."
                )
            self._pool.closing.wait(_RECOUNT_SECONDS)
            profile = self._profiles.read(profile.name)
            ready = min(ready, self._ready(profile))
        return most_bytes >= 0


class _ConfirmedBatch:
    """One run of publishes on a connection, and the broker's confirmations of them."""

    def __init__(
        self,
        connection: AmqpConnection,
        if_returned: errors.MessagingError,
        if_refused: errors.MessagingError,
    ) -> None:
        self._connection = connection
        self._if_returned, self._if_refused = if_returned, if_refused
        self._open: dict[int, None] = {}  # by their numbers on the channel, in order
        self._stored: list[int] = []
        self._is_missing = False

    def send(self, ways: list[Way], heads: list[bytes], bodies: list[bytes]) -> None:
        connection = self._connection
        connection.wait(lambda: not connection.blocked)
        if connection.confirmed < connection.published:  # an alarm cut the last batch short
            connection.reset()
        if not connection.published:
            connection.call(spec.Confirm.Select())
        first, cause = connection.published + 1, None
        try:
            self._write(ways, heads, bodies)
        except errors.MessagingError as error:
            cause = error
        if isinstance(cause, failures.Blocked):
            cause = errors.TimedOut(f"{cause} Those under way may still arrive.")
        elif not cause and self._is_missing:
            self._stored, cause = [], self._if_returned
        elif not cause and len(self._stored) < len(heads):
            cause = self._if_refused
        if cause and self._stored:
            stored = sorted(number - first for number in self._stored)
            raise _partly(stored, len(heads), cause) from cause
        if cause:
            raise cause

    def _write(self, ways: list[Way], heads: list[bytes], bodies: list[bytes]) -> None:
        connection = self._connection
        methods = {
            way: pika_connection.method_frame(
                spec.Basic.Publish(0, way.exchange, way.key, mandatory=True)
            )
            for way in set(ways)
        }
        frames: list[bytes] = []
        size = 0
        for way, head, body in zip(ways, heads, bodies, strict=True):
            # One that is too large ends the channel, with the confirmations still to come.
            is_largest_yet = len(body) > max(connection.largest, _SURELY_TAKEN_BYTES)
            if is_largest_yet or size > _BURST_BYTES:
                connection.write(b"".join(frames))
                frames, size = [], 0
                connection.poll()
            if is_largest_yet:
                self._await_confirmations()
                connection.largest = len(body)
            frames.append(methods[way])
            frames += pika_connection.content_frames(head, body, connection.frame_bytes)
            size += len(head) + len(body)
            connection.published += 1
            self._open[connection.published] = None
        connection.write(b"".join(frames))
        self._await_confirmations()

    def _await_confirmations(self) -> None:
        self._connection.wait(self._is_confirmed)

    def _is_confirmed(self) -> bool:
        for notice in self._connection.notices():
            if isinstance(notice, spec.Basic.Return):
                self._is_missing = True
                continue
            last = notice.delivery_tag
            first = next(iter(self._open), last) if notice.multiple else last
            numbers = [number for number in range(first, last + 1) if number in self._open]
            for number in numbers:
                del self._open[number]
            self._connection.confirmed += len(numbers)
            if isinstance(notice, spec.Basic.Ack):
                self._stored += numbers
        return not self._open


def _refusal_by(profile: QueueProfile) -> errors.MessagingError:
    """The error for a nack, which a queue also gives when its node fails amid the publishing."""
    if profile.values("max-length") or profile.values("max-length-bytes") or not profile.is_certain:
        return errors.QueueFull(f"“{profile.name}” is full, or cannot store messages now.")
    return errors.ConnectionLost(f"“{profile.name}” stores no messages now. Its node may be down.")


def _partly(stored: list[int], total: int, cause: Exception) -> errors.PartlyStored:
    error = errors.PartlyStored(
        f"RabbitMQ confirmed only {len(stored):,} of {total:,} messages. {cause}"
    )
    error.stored = stored
    return error


def _routes(raw_messages: Sequence[RawMessage], topology: Topology, exchange: str) -> list[Route]:
    """Each message's route. Those with the same key share one, unless their headers decide."""
    by_key = {
        key: route(topology, exchange, fields.readable(key or b""), None)
        for key in {raw.routing_key for raw in raw_messages}
    }
    is_certain = {key: found.is_certain for key, found in by_key.items()}

    def by_headers(raw: RawMessage) -> Route:
        entries = Head.parse(raw.head).headers
        headers = {fields.readable(name): fields.decode(value) for name, value in entries}
        return route(topology, exchange, fields.readable(raw.routing_key or b""), headers)

    return [
        by_key[raw.routing_key] if is_certain[raw.routing_key] else by_headers(raw)
        for raw in raw_messages
    ]


def _why_unroutable(found: Route) -> str:
    """The first reasons why a message would reach no queue."""
    reasons = [
        f"For “{step.binding.destination}”: {step.reason}" if step.binding else step.reason
        for step in found.steps
        if not step.matches
    ]
    if not found.is_certain:
        reasons.insert(0, "An exchange that delays messages may still deliver it.")
    return " ".join(reasons[:_MOST_REASONS])


def _check_flat(raw_messages: Sequence[RawMessage]) -> None:
    for raw in raw_messages:
        for name, value in Head.parse(raw.head).headers:
            if value[:1] in b"AF":
                raise errors.InvalidMessage(
                    f"A stream would drop the property “{name.decode(errors='replace')}”, since it "
                    "keeps no lists or maps."
                )

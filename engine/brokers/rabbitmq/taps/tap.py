"""A tap on RabbitMQ, with the thread that keeps it in step with the real bindings."""

import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import nullcontext, suppress

from engine.brokers.driver import Copy, Tap
from engine.brokers.rabbitmq.management import Management
from engine.brokers.rabbitmq.pika_connection import Delivery
from engine.brokers.rabbitmq.pool import AmqpPool
from engine.brokers.rabbitmq.reading import raw_message_in
from engine.brokers.rabbitmq.routing import binding_of
from engine.brokers.rabbitmq.taps import plan, queue, traces
from engine.brokers.rabbitmq.taps.firehose import RabbitFirehose
from engine.brokers.rabbitmq.taps.queue import TapQueue
from engine.model import errors
from engine.model.events import Missed

FOLLOW_SECONDS = 0.5
_REST_FACTOR = 5  # a broker that is slow to answer is asked less often
WAIT_SECONDS = 0.05
_PAGE = 1000
_TRACE = plan.TRACE.encode()
_CUT_OFF = "It sees nothing until the broker answers again."
_UNNOTICED = "Without the write right on the default exchange, it may miss messages unawares."


class Backlog:
    """The copies that wait to be read. When it is full, it drops the oldest and counts them."""

    def __init__(self) -> None:
        self._waiting: deque[Delivery] = deque()
        self._bytes = self._missed = 0
        self._has_gap = False  # of an unknown size
        self._end: Exception | None = None
        self._changed = threading.Condition()

    def add(self, deliveries: list[Delivery]) -> None:
        """Appends copies."""
        with self._changed:
            self._waiting += deliveries
            self._bytes += sum(len(each.head) + len(each.body) for each in deliveries)
            while len(self._waiting) > 1 and (
                len(self._waiting) > queue.MOST_MESSAGES or self._bytes > queue.MOST_BYTES
            ):
                self._pop()
                self._missed += 1
            self._changed.notify()

    def miss(self, count: int) -> None:
        """Notes copies that are lost. As in `Missed`, 0 stands for an unknown number."""
        with self._changed:
            self._missed += count
            self._has_gap |= not count
            self._changed.notify()

    def end(self, error: Exception) -> None:
        """Has `take` raise that error, once all else is taken."""
        with self._changed:
            self._end = error
            self._changed.notify()

    def take(self, timeout: float) -> tuple[list[Missed], list[Delivery]]:
        """What was missed since the last call, and a page of copies."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._waiting or self._missed or self._has_gap or self._end, timeout
            )
            missed = [Missed(self._missed)] if self._missed else []
            if self._has_gap:
                missed.append(Missed(0))
            self._missed, self._has_gap = 0, False
            page = [self._pop() for _ in range(min(_PAGE, len(self._waiting)))]
        if self._end and not (missed or page):
            raise self._end
        return missed, page

    def _pop(self) -> Delivery:
        oldest = self._waiting.popleft()
        self._bytes -= len(oldest.head) + len(oldest.body)
        return oldest


class RabbitTap(Tap):
    """A `Tap` by copies of the real bindings. With a `firehose`, that reports what they cannot.

    Its thread follows the bindings whether or not anyone reads, since a stale copy does harm.
    """

    def __init__(
        self,
        address: str,
        pool: AmqpPool,
        management: Management,
        firehose: RabbitFirehose | None = None,
    ) -> None:
        self._pool, self._management, self._firehose = pool, management, firehose
        self._target = plan.Target.at(address, management)
        self._reader = traces.TraceReader(self._target, management)
        self._backlog = Backlog()
        self._sources = frozenset[str]()
        self._own_queues = set[str]()  # one for each connection that it has had
        self._refused = set[bytes]()
        self._closing = threading.Event()
        self._begun: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, name="RabbitMQ tap", daemon=True)
        self._thread.start()
        try:
            self._begun.result()
        except BaseException:
            self.close()
            raise

    def read(self, timeout: float) -> list[Copy | Missed]:
        missed, page = self._backlog.take(timeout)
        if missed and self._firehose and self._target != plan.Target():
            missed = [Missed(0)]  # not all of those were the target's
        copies, now = list[Copy](), time.monotonic()
        for delivery in page:
            if not (self._firehose and delivery.exchange == _TRACE):
                copies.append(Copy(raw_message_in(self._target.queue or "", delivery)))
                continue
            trace = traces.trace_of(delivery)
            if self._own_queues.isdisjoint(trace.queues):  # or a binding has brought it already
                copies += self._reader.copies(trace, self._sources, now)
        return [*missed, *copies]

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            with self._firehose.in_use() if self._firehose else nullcontext():
                while not self._closing.is_set():
                    self._run_until_break()
        except Exception as error:
            self._backlog.end(error)
            if not self._begun.done():
                self._begun.set_exception(error)

    def _run_until_break(self) -> None:
        """If the bindings cannot be read, the queue goes too, rather than keep stale copies."""
        try:
            with TapQueue(self._pool) as own:
                self._run_on(own)
        except (errors.ConnectionLost, errors.NodeBusy):
            if not self._begun.done():
                raise
            if self.blind_spots != (_CUT_OFF,):  # now too, in case it is closed before it is back
                self._backlog.miss(0)
            self.blind_spots = (_CUT_OFF,)
            self._closing.wait(FOLLOW_SECONDS)

    def _run_on(self, own: TapQueue) -> None:
        self._own_queues = self._own_queues | {own.name}
        lasting: tuple[str, ...] = () if own.notices_drops else (_UNNOTICED,)
        planned = self._follow(own)[0]
        switched = self._firehose and self._firehose.node()
        if self._firehose:
            self._firehose.turn_on()
            lasting += self._firehose.blind_spots()
        if self._begun.done():
            self._backlog.miss(0)
        self.blind_spots = planned + lasting
        if not self._begun.done():
            self._begun.set_result(None)
        took = 0.0
        while self._receive(own, max(FOLLOW_SECONDS, _REST_FACTOR * took)):
            if shed := own.shed():
                self._backlog.miss(shed)
            start = time.monotonic()
            planned, was_behind = self._follow(own)
            if self._firehose and not self._firehose.is_on():
                if self._firehose.node() != switched:
                    raise errors.ConnectionLost("Another node answers, which has its own switch.")
                raise errors.NodeError("Someone has turned the firehose off.")
            took = min(time.monotonic() - start, 1.0)
            self.blind_spots = planned + lasting
            if own.has_dropped() or was_behind:
                self._backlog.miss(0)

    def _receive(self, own: TapQueue, seconds: float) -> bool:
        """Gathers copies for so long. Returns False once the tap is closing."""
        end = time.monotonic() + seconds
        while time.monotonic() < end and not self._closing.is_set():
            if deliveries := own.receive(WAIT_SECONDS):
                self._backlog.add(deliveries)
        return not self._closing.is_set()

    def _follow(self, own: TapQueue) -> tuple[tuple[str, ...], bool]:
        """Makes the copies match the real bindings. Gives the blind spots, and if any was new."""
        refusals = len(self._refused)
        planned = plan.plan_for(self._target, self._management, bool(self._firehose), self._refused)
        self._sources = planned.sources
        # The broker is asked, since a copy also goes when its exchange is deleted and made again.
        listed = self._management.get("queues", self._management.host, own.name, "bindings") or []
        present = {plan.identity(each): each for each in map(binding_of, listed) if each.exchange}
        for identity in present.keys() - planned.bindings.keys():
            with suppress(errors.QueueNotFound):
                own.unbind(present[identity])
        lacking = planned.bindings.keys() - present.keys()
        for identity in lacking:
            try:
                with suppress(errors.QueueNotFound):
                    own.bind(planned.bindings[identity])
            except errors.AccessDenied:
                if planned.bindings[identity].exchange == plan.TRACE and self._firehose:
                    raise
                self._refused.add(identity)
        if len(self._refused) > refusals:
            return self._follow(own)[0], True
        return planned.blind_spots, bool(lacking)

"""A subscription's thread, which carries messages from a queue to the client."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import cast

from engine.api.node import Node
from engine.api.queue import Queue
from engine.local.node import LocalNode
from engine.model.errors import AccessDenied, NodeBusy, QueuePaused
from engine.model.message import Message
from engine.network.server import refuse
from engine.network.stomp.deliveries import Deliveries, Tags
from engine.network.stomp.destinations import Destinations
from engine.network.stomp.headers import headers_of
from engine.network.stomp.options import Mode, SubscribeOptions
from engine.network.stomp.send_loop import SendLoop
from engine.network.stomp.shared_watcher import SharedWatcher
from engine.network.stomp.unread import Unread
from engine.network.wire import Wire
from engine.protocols.stomp.frames import encode
from engine.query.selectors import body_needed, compile_selector

MOST_PUMPS = 2048  # of one server
MOST_EAGER = 16  # that wait on their queues by themselves, which is quickest
_EAGER_SECONDS = 0.25  # after its last message
_MOST_LOOKING = 2  # more threads at once would only fight over the interpreter
_BATCH_MESSAGES = 200
_BATCH_BYTES = 2**18
_RETRY_SECONDS = 0.25


class ServerContext:
    """What the connections of one server share."""

    def __init__(self, host: Node) -> None:
        self.shared_watcher = SharedWatcher(host)
        self.send_loop = SendLoop(cast(LocalNode, host).store.outbox.one_commit)
        self.slots = threading.BoundedSemaphore(MOST_PUMPS)
        self.eager = threading.BoundedSemaphore(MOST_EAGER)
        self.looking = threading.BoundedSemaphore(_MOST_LOOKING)
        self._queue_locks = [threading.Lock() for _ in range(64)]

    def lock_of(self, queue: Queue) -> threading.Lock:
        """The lock under which pumps take from that queue one at a time."""
        return self._queue_locks[hash(queue.address) % len(self._queue_locks)]


@dataclass(frozen=True)
class ConnectionContext:
    """What the pumps of one connection share."""

    wire: Wire
    destinations: Destinations
    server: ServerContext
    unread: Unread
    tags: Tags = field(default_factory=Tags)


class Pump:
    """Delivers one subscription's messages. It owns the handle of the queue."""

    def __init__(self, context: ConnectionContext, queue: Queue, options: SubscribeOptions) -> None:
        self.queue = queue
        self.options = options
        cumulative = options.mode is Mode.CLIENT
        self.deliveries = Deliveries(queue.node.transaction(), options.prefetch, cumulative)
        self.thread = threading.Thread(target=self._run, name="queuescope-pump", daemon=True)
        self._context = context
        self._selector = None if options.on_topic else options.selector  # the topic has applied it
        self._may_be_alias = True
        self._delivering = threading.Lock()
        self._stopping = threading.Event()
        self._bell = threading.Event()
        if not context.server.slots.acquire(blocking=False):
            raise NodeBusy(f"The node has its limit of {MOST_PUMPS:,} subscriptions already.")

    def stop(self) -> bool:
        """Stops the deliveries, and soon the thread. Says if any message went back."""
        self._stopping.set()
        self._bell.set()
        self.deliveries.end()
        if self.thread.ident is None:
            self.thread.start()  # to give up its place
        with self._delivering, self.queue:
            return self.deliveries.give_back()

    def _run(self) -> None:
        try:
            if self.options.browsing:
                self._browse()
            else:
                with self._context.server.shared_watcher.ringing(self._bell):
                    self._consume()
        except Exception as error:
            if not self._stopping.is_set():  # or else it has only met its closed handle
                refuse(self._context.wire, error)
                self._context.wire.interrupt()
        finally:
            self._context.server.slots.release()

    def _browse(self) -> None:
        frames = (self._frame(0, message) for message in self.queue.browse(self._selector))
        while batch := _joined(frames):
            with self._delivering:
                if self._stopping.is_set():
                    return
                self._context.wire.write(batch)
        end = {"message-id": "end", "ack": self._context.tags.of(0), "browser": "end"}
        with self._delivering:
            if not self._stopping.is_set():
                self._context.wire.send("MESSAGE", self._addressing() | end)

    def _consume(self) -> None:
        first = None
        while (room := self.deliveries.await_room())[0]:
            try:
                # Waiting takes nothing, so stopping need not wait for it.
                if first:
                    first = self._await_eagerly()
                first = first or self._await_bell()
                with self._delivering:
                    if first and not self._stopping.is_set():
                        self._deliver(self._take(first, *room))
            except (QueuePaused, NodeBusy):
                self._stopping.wait(_RETRY_SECONDS)
            except AccessDenied:
                self.queue.receive_many(0)  # its refusal names the right that a consumer needs
                raise

    def _await_eagerly(self) -> Message | None:
        slots = self._context.server.eager
        if not slots.acquire(blocking=False):
            return None
        try:
            return self.queue.peek(_EAGER_SECONDS, max_body=0, selector=self._selector)
        finally:
            slots.release()

    def _await_bell(self) -> Message | None:
        server, queue = self._context.server, self.queue
        while True:
            self._bell.clear()  # first, so that no change can fall between look and sleep
            with server.looking:
                if self._stopping.is_set():
                    return None
                if self._may_be_alias:
                    target = queue.info().settings.target
                    server.shared_watcher.aim(self._bell, filter(None, [queue.address, target]))
                    self._may_be_alias = target is not None
                if first := queue.peek(max_body=0, selector=self._selector):
                    return first
            self._context.unread.trim()
            server.shared_watcher.sleep(self._bell)

    def _take(self, first: Message, most: int, most_bytes: int) -> list[Message]:
        """Receives at least one, and as many more as fit.

        The lock ensures that they are the ones that were measured.
        """
        with self._context.server.lock_of(self.queue):
            count = self._fitting(first, most, most_bytes) if most > 1 else 1
            return self.queue.receive_many(
                max(count, 1), transaction=self.deliveries.transaction, selector=self._selector
            )

    def _fitting(self, first: Message, most: int, most_bytes: int) -> int:
        count, room = 0, min(most_bytes, _BATCH_BYTES)
        limit, max_body = min(most, _BATCH_MESSAGES), body_needed(self._selector)
        ahead = self.queue.browse(limit=limit, max_body=max_body, after=first.key - 1)
        for message in filter(compile_selector(self._selector), ahead):
            if (room := room - message.size) < 0:
                break
            count += 1
        return count

    def _deliver(self, messages: list[Message]) -> None:
        numbered = list(zip(self._context.tags.numbers, messages, strict=False))
        if self.options.mode is not Mode.AUTO:
            self.deliveries.add(numbered)
        end = self._context.wire.write(b"".join([self._frame(*each) for each in numbered]))
        if self.options.mode is Mode.AUTO:  # only now, so that a failed write loses nothing
            self._context.unread.commit(self.deliveries.transaction, self.queue.address, end)

    def _frame(self, number: int, message: Message) -> bytes:
        headers = self._addressing() | headers_of(message, self._context.destinations)
        if self.options.mode is not Mode.AUTO:
            headers["ack"] = self._context.tags.of(number)
        return encode("MESSAGE", headers, message.body, self._context.wire.parser.version)

    def _addressing(self) -> dict[str, str]:
        return {"destination": self.options.destination, "subscription": self.options.id}


def _joined(frames: Iterator[bytes]) -> bytes:
    """The next frames, joined for one write."""
    batch, size = [], 0
    for frame in islice(frames, _BATCH_MESSAGES):
        batch.append(frame)
        if (size := size + len(frame)) >= _BATCH_BYTES:
            break
    return b"".join(batch)

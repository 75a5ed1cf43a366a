"""One connection with one channel, driven by whichever thread uses it. No wait is endless."""

import math
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import pika
from pika import spec
from pika.adapters.select_connection import IOLoop

from engine.api.resource import Resource
from engine.brokers import access
from engine.brokers.location import BrokerLocation
from engine.brokers.rabbitmq import failures
from engine.brokers.rabbitmq.pika_connection import Delivery, RawConnection, method_frame
from engine.model import errors
from engine.network import failover

BLOCKED_SECONDS = 3.0  # an alarm often passes at once
_TICK_SECONDS = 0.1
_GOODBYE_SECONDS = 0.5
_CLOSE_OK = method_frame(spec.Channel.CloseOk())  # type: ignore[no-untyped-call]
_GREETING = b"AMQP\0\0\x09\x01"
_UNASKED = (spec.Basic.Ack, spec.Basic.Nack, spec.Basic.Return, spec.Basic.Cancel)


class AmqpConnection(Resource):
    """A logged-in connection. It opens its channel on first use, and again after `reset`."""

    def __init__(
        self, login: access.Login, closing: threading.Event, host: BrokerLocation, timeout: float
    ) -> None:
        self.host, self.place = host, host.place
        self.blocked = ""  # the broker's reason, while it reads nothing from this connection
        self.published = self.confirmed = self.largest = 0  # on this channel
        self._login, self._closing = login, closing
        self._lock = threading.RLock()
        self._broken: errors.MessagingError | None = None
        self._refusal: errors.MessagingError | None = None  # with which the channel was closed
        self._has_channel = self._has_loop = False
        self._replies: list[Any] = []
        self._notices: list[Any] = []
        parameters = _parameters(login, host, timeout)
        self._loop = IOLoop()
        self._loop.activate_poller()
        self._has_loop = True
        self._pika = RawConnection(
            parameters,
            on_open_error_callback=self._on_failure,
            on_close_callback=self._on_close,
            custom_ioloop=self._loop,
        )
        self._pika.add_on_connection_blocked_callback(self._on_blocked)
        self._pika.add_on_connection_unblocked_callback(self._on_blocked)
        try:
            self.wait(lambda: self._pika.is_open, patience=math.inf)  # pika has the time-out
        except BaseException:
            self.close()
            raise
        self.frame_bytes: int = self._pika.params.frame_max
        self.server: dict[Any, Any] = self._pika.server_properties or {}

    @property
    def is_broken(self) -> bool:
        """Whether it has failed or been closed."""
        return self._broken is not None

    @property
    def has_deliveries(self) -> bool:
        """Whether `deliveries` has any to give."""
        return bool(self._pika.deliveries)

    @property
    def has_notices(self) -> bool:
        """Whether `notices` has any to give."""
        return bool(self._notices)

    def deliveries(self) -> list[Delivery]:
        """Takes the messages that have come."""
        with self._lock:
            found, self._pika.deliveries = self._pika.deliveries, []
        return found

    def notices(self) -> list[Any]:
        """Takes the confirmations, returns and cancellations that have come."""
        with self._lock:
            found, self._notices = self._notices, []
        return found

    def write(self, frames: bytes) -> None:
        """Queues frames for the channel. They go out during the next wait."""
        with self._lock:
            self._check()
            if not self._has_channel:
                self._has_channel = True
                self.call(spec.Channel.Open())
            self._pika.write(frames)

    def call(self, method: Any, patience: float | None = None) -> Any:
        """Sends a method, and returns the broker's reply."""
        with self._lock:
            self.write(method_frame(method))
            self.wait(lambda: self._replies, patience=patience)
            return self._replies.pop()

    def get(self, queue: str, count: int) -> list[Delivery]:
        """Fetches up to `count` messages without a consumer, with all requests sent at once."""
        with self._lock:
            self.write(method_frame(spec.Basic.Get(queue=queue)) * count)
            self.wait(lambda: len(self._replies) + len(self._pika.deliveries) >= count)
            self._replies.clear()
            return self.deliveries()

    def wait(
        self, done: Callable[[], object], seconds: float = math.inf, patience: float | None = None
    ) -> bool:
        """Runs the connection until `done()` or for `seconds`, and says whether it is done.

        With no `seconds`, a silence longer than `patience` breaks the connection. Where there
        are other hosts, so does a short one, unless this host still greets a new connection.
        """
        patience = access.PATIENCE_SECONDS if patience is None else patience
        with self._lock:
            now = active_at = doubted_at = time.monotonic()
            end, activity = now + seconds, None
            while not done():
                self._check()
                if now >= end:
                    return False
                latest = self._pika.frames_heard, self._pika.unsent_bytes
                if latest != activity:
                    activity, active_at = latest, now
                if self.blocked and now - active_at > BLOCKED_SECONDS:
                    raise failures.Blocked(self.blocked)
                if end == math.inf and now - active_at > patience:
                    self._time_out()
                if end == math.inf and now - max(active_at, doubted_at) > failover.QUICK_SECONDS:
                    if self._login.hosts.has_choice and self._pika.is_open and not self._greets():
                        self._time_out()
                    doubted_at = time.monotonic()
                self._run_loop(min(end - now, _TICK_SECONDS))
                now = time.monotonic()
            return True

    def poll(self) -> None:
        """Sends heart-beats and notices a break, unless another thread is using the connection."""
        if self._lock.acquire(blocking=False):
            try:
                if not self._broken:
                    self._run_loop(0)
            finally:
                self._lock.release()

    def reset(self) -> None:
        """Closes the channel, which puts all that it holds back in its place."""
        with self._lock:
            if self._has_channel and not self._refusal:
                self.write(method_frame(spec.Channel.Close(200, "", 0, 0)))
                self.wait(self._has_closed)
            self._has_channel, self._refusal = False, None
            self.published = self.confirmed = self.largest = 0
            self._replies, self._notices, self._pika.deliveries = [], [], []

    def close(self) -> None:
        with self._lock:
            if not self._has_loop:
                return
            is_polite = self._pika.is_open and not (self._broken or self.blocked)
            self._broken = self._broken or failures.closed()
            if is_polite:
                self._pika.close()
                self._await_end()
            if not self._pika.is_closed:
                self._pika.abort()
                self._await_end()
            self._has_loop = False
            self._loop.close()

    def abandon(self) -> None:
        """Marks it as broken, so that closing it does not wait for its host."""
        self._broken = self._broken or errors.TimedOut(f"{self.place} did not answer in time.")

    def _time_out(self) -> None:
        self.abandon()
        self._login.leave(self.host)
        self._check()

    def _greets(self) -> bool:
        address = self.host.host, self.host.port
        with suppress(OSError), ExitStack() as stack:
            probe = stack.enter_context(socket.create_connection(address, failover.QUICK_SECONDS))
            if self.host.tls:
                secured = self._login.tls.wrap_socket(probe, server_hostname=self.host.host)
                probe = stack.enter_context(secured)
            probe.sendall(_GREETING)
            return bool(probe.recv(1))
        return False

    def _has_closed(self) -> bool:
        self._pika.deliveries.clear()
        self._refusal = None  # if the two closes cross, the broker still answers ours
        return any(isinstance(reply, spec.Channel.CloseOk) for reply in self._replies)

    def _await_end(self) -> None:
        end = time.monotonic() + _GOODBYE_SECONDS
        while not self._pika.is_closed and time.monotonic() < end:
            self._run_loop(_TICK_SECONDS)

    def _check(self) -> None:
        if self._closing.is_set():
            raise failures.closed()
        if error := self._broken or self._refusal:
            raise type(error)(*error.args)

    def _run_loop(self, seconds: float) -> None:
        timer = self._loop.call_later(seconds, lambda: None)
        self._loop.poll()
        self._loop.process_timeouts()
        self._loop.remove_timeout(timer)
        methods, self._pika.methods = self._pika.methods, []
        for method in methods:
            if isinstance(method, spec.Channel.Close):
                self._refusal = failures.refusal(method.reply_code or 0, method.reply_text)
                if self._pika.is_open:
                    self._pika.write(_CLOSE_OK)
            else:
                (self._notices if isinstance(method, _UNASKED) else self._replies).append(method)

    def _on_failure(self, _: object, error: BaseException) -> None:
        self._broken = self._broken or failures.of_connecting(self.host, error)

    def _on_close(self, _: object, error: BaseException) -> None:
        self._broken = self._broken or failures.of_break(self.place, error)

    def _on_blocked(self, _: object, frame: Any) -> None:
        self.blocked = getattr(frame.method, "reason", "")


def _parameters(
    login: access.Login, location: BrokerLocation, timeout: float
) -> pika.ConnectionParameters:
    return pika.ConnectionParameters(
        location.host,
        location.port,
        location.virtual_host,
        pika.PlainCredentials(location.user, login.password),
        ssl_options=pika.SSLOptions(login.tls, location.host) if location.tls else None,
        socket_timeout=min(timeout, threading.TIMEOUT_MAX),
        stack_timeout=min(timeout, threading.TIMEOUT_MAX),
        client_properties={"connection_name": "QueueScope"},
    )

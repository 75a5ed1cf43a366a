"""Frames over one socket, with or without TLS. One thread reads, and any thread may write."""

import selectors
import socket
import ssl
import struct
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from engine.api.resource import Resource
from engine.model.errors import ConnectionLost, TimedOut
from engine.protocols.stomp.frames import Frame, Parser, encode

STALL_SECONDS = 30.0  # the longest that the other end may take amid a frame, or to make room
_PIECE_BYTES = 2**18
_LEAST_BYTES_A_SECOND = 2**14
_TICK_SECONDS = 1.0
_RESET_SECONDS = 0.05  # between the shutdown of a socket and its closing
_BYTES_ACKED = struct.Struct("120xQ")  # in Linux's tcp_info


class Wire(Resource):
    """One end of a connection, which reads and writes STOMP frames."""

    def __init__(self, connection: socket.socket, peer: str) -> None:
        self.peer = peer  # host and port
        self.parser = Parser()
        self.heard_at = self.wrote_at = time.monotonic()
        self.on_growth: Callable[[int], None] | None = None  # told the bytes held; it may raise
        self.write_patience = STALL_SECONDS  # with one that neither reads nor says anything
        self.written = 0  # the bytes that the system has accepted
        self._socket = connection
        self._interrupted = False
        self._writing = threading.RLock()
        # OpenSSL allows one thread at a time, so it works on buffers while the socket waits.
        self._ciphering = threading.Lock()
        self._tls: ssl.SSLObject | None = None
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        connection.settimeout(_TICK_SECONDS)
        self._hasty: socket.socket | None = None  # the same socket, with no time-out
        self._unsent = b""  # what `write_at_once` has left, which goes before all else

    def fileno(self) -> int:
        """The socket's descriptor, for a selector."""
        return self._socket.fileno()

    @property
    def encrypted(self) -> bool:
        """Whether TLS has started."""
        return self._tls is not None

    @property
    def peer_certificate(self) -> bytes | None:
        """The other end's certificate in DER, if it has shown one."""
        return self._tls.getpeercert(binary_form=True) if self._tls else None

    @property
    def arrived(self) -> int:
        """How many of the written bytes have reached the other end. Only Linux can tell."""
        if sys.platform == "linux":
            with suppress(OSError, struct.error):
                about = self._socket.getsockopt(
                    socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_ACKED.size
                )
                return int(_BYTES_ACKED.unpack(about)[0])
        return self.written

    def starts_with_tls(self, timeout: float) -> bool:
        """Whether the first byte to come begins a TLS handshake. It stays unread."""
        return self._receive(time.monotonic() + timeout, socket.MSG_PEEK)[0] == 0x16

    def start_tls(self, context: ssl.SSLContext, timeout: float, host: str | None = None) -> None:
        """Does the TLS handshake, as the client of `host`, or else as the server."""
        tls = context.wrap_bio(self._incoming, self._outgoing, host is None, host)
        deadline = time.monotonic() + timeout
        while self._tls is None:
            try:
                with suppress(ssl.SSLWantReadError):
                    tls.do_handshake()
                    self._tls = tls
            except ssl.SSLError as error:
                raise ConnectionLost(f"TLS with {self.peer} failed: {error.reason}.") from error
            finally:
                self._transmit(self._outgoing.read())
            if self._tls is None:
                self._incoming.write(self._receive(deadline))
        self._decrypt(b"")

    def read(self, timeout: float | None = None) -> Frame:
        """Waits for the next frame.

        Raises `TimedOut` after a silence of `timeout`. A heart-beat breaks the silence.
        """
        began = None
        while (frame := self.parser.next()) is None:
            now, held = time.monotonic(), self.parser.held_bytes
            deadline = None if timeout is None else now + timeout
            if held:
                began = began or now
                slowest = began + STALL_SECONDS + held / _LEAST_BYTES_A_SECOND
                deadline = min(deadline or slowest, slowest, now + STALL_SECONDS)
                if self.on_growth:
                    self.on_growth(held)
            self._take_in(self._receive(deadline))
        if began and self.on_growth:
            self.on_growth(0)
        return frame

    def read_at_once(self) -> None:
        """Gives the parser what has come, without waiting. `read` is left to meet the end."""
        try:
            data = self._without_waiting().recv(_PIECE_BYTES // 4)
        except BlockingIOError:
            return
        except OSError as error:
            raise self._lost(error) from None
        self.heard_at = time.monotonic()
        self._take_in(data)

    def write_at_once(self, data: bytes) -> bytes | None:
        """Writes whole frames without waiting. Unless it returns None, call `write` with that."""
        if not self._writing.acquire(blocking=False):
            return data
        try:
            self._unsent += self._encrypt(data) if self._tls else data
            with suppress(OSError):  # `write` meets it too
                sent = self._without_waiting().send(self._unsent)
                self._unsent, self.wrote_at = self._unsent[sent:], time.monotonic()
                self.written += sent
            return b"" if self._unsent else None
        finally:
            self._writing.release()

    def send(self, command: str, headers: Mapping[str, str], body: bytes = b"") -> None:
        """Writes one frame."""
        counted = {**headers, "content-length": str(len(body))} if body else headers
        self.write(encode(command, counted, body, self.parser.version))

    def send_last(self, command: str, headers: Mapping[str, str], body: bytes = b"") -> None:
        """Writes one frame and shuts down writing, so that no other thread's can follow."""
        with self._writing, suppress(OSError):
            self.send(command, headers, body)
            self._socket.shutdown(socket.SHUT_WR)

    def write(self, data: bytes) -> int:
        """Writes whole frames, or a heart-beat. Returns `written` as of their end."""
        with self._writing:
            if unsent := self._unsent:
                self._unsent = b""
                self._transmit(unsent)
            if self._tls is None:
                self._transmit(data)
                return self.written
            for start in range(0, len(data), _PIECE_BYTES):
                self._transmit(self._encrypt(memoryview(data)[start : start + _PIECE_BYTES]))
            return self.written

    def interrupt(self) -> None:
        """Makes all reading and writing fail. Any thread may call it."""
        self._interrupted = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def linger(self, seconds: float = 1.0) -> None:
        """Stops writing, and drops what comes in until the other end closes.

        Closing with input unread would reset the connection, and lose what was last written.
        """
        deadline = time.monotonic() + seconds
        self.stop_writing()
        with suppress(ConnectionLost):
            while time.monotonic() < deadline:
                self._receive(deadline)

    def stop_writing(self) -> None:
        """Tells the other end that nothing follows."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def await_closing(self, seconds: float) -> bool | None:
        """Whether the other end had read everything when it closed; None while it is open.

        A socket that is closed with input unread resets its connection. What comes in is dropped.
        """
        deadline = time.monotonic() + seconds
        while True:
            try:
                self._await_data(max(0, deadline - time.monotonic()))
                if not self._socket.recv(_PIECE_BYTES):
                    break
            except OSError as error:
                return None if isinstance(error, TimeoutError) and not error.errno else False
            if time.monotonic() > deadline:
                return None
        if self._interrupted:
            return False
        time.sleep(_RESET_SECONDS)
        was_reset = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        return not was_reset and self.arrived >= self.written

    def close(self) -> None:
        self.interrupt()
        if self._hasty:
            self._hasty.detach()
        self._socket.close()

    def _without_waiting(self) -> socket.socket:
        if self._hasty is None:
            self._hasty = socket.socket(fileno=self._socket.fileno())
            self._hasty.setblocking(False)
        return self._hasty

    def _take_in(self, data: bytes) -> None:
        if self._tls:
            self._decrypt(data)
        else:
            self.parser.feed(data)

    def _encrypt(self, data: bytes | memoryview) -> bytes:
        with self._ciphering:
            try:
                if self._tls and data:
                    self._tls.write(data)
            except ssl.SSLError as error:
                raise self._lost(error) from None
            return self._outgoing.read()

    def _decrypt(self, data: bytes) -> None:
        with self._ciphering:
            self._incoming.write(data)
            try:
                while self._tls and (plain := self._tls.read(_PIECE_BYTES)):
                    self.parser.feed(plain)
            except (ssl.SSLWantReadError, ssl.SSLZeroReturnError):
                pass
            except ssl.SSLError as error:
                raise self._lost(error) from None

    def _receive(self, deadline: float | None, flags: int = 0) -> bytes:
        # Checked before reading, so that a time-out never drops what has come.
        if deadline is not None and time.monotonic() > deadline + _TICK_SECONDS:
            raise TimedOut(f"{self.peer} is sending too slowly.")
        while True:
            try:
                if deadline is not None and (left := deadline - time.monotonic()) < _TICK_SECONDS:
                    self._await_data(left)
                data = self._socket.recv(_PIECE_BYTES // 4, flags)
            except TimeoutError as error:
                if error.errno:  # the system's own, so the connection is dead
                    raise self._lost(error) from None
                if deadline is not None and time.monotonic() >= deadline:
                    raise TimedOut(f"{self.peer} did not answer in time.") from None
                continue
            except OSError as error:
                raise self._lost(error) from None
            if not data:
                raise ConnectionLost(f"{self.peer} closed the connection.")
            self.heard_at = time.monotonic()
            return data

    def _await_data(self, seconds: float) -> None:
        """Waits until there is something to read.

        The socket's own time-out cannot be shortened, since writers share it.
        """
        with selectors.DefaultSelector() as selector, suppress(ValueError):  # it is closed
            selector.register(self._socket, selectors.EVENT_READ)
            if not selector.select(seconds):
                raise TimeoutError

    def _transmit(self, data: bytes) -> None:
        rest, self.wrote_at = memoryview(data), time.monotonic()
        while rest:
            try:
                sent = self._socket.send(rest)
                rest, self.wrote_at = rest[sent:], time.monotonic()
                self.written += sent
            except TimeoutError as error:
                if error.errno:
                    raise self._lost(error) from None
                if time.monotonic() - max(self.wrote_at, self.heard_at) > self.write_patience:
                    self.interrupt()  # half a frame has gone out
                    raise TimedOut(f"{self.peer} has stopped reading.") from None
            except OSError as error:
                raise self._lost(error) from None

    def _lost(self, error: OSError) -> ConnectionLost:
        return ConnectionLost(f"The connection with {self.peer} broke: {error.strerror or error}.")

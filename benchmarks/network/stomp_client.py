"""A STOMP client that does as little as it can, since it shares the machine with the server."""

import socket
import ssl
import uuid

from tests.support.broker_process import HOST, LOGIN, PASSWORD

PATIENCE_SECONDS = 60


def frame(command, headers, body=b""):
    """No body may hold a NUL, since frames are counted by their ends."""
    lines = "".join(f"{name}:{value}\n" for name, value in headers.items())
    length = f"content-length:{len(body)}\n" if body else ""
    return f"{command}\n{lines}{length}\n".encode() + body + b"\0"


def header(frame, name):
    return frame.partition(f"\n{name}:".encode())[2].partition(b"\n")[0].decode()


class Client:
    def __init__(self, port, tls=False):
        self.socket = socket.create_connection((HOST, port), PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            self.socket = context.wrap_socket(self.socket)
        self.write = self.socket.sendall
        self._begun = []  # the pieces of a frame that is not whole yet
        self._whole = []
        login = {"login": LOGIN, "passcode": PASSWORD}
        self.write(frame("CONNECT", {"accept-version": "1.2", "host": "/", **login}))
        self.expect(b"CONNECTED")

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        with self.socket:
            if error is None:
                self.call("DISCONNECT", {})

    def call(self, command, headers):
        self.write(frame(command, {**headers, "receipt": "r"}))
        self.expect(b"RECEIPT")

    def new_queue(self):
        queue = f"/queue/load-{uuid.uuid4().hex[:12]}"
        self.call("SUBSCRIBE", {"id": "new", "destination": queue})
        self.call("UNSUBSCRIBE", {"id": "new"})
        return queue

    def expect(self, command, count=1):
        while count:
            count -= len(self.some(command, count))

    def some(self, command, most):
        """The frames that have come, and at least one."""
        while not self._whole:
            if not (data := self.socket.recv(2**16)):
                raise ConnectionError("The server closed the connection.")
            *self._whole, rest = data.split(b"\0")
            if self._whole:
                self._whole[0], self._begun = b"".join([*self._begun, self._whole[0]]), []
            self._begun.append(rest)
        frames, self._whole = self._whole[:most], self._whole[most:]
        for each in frames:
            if not each.startswith((command, b"\n" + command)):
                raise RuntimeError(f"Expected {command!r}, not {each[:300]!r}")
        return frames

"""Plays a RabbitMQ that cannot be had here, in front of one that can."""

import selectors
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from pika import frame, spec

from tests.support.broker_process import HOST


class ScriptedPeer(ThreadingTCPServer):
    """It gives another version, and notes in `heard` each connection's methods.

    `script` may replace a client's method with another, before the real broker gets it.
    """

    def __init__(self, broker, version, script=lambda method: method):
        super().__init__((HOST, 0), _Relay)
        self.broker, self.version, self.script, self.heard = broker, version, script, []
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def url(self, real):
        return real.replace(f":{self.broker.base}/", f":{self.server_address[1]}/")


class _Relay(BaseRequestHandler):
    def handle(self):
        client, self.methods = self.request, []
        self.server.heard.append(self.methods)
        with (
            suppress(OSError),
            socket.create_connection((HOST, self.server.broker.base)) as broker,
            selectors.DefaultSelector() as selector,
        ):
            broker.sendall(client.recv(8, socket.MSG_WAITALL))
            for one, other in ((client, broker), (broker, client)):
                one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(one, selectors.EVENT_READ, other)
            while True:
                for key, _ in selector.select():
                    if not (start := key.fileobj.recv(7, socket.MSG_WAITALL)):
                        return
                    rest = key.fileobj.recv(int.from_bytes(start[3:]) + 1, socket.MSG_WAITALL)
                    key.data.sendall(self._played(start + rest, key.fileobj is client))

    def _played(self, data, is_from_client):
        if data[0] != spec.FRAME_METHOD:
            return data
        found = frame.decode_frame(data)[1]
        if isinstance(found.method, spec.Connection.Start):
            found.method.server_properties["version"] = self.server.version
        elif is_from_client and found.channel_number:
            self.methods.append(found.method)
            found.method = self.server.script(found.method)
        else:
            return data
        return found.marshal()

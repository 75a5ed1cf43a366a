"""Stands between two nodes on loopback, so that their link can be cut."""

import selectors
import socket
import threading
from contextlib import suppress


class Proxy:
    """`target` gives the port to pass a call on to, or None."""

    def __init__(self, target):
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.cuts = 0
        self._budgets = []
        self._closing = False
        self._threads = [threading.Thread(target=self._listen)]
        self._threads[0].start()

    def cut_after(self, more_bytes):
        """Amid whatever is passing then."""
        self._budgets.append(more_bytes)

    def close(self):
        self._closing = True
        for thread in self._threads:
            thread.join()
        self._listener.close()

    def _listen(self):
        self._listener.settimeout(0.05)
        while not self._closing:
            with suppress(TimeoutError):
                caller = self._listener.accept()[0]
                self._threads.append(threading.Thread(target=self._relay, args=[caller]))
                self._threads[-1].start()

    def _relay(self, caller):
        with caller, suppress(OSError), selectors.DefaultSelector() as selector:
            if not (port := self._target()):
                return
            with socket.create_connection(("127.0.0.1", port)) as called:
                for one, other in ((caller, called), (called, caller)):
                    one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    selector.register(one, selectors.EVENT_READ, other)
                while not self._closing:
                    for key, _ in selector.select(0.05):
                        if not self._pass(key.fileobj.recv(2**16), key.data):
                            return

    def _pass(self, data, to):
        if self._budgets and self._budgets[0] < len(data):
            to.sendall(data[: self._budgets.pop(0)])
            self.cuts += 1
            return False
        if self._budgets:
            self._budgets[0] -= len(data)
        to.sendall(data)
        return bool(data)

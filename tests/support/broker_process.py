"""A throw-away RabbitMQ or ActiveMQ on loopback, as scripts/start-broker runs it."""

import os
import random
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.support import ROOT

HOST = "127.0.0.1"
LOGIN = PASSWORD = "guest"
_RABBITMQ = Path(os.environ.get("RABBITMQ_ROOT") or "/", "usr/lib/rabbitmq")
IS_RABBITMQ_4 = any(_RABBITMQ.glob("lib/rabbitmq_server-4.*"))
_NEEDS = {
    "RabbitMQ": [_RABBITMQ],
    "ActiveMQ": ["/usr/share/activemq", "/usr/share/java/jolokia-core.jar"],
}
BASE_PORTS = range(27_000, 29_000, 10)  # below those that the system hands out
_CLAIMED = 9  # the last port of each ten, which no broker uses
_START_SECONDS = 120


def installed():
    return [name for name, paths in _NEEDS.items() if all(map(os.path.exists, paths))]


class Broker:
    """`settings` are the script's environment variables."""

    def __init__(self, name, folder, **settings):
        self.name, self.folder, self.settings = name, Path(folder), settings
        bases = random.SystemRandom().sample(BASE_PORTS, len(BASE_PORTS))
        self._claim = next(filter(None, map(claim, bases)))
        self.base = self._claim.getsockname()[1] - _CLAIMED
        self.stomp_port, self.web = self.base + 1, f"http://{HOST}:{self.base + 2}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        with self._claim:
            self.kill()

    def url(self, virtual_host="%2F"):
        if self.name == "RabbitMQ":
            return f"amqp://{LOGIN}@{HOST}:{self.base}/{virtual_host}?management={self.web}"
        return f"activemq://{LOGIN}@{HOST}:{self.base}?jolokia={self.web}/api/jolokia"

    def start(self):
        """With the messages that it had, if it is started again."""
        command = [ROOT / "scripts/start-broker", self.name.lower(), self.folder, str(self.base)]
        log = self.folder / "output"
        with log.open("wb") as output:
            self._script = subprocess.Popen(
                command, stdout=output, stderr=output, env=os.environ | self.settings
            )
        deadline = time.monotonic() + _START_SECONDS
        has_web = "0" not in (self.settings.get("MANAGEMENT"), self.settings.get("JOLOKIA"))
        while self._script.poll() is None and time.monotonic() < deadline:
            if all(map(self._listens, range(self.base, self.base + 2 + has_web))):
                return
            time.sleep(0.1)
        self.kill()
        raise RuntimeError(f"{self.name} did not start:\n{log.read_text()[-2000:]}")

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(self._script.pid).children(recursive=True)
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        self._script.terminate()
        self._script.wait()
        while self._listens(self.base):  # or `start` would take the dying one for the new one
            time.sleep(0.01)

    def _listens(self, port):
        with suppress(ConnectionError), socket.create_connection((HOST, port)):
            return True
        return False


def claim(base):
    """A socket that keeps other processes off these ports, also while the broker is down."""
    with suppress(OSError), ExitStack() as undo:
        kept = undo.enter_context(socket.create_server((HOST, base + _CLAIMED)))
        for port in range(base, base + _CLAIMED):
            socket.create_server((HOST, port)).close()
        undo.pop_all()
        return kept
    return None

"""A served node for tests, and a keyring that is not the user's."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from subprocess import PIPE

import psutil

from engine import connect
from engine.network.certificates import own_credentials
from engine.network.remote.hosting import PROTOCOL, remote_protocol
from engine.network.server import Server
from engine.service.logins import Logins
from tests.support import ROOT

USER, PASSWORD = "admin", "marker-5ecret"


class Served:
    def __init__(self, node, folder):
        self.node = node
        self.logins = Logins(node, folder / "server")
        self.logins.add(USER, PASSWORD, admin=True)
        self.passcodes = []  # all that it was given
        self.port = 0
        self._folder = folder
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.logins.close()

    @property
    def url(self):
        return f"queuescope://{USER}@127.0.0.1:{self.port}"

    def connect(self, options=""):
        return connect(self.url + options, password=PASSWORD)

    def start(self, certificate="first"):
        """On the port that it had, if it is started again."""
        self.credentials = own_credentials(self._folder / "keys" / certificate, self.node.name)
        protocols = {PROTOCOL: remote_protocol(self.admit)}
        self.server = Server("127.0.0.1", self.port, self.credentials, protocols)
        self.port = self.server.port

    def stop(self):
        self.server.close()

    def admit(self, caller, login, passcode):
        self.passcodes.append(passcode)
        return self.logins.admit(caller, login, passcode)


class MemoryKeyring(dict):
    priority = 5

    def __bool__(self):
        return True

    def get_password(self, service, account):
        return self.get(account)

    def set_password(self, service, account, password):
        self[account] = password

    def delete_password(self, service, account):
        del self[account]


_SERVER = """
import sys
from pathlib import Path
from engine import connect
from tests.support.served import Served
with connect(sys.argv[1]) as node, Served(node, Path(sys.argv[1]).parent) as served:
    print(served.url, flush=True)
    sys.stdin.read()
"""


@contextmanager
def server_process(path):
    """Gives the process, which a test may freeze or kill, and its URL."""
    command = [sys.executable, "-c", _SERVER, path]
    with subprocess.Popen(command, cwd=ROOT, stdin=PIPE, stdout=PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def freeze(process):
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)


@contextmanager
def frozen(broker):
    """A process stops one thread at a time, and the others could still answer."""
    with ExitStack() as thaw:
        for process in psutil.Process(broker._script.pid).children(recursive=True):
            process.suspend()
            thaw.callback(process.resume)
            for thread in process.threads():
                with suppress(psutil.NoSuchProcess):
                    while psutil.Process(thread.id).status() != psutil.STATUS_STOPPED:
                        time.sleep(0.001)
        yield

"""A node that a real `queuescope serve` process serves."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from engine import connect
from engine.api.channels import KNOWN_NODES
from engine.api.clients import SERVER_CLAIM
from engine.service.channels.invitations import invite
from engine.service.channels.pairing import join
from engine.service.serving_state import served_at
from tests.support import ROOT

PATIENCE_SECONDS = 90


def wait_for(condition, what):
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError(f"Waited in vain for {what}.")
        time.sleep(0.005)
    return result


class ServeProcess(ExitStack):
    """A node with a `queuescope serve` process, on a port that the system picks each time."""

    def __init__(self, folder, name):
        super().__init__()
        self.home = Path(folder, "home")
        self.log = Path(folder, f"{name}.log")
        self.node = self.enter_context(connect(Path(folder, f"{name}.mq")))
        self.start()
        self.callback(self.kill)

    def start(self):
        command = ["-m", "explorer", "serve", "--port", "0", "--node", self.node.location]
        environment = os.environ | {"QUEUESCOPE_HOME": str(self.home)}
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, *command], cwd=ROOT, env=environment, stdout=log, stderr=log
            )

    def kill(self):
        self._process.kill()
        self._process.wait()

    @property
    def port(self):
        """None unless the present process is serving."""
        is_ours = f"process {self._process.pid})" in (self.node.claimant(SERVER_CLAIM) or "")
        endpoint = served_at(self.node) if is_ours and self._process.poll() is None else None
        return endpoint and endpoint.port

    def join(self, other, port=None):
        wait_for(lambda: other.port, f"{other.node.name} to be served")
        join(self.node, self.home, invite(other.node, other.home, port=port), tells_address=False)

    def open(self, other, queue):
        wait_for(lambda: other.node.name in self.node.definitions(KNOWN_NODES), "a route")
        return self.node.open(f"{other.node.name}\\{queue}")

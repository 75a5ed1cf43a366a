"""Three throw-away RabbitMQ nodes on loopback, as scripts/start-broker runs them."""

import os
import random
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from typing import NamedTuple

import httpx

from tests.support import ROOT
from tests.support.broker_process import BASE_PORTS, HOST, LOGIN, PASSWORD, claim
from tests.support.rabbit_witness import until

_START_SECONDS = 180


class Member(NamedTuple):
    """As much of a `Broker` as a `Witness` needs."""

    base: int

    @property
    def web(self):
        return f"http://{HOST}:{self.base + 2}"

    def url(self, virtual_host):
        return _url([self], virtual_host)


class Cluster:
    def __init__(self, folder, bases=BASE_PORTS):
        self._folder, self._bases, self._ending = folder, bases[:-2], ExitStack()

    def __enter__(self):
        base = next(
            filter(self._claim, random.SystemRandom().sample(self._bases, len(self._bases)))
        )
        self.nodes = [Member(base + 10 * number) for number in range(3)]
        command = [ROOT / "scripts/start-broker", "rabbitmq-cluster", self._folder, str(base)]
        with self._ending as undo, (self._folder / "output").open("wb") as output:
            script = undo.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
            undo.callback(script.terminate)
            until(self._is_whole, _START_SECONDS)
            self._ending = undo.pop_all()
        return self

    def __exit__(self, *_):
        self._ending.close()

    def url(self, virtual_host="%2F", first=0):
        return _url(self.nodes[first:] + self.nodes[:first], virtual_host)

    def pid(self, number):
        return int((self._folder / f"{number}/pid").read_text())

    def kill(self, number):
        (self._folder / f"{number}/down").touch()
        os.kill(self.pid(number), signal.SIGKILL)

    def revive(self, number):
        (self._folder / f"{number}/down").unlink()
        until(self._is_whole, _START_SECONDS)

    def _claim(self, base):
        with ExitStack() as claims:
            if not all((each := claim(base + 10 * n)) and claims.push(each) for n in range(3)):
                return False
            self._ending.push(claims.pop_all())
        return True

    def _is_whole(self):
        time.sleep(0.3)  # since the nodes need the cores
        with (
            suppress(httpx.HTTPError),
            httpx.Client(auth=(LOGIN, PASSWORD), trust_env=False) as web,
        ):
            for node in self.nodes:
                web.get(
                    f"{node.web}/api/health/checks/port-listener/{node.base}"
                ).raise_for_status()
                states = web.get(f"{node.web}/api/vhosts/%2F").raise_for_status().json()
                if list(states["cluster_state"].values()) != ["running"] * 3:
                    return False
            return True
        return False


def _url(nodes, virtual_host):
    hosts = ",".join(f"{HOST}:{each.base}" for each in nodes)
    return f"amqp://{LOGIN}@{hosts}/{virtual_host}?management={','.join(x.web for x in nodes)}"

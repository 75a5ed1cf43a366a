"""Random use of the window, under traffic, while a served node is killed and comes back."""

import json
import random
import statistics
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from engine import Message, MessagingError, connect
from engine.service.users import Users
from tests.engine.service.channels.proxy import Proxy
from tests.faults import fence
from tests.support import ROOT
from tests.support.serve_process import ServeProcess
from tests.support.served import PASSWORD, USER

MOST_GROWTH = 1.1
_BODIES = sorted((ROOT / "tests/engine/bodies/samples").glob("*.bin"))
_BACKLOG = 2000
_HARMLESS = (
    "This plugin does not support ",  # says Qt's platform for running without a screen
    "  OpenType support missing for ",  # no installed font has the script of some random text
)


@dataclass
class Outcome:
    reports: list  # one a second
    complaints: list  # all that went to standard error, where Qt's warnings and tracebacks go
    status: int
    outages: int

    def megabytes(self, parts):
        """The median resident memory in each part of the run."""
        sizes, count = [each["resident"] / 1e6 for each in self.reports], len(self.reports)
        shares = (sizes[n * count // parts : (n + 1) * count // parts] for n in range(parts))
        return [statistics.median(share) for share in shares if share]

    @property
    def has_grown(self):
        """The first quarter is for loading modules and filling caches."""
        _, second, _, last = self.megabytes(4)
        return last > second * MOST_GROWTH


def run(folder, seconds, seed, uptime=40, steps=0, watch=lambda report: None):
    """For at least so many seconds and steps. The served node stays up for about `uptime`."""
    folder, chance, reports, outages = Path(folder).resolve(), random.Random(seed), [], 0
    with ExitStack() as stack:
        far = stack.enter_context(ServeProcess(folder, "far"))
        proxy = stack.enter_context(closing(Proxy(lambda: far.port)))  # it keeps the port ours
        _admit(far)
        stack.enter_context(_Traffic([stack.enter_context(connect(folder / "shop.mq")), far.node]))
        errors = stack.enter_context((folder / "errors").open("w+"))
        url = f"queuescope://{USER}@{fence.LOOPBACK}:{proxy.port}"
        window = subprocess.Popen(
            [sys.executable, "-m", "tests.faults.wander", folder, url, str(seed)],
            cwd=ROOT,
            env=fence.environment(folder) | {"QUEUESCOPE_PASSWORD": PASSWORD, "PYTHONPATH": ROOT},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
        )
        stack.enter_context(window)
        stack.callback(window.kill)
        start, is_up = time.monotonic(), True
        turn_at = uptime
        for line in window.stdout:
            elapsed = time.monotonic() - start
            reports.append(json.loads(line) | {"at": elapsed})
            watch(reports[-1])
            if elapsed >= seconds and reports[-1]["steps"] >= steps and outages:
                break
            if elapsed >= turn_at:
                if is_up := not is_up:
                    _admit(far)
                    far.start()
                else:
                    far.kill()
                    outages += 1
                turn_at = elapsed + uptime * chance.uniform(0.5, 1.5) / (1 if is_up else 4)
        window.communicate()
        errors.seek(0)
        complaints = [line.rstrip() for line in errors if not line.startswith(_HARMLESS)]
        if "Traceback" in (log := far.log.read_text()):
            complaints += log.splitlines()
    return Outcome(reports, complaints, window.returncode, outages)


def _admit(far):
    """Anew each time, since the walk may have changed its own login."""
    users = Users(far.node, far.home)
    with suppress(MessagingError):
        users.remove(USER)
    users.add(USER, PASSWORD, admin=True)


class _Traffic(threading.Thread):
    """About 200 messages a second for each node, with bodies in every format."""

    def __init__(self, nodes):
        super().__init__()
        self._nodes, self._stopping = nodes, threading.Event()
        self._bodies = [path.read_bytes() for path in _BODIES]

    def __enter__(self):
        self.start()

    def __exit__(self, *_):
        self._stopping.set()
        self.join()

    def run(self):
        chance = random.Random(0)
        while not self._stopping.wait(0.05):
            for node in self._nodes:
                with suppress(MessagingError):  # the walk pauses, fills and deletes queues
                    self._flow(node, chance)

    def _flow(self, node, chance):
        name = chance.choice(("orders", "orders", "archive", "prices"))
        if not node.exists(name) and name == "prices":
            node.create_topic(name).subscribe("audit")
        elif not node.exists(name):
            node.create_queue(name, journal=name == "orders")
        node.open(name).send_many(self._message(chance) for _ in range(10))
        info = chance.choice(node.describe())
        if info.depth > _BACKLOG:
            node.open(info.address).receive_many(info.depth - _BACKLOG)

    def _message(self, chance):
        return Message(
            chance.choice(self._bodies),
            label=f"order {chance.randrange(1000)}",
            priority=chance.randrange(10),
            properties={"qty": chance.randrange(5)},
            reply_to=chance.choice((None, "archive")),
            time_to_live=chance.choice((None, None, None, 20)),
            express=True,
        )

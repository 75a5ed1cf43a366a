"""Traces a process's system calls, and rebuilds what a power cut would leave at each confirmation.

The cut keeps only those writes that a finished sync of their file has covered.
"""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from engine import Message, connect
from engine.service.serving import Serving
from tests.engine.network.stomp.client import Client
from tests.support import ROOT
from tests.support.served import PASSWORD, USER

THREADS = 16
_FILES = ("shop.mq", "shop.mq-wal")
_CALLS = "pwrite64,ftruncate,fsync,fdatasync,write,sendto"
_CALL = re.compile(r'(\w+)\(\d+<(.*?)>(?:, "(.*?)", \d+)?(?:, (\d+))?')
_RESULT = re.compile(r"\) += \d+$")
_CONFIRMATION = re.compile(rb"receipt-id:(([a-z ]+)-\d+)\n")


def run(folder, rounds):
    """Counts, by way of working, the confirmations, their syncs, and what a cut would lose."""
    folder, trace = Path(folder).resolve(), Path(folder, "trace")
    with connect(folder / _FILES[0]) as node:
        node.create_queue("orders")
        node.create_queue("taken").send_many(f"receive-{n}" for n in range(rounds))
    disk, made, broken, syncs = _Disk(folder), Counter(), Counter(), defaultdict(set)
    tracer = ["strace", "-f", "-qq", "-y", "-xx", "-s", "70000", "-e", _CALLS, "-o", trace]
    command = [*tracer, sys.executable, "-m", __name__, folder, str(rounds)]
    subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    for text, way in _confirmations(trace, disk):
        made[way] += 1
        broken[way] += (text in disk.texts_after_a_cut()) == (way == "receive")
        syncs[way].add(disk.syncs)
    return {
        way: {"confirmed": made[way], "syncs": len(syncs[way]), "lost": broken[way]} for way in made
    }


def _confirmations(trace, disk):
    """A write counts from its end. A sync covers what came before its start, from its end."""
    under_way = {}
    for line in trace.read_text().splitlines():
        thread, rest = line.split(maxsplit=1)
        if call := _CALL.match(rest):
            name, target, data, offset = call.groups()
            file, data = Path(_unescaped(target).decode()).name, _unescaped(data or "")
            if file in _FILES:
                under_way[thread] = disk.begin(name, file, data, int(offset or 0))
            elif name == "write" or data.startswith(b"RECEIPT"):
                for text, way in _CONFIRMATION.findall(data):
                    yield text.decode(), way.decode()
        if _RESULT.search(rest) and thread in under_way:
            under_way.pop(thread)()


def _unescaped(text):
    return bytes.fromhex(text.replace("\\x", ""))


class _Disk:
    def __init__(self, folder):
        self._folder = folder / "cut"
        self._kept = {_FILES[0]: (folder / _FILES[0]).read_bytes(), _FILES[1]: b""}
        self._cached = {name: bytearray(content) for name, content in self._kept.items()}
        self._texts = None
        self.syncs = 0

    def begin(self, call, file, data, at):
        """Gives what happens when the call ends."""
        cached = self._cached[file]

        def write():
            cached.extend(bytes(max(0, at - len(cached))))
            cached[at : at + len(data) if call == "pwrite64" else None] = data

        def sync(content):
            self._kept[file], self._texts = content, None
            self.syncs += 1

        return partial(sync, bytes(cached)) if call.endswith("sync") else write

    def texts_after_a_cut(self):
        if self._texts is None:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir()
            for name, content in self._kept.items():
                (self._folder / name).write_bytes(content)
            with connect(self._folder / _FILES[0], create=False) as node:
                queues = map(node.open, ("orders", "taken"))
                self._texts = {each.text for queue in queues for each in queue.browse()}
        return self._texts


def _confirm(*texts):
    os.write(1, "".join(f"receipt-id:{text}\n" for text in texts).encode())


def _work(folder, rounds):
    with connect(folder / _FILES[0]) as node:
        orders = node.open("orders")

        def send(text, **headers):
            orders.send(text, **headers)
            _confirm(text)

        for n in range(rounds):  # with express ones between, so that none is synced by habit
            send(f"express-{n}", express=True)
            send(f"single-{n}")
            orders.send_many([Message("filler", express=True), f"batch-{n}"])
            _confirm(f"batch-{n}")
            with node.transaction() as transaction:
                orders.send("filler", express=True, transaction=transaction)
            with node.transaction() as transaction:
                orders.send(f"commit-{n}", transaction=transaction)
            _confirm(f"commit-{n}")
            orders.send("filler", express=True, priority=9)
            orders.receive()
            _confirm(node.open("taken").receive().text)
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(send, (f"threads-{n}" for n in range(THREADS * rounds))))
        with Serving(node, folder / "home", "127.0.0.1", 0) as serving:
            serving.logins.add(USER, PASSWORD, admin=True)
            _speak_stomp(Client(serving.endpoint.port, login=USER, passcode=PASSWORD), rounds)


def _speak_stomp(client, rounds):
    for n in range(rounds):
        for text in (f"stomp-{n}", f"stomp-{rounds + n}"):
            client.say("SEND", None, text.encode(), destination="/queue/orders", receipt=text)
        assert [client.reply().command for _ in range(2)] == ["RECEIPT"] * 2
        text = f"stomp commit-{n}"
        client.say("BEGIN", transaction="t")
        client.say("SEND", None, text.encode(), destination="/queue/orders", transaction="t")
        client.say("COMMIT", transaction="t", receipt=text)
        assert client.reply().command == "RECEIPT"
    client.wire.close()


if __name__ == "__main__":
    _work(Path(sys.argv[1]), int(sys.argv[2]))

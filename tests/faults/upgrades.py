"""Stops the upgrade of the format 1 sample at each of its writes, and looks at what is left."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

from engine import MessagingError, connect
from tests.engine.support import sql
from tests.faults import disks
from tests.faults.format import make
from tests.faults.world import audit
from tests.support import ROOT

WAYS = {"killed": disks.killed, "once": disks.once, "from then on": disks.from_then_on}


def run(folder, way, stride=1):
    """Counts the formats in which the file was left."""
    command = [sys.executable, "-m", __name__, folder, way, str(stride)]
    return Counter(
        json.loads(subprocess.check_output(command, cwd=ROOT, env=disks.preloading(folder)))
    )


def _messages(path):
    with connect(path, create=False, clock=lambda: make.NOW) as node:
        assert node.check() == []
        queues = [info.address for info in node.describe() if info.depth]
        return {address: list(node.open(address).browse()) for address in queues}


def _is_stopped(path, fault, number):
    if not (child := os.fork()):
        status = 2
        try:
            with fault(path.parent, number) as has_struck, suppress(MessagingError):
                connect(path, create=False, clock=lambda: make.NOW).close()
            status = int(has_struck())
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status != 2, "It raised an error that is not one of the engine's."
    return status != 0


def _main(folder, way, stride):
    folder, outcomes = Path(folder).resolve(), Counter()
    start = shutil.copyfile(make.SAMPLE, folder / "start.mq")
    sql(start, "PRAGMA journal_mode = WAL")
    expected = _messages(shutil.copyfile(start, folder / "expected.mq"))
    for number in count(1, int(stride)):
        for name in ("trial", "seen"):
            shutil.rmtree(folder / name, ignore_errors=True)
        (folder / "trial").mkdir()
        path = shutil.copyfile(start, folder / "trial" / "shop.mq")
        if not _is_stopped(path, WAYS[way], number):
            break
        seen = shutil.copytree(path.parent, folder / "seen") / path.name
        audit(seen)
        outcomes[f"format {sql(seen, 'PRAGMA user_version')[0][0]}"] += 1
        assert _messages(path) == expected, f"At write {number}."
    print(json.dumps(outcomes))


if __name__ == "__main__":
    _main(*sys.argv[1:])

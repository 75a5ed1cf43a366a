import re
import signal
import stat
import subprocess
import sys

import pytest

from explorer import log

SECRET = "s3cr3t"
FAILURES = """
import logging, sqlite3, sys, threading
from explorer import log

log.install()
secret = sys.argv[1]

def in_a_thread():
    try:
        int(secret)
    except ValueError as error:
        error.add_note(secret)
        raise KeyError(secret) from error

class Brittle:
    def __del__(self):
        open(secret)

thread = threading.Thread(target=in_a_thread)
thread.start()
thread.join()
Brittle()
logging.getLogger("pika.channel").error(f"body={secret}")
logging.getLogger("pika.adapters.base_connection").error("Refused")
own = logging.getLogger("engine.test")
own.error("Lost %s: %s", f"amqp://ann:{secret}@host/shop", ValueError(secret))
for _ in range(500):
    own.warning("Again")
sqlite3.connect(":memory:").execute(secret)
"""
WRITER = """
import sys
from explorer import log

log.MOST_BYTES = 40_000
for number in range(400):
    log.write(f"{sys.argv[1]} {number}")
"""
CRASH_AFTER_ROTATION = """
import os, resource, signal
from explorer import log

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
log.install()
log.MOST_BYTES = 1
for number in range(3):
    log.write(f"entry {number}")

def doomed():
    os.kill(os.getpid(), signal.SIGSEGV)

doomed()
"""
BUGGY_VERB = """
import sys
from engine.local.node import LocalNode
from explorer.__main__ import launch

LocalNode.describe = lambda _: 1 / 0
sys.exit(launch())
"""


def python(code, *args):
    return subprocess.run([sys.executable, "-c", code, *args], capture_output=True, text=True)


def test_every_kind_of_error_is_logged_without_what_it_quotes():
    assert SECRET in python(FAILURES, SECRET).stderr
    text = log.log_path().read_text()
    assert SECRET not in text
    assert "pika.adapters" not in text
    for words in (
        "Uncaught error in a thread\nTraceback of KeyError:",
        "Caused by ValueError:",
        "in in_a_thread",
        "Error during clean-up\nTraceback of FileNotFoundError (No such file or directory):",
        "ERROR pika.channel: from <string>, line",
        "Lost amqp://host/shop: ValueError",
        "Uncaught error\nTraceback of OperationalError (SQLITE_ERROR):",
        "(499 times) WARNING engine.test: Again",
    ):
        assert words in text
    assert text.count("Again") == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX locks and modes")
def test_processes_share_a_private_log_and_rotate_it_without_loss(private_home):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name]) for name in "abcd"]
    assert [each.wait() for each in writers] == [0] * 4
    files = [private_home / "queuescope.log.1", log.log_path()]
    entries = re.findall(r"\] (.*)", "".join(each.read_text() for each in files))
    assert sorted(entries) == sorted(f"{name} {n}" for name in "abcd" for n in range(400))
    modes = [stat.S_IMODE(each.stat().st_mode) for each in [private_home, *files]]
    assert modes == [0o700, 0o600, 0o600]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_crash_lands_in_the_current_log():
    assert python(CRASH_AFTER_ROTATION).returncode == -signal.SIGSEGV
    text = log.log_path().read_text()
    assert re.search(r"entry 2\nFatal Python error: Segmentation fault.*in doomed", text, re.S)
    assert "entry 1" not in text


def test_a_bug_in_a_verb_is_one_line_and_a_traceback_in_the_log():
    (line,) = python(BUGGY_VERB, "list").stderr.splitlines()
    assert str(log.log_path()) in line
    assert "Traceback of ZeroDivisionError" in log.log_path().read_text()


def test_a_log_that_cannot_be_written_stops_nothing(private_home):
    log.log_path().mkdir(parents=True)
    (line,) = python(BUGGY_VERB, "list").stderr.splitlines()
    assert "ZeroDivisionError" in line

"""What takes a real process: pipes, signals and terminals."""

import os
import signal
from pathlib import Path

import pytest

pty = pytest.importorskip("pty", reason="needs POSIX terminals and signals")

LARGE = bytes(range(256)) * 8192  # more than a pipe holds


@pytest.fixture
def terminal():
    ours, theirs = pty.openpty()
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


def read_until(descriptor, end):
    seen = b""
    while end not in seen:
        seen += os.read(descriptor, 1000)
    return seen.decode()


def hear_interrupts():
    """A test run in the background of a shell inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def test_bytes_pass_through_pipes_exactly(spawn, orders):
    assert spawn("send", "orders").communicate(LARGE)[1] == b""
    assert spawn("receive", "orders").communicate() == (LARGE, b"")
    assert orders.depth() == 0


@pytest.mark.parametrize("python", [[], ["-u"]], ids=["buffered", "unbuffered"])
def test_a_pipe_closed_midway_loses_nothing(spawn, orders, python):
    orders.send(LARGE)
    process = spawn("receive", "orders", python=python)
    process.stdout.read(10)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert orders.peek().body == LARGE


def test_a_pipe_without_a_reader_loses_nothing(spawn, orders):
    orders.send("small")
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn("receive", "orders", stdout=writer)
    os.close(writer)
    assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert orders.depth() == 1


def test_a_closed_output_loses_nothing(spawn, orders):
    orders.send("small")
    process = spawn("receive", "orders", preexec_fn=lambda: os.close(1))
    assert process.stderr.read() == b"queuescope: Standard output is closed.\n"
    assert (process.wait(), orders.depth()) == (1, 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["receive", "orders"], ["--help"]])
def test_a_full_disk_is_one_line_and_loses_nothing(spawn, orders, arguments):
    orders.send("small")
    with Path("/dev/full").open("wb") as full:
        process = spawn(*arguments, stdout=full)
    (line,) = process.stderr.read().splitlines()
    assert b"No space left" in line
    assert (process.wait(), orders.depth()) == (1, 1)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -15)])
def test_a_signal_midway_is_quiet_and_loses_nothing(spawn, orders, number, status):
    orders.send(LARGE)
    process = spawn("receive", "orders", preexec_fn=hear_interrupts)
    process.stdout.read(10)
    process.send_signal(number)
    assert (process.communicate()[1], process.wait()) == (b"", status)
    assert orders.receive(timeout=30).body == LARGE


def test_watch_flushes_each_line_and_stops_on_ctrl_c(spawn, orders, terminal):
    ours, theirs = terminal
    process = spawn("watch", "orders", stderr=theirs, preexec_fn=hear_interrupts)
    read_until(ours, b"Ctrl-C stops.")
    for text in ("one", "two"):
        orders.send(text)
        assert process.stdout.readline().decode().endswith(f"{text}\n")
    process.send_signal(signal.SIGINT)
    assert (process.wait(), orders.depth()) == (130, 2)


@pytest.mark.parametrize(
    ("verb", "answer", "left"), [("purge", b"\n", 2), ("purge", b"y\n", 0), ("delete", b"\n", 2)]
)
def test_a_terminal_is_asked_and_enter_means_no(spawn, orders, terminal, verb, answer, left):
    ours, theirs = terminal
    orders.send_many(["a", "b"])
    process = spawn(verb, "orders", stdin=theirs, stderr=theirs)
    prompt = read_until(ours, b"[y/N]")
    assert "“orders”" in prompt
    assert "2 messages" in prompt
    os.write(ours, answer)
    assert (process.wait(), orders.depth()) == (1 if left else 0, left)

import socket
import stat
import threading
import time
from contextlib import ExitStack

import pytest

from engine.model import errors
from engine.network import server as serving
from engine.network import wire as wiring
from engine.network.certificates import Credentials, fingerprint, own_credentials
from engine.network.dialling import dial, error_of, greet, is_loopback
from engine.network.server import Server

PATIENCE = 20


def echo(caller, greeting):
    caller.welcome("echo")
    caller.wire.send("CONNECTED", {"queuescope-protocol": "echo"})
    while True:
        frame = caller.wire.read()
        if frame.command == "CRASH":
            raise KeyError("secret")
        caller.wire.send(frame.command, frame.headers, frame.body)


@pytest.fixture
def credentials(tmp_path):
    return own_credentials(tmp_path / "home" / "keys" / "shop.pem", "shop")


@pytest.fixture
def server(credentials):
    before = set(threading.enumerate())
    with Server("127.0.0.1", 0, credentials, {"echo": echo}) as server:
        yield server
    for thread in set(threading.enumerate()) - before:
        thread.join(PATIENCE)
        assert not thread.is_alive()


@pytest.fixture
def call(server):
    with ExitStack() as wires:

        def call(greeted=True, trust=None):
            wire = wires.enter_context(dial("127.0.0.1", server.port, trust, PATIENCE))
            if greeted:
                greet(wire, "echo", {}, PATIENCE)
            return wire

        yield call


def echoes(wire, body=b"hello"):
    wire.send("SAY", {}, body)
    return wire.read(PATIENCE).body == body


def refusal(wire):
    error = error_of(wire.read(PATIENCE))
    with pytest.raises(errors.ConnectionLost, match="closed the connection"):
        wire.read(PATIENCE)
    return error


@pytest.mark.parametrize("trust", [None, lambda _: None], ids=["plain", "tls"])
def test_frames_of_any_size_pass_both_ways(call, trust):
    wire = call(trust=trust)
    assert wire.encrypted is bool(trust)
    assert echoes(wire)
    assert echoes(wire, bytes(range(256)) * 20_000)


def test_the_certificate_is_seen_before_anything_is_said(call, credentials):
    def distrust(certificate):
        raise errors.CertificateChanged(fingerprint(certificate))

    with pytest.raises(errors.CertificateChanged, match=fingerprint(credentials.certificate)):
        call(trust=distrust)


def test_a_key_is_made_once_and_kept_private(credentials):
    file = credentials.certificate_file
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert own_credentials(file, "other").certificate == credentials.certificate
    assert list(file.parent.iterdir()) == [file]


def test_an_unusable_certificate_is_named(tmp_path):
    with pytest.raises(errors.InvalidSetting, match="No such file"):
        Credentials(tmp_path / "missing.pem").server_context()
    (tmp_path / "junk.pem").write_text("junk")
    with pytest.raises(errors.InvalidSetting, match="in PEM"):
        Credentials(tmp_path / "junk.pem").server_context()


def test_where_tls_is_needed_plain_text_is_refused(server, call):
    assert not server.needs_tls
    server.needs_tls = True
    with pytest.raises(errors.AccessDenied, match="only TLS"):
        call()
    assert echoes(call(trust=lambda _: None))


def test_loopback_is_known_by_its_spelling():
    hosts = ["LocalHost", "127.0.0.9", "::1", "0.0.0.0", "localhost.example", ""]
    assert list(map(is_loopback, hosts)) == [True, True, True, False, False, False]


def test_a_taken_or_impossible_port_is_a_plain_error(server, credentials):
    with pytest.raises(errors.NodeError, match=f"127.0.0.1:{server.port}: Address already in use"):
        Server("127.0.0.1", server.port, credentials, {})
    with pytest.raises(errors.InvalidSetting, match="65,535"):
        Server("127.0.0.1", 70_000, credentials, {})


def test_a_port_that_nothing_serves_refuses():
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        with pytest.raises(errors.ConnectionRefused):
            dial(*unserved.getsockname(), None, PATIENCE)


def test_a_wire_outlives_a_silence(call):
    wire = call()
    for timeout in (0, 0.01):
        with pytest.raises(errors.TimedOut):
            wire.read(timeout)
    assert echoes(wire)


@pytest.mark.parametrize(
    ("greeted", "data", "words"),
    [
        (False, b"SEND\n\n\0", "first frame must be CONNECT"),
        (False, b"CONNECT\nqueuescope-protocol:other\n\n\0", "does not speak"),
        (False, b"CONNECT\na:" + b"x" * 20_000, "16 KiB"),
        (False, b"CONNECT\ncontent-length:20000\n\n", "16,384 bytes"),
        (True, b"SAY\nno colon\n\n\0", "no header"),
        (True, b"SAY\ncontent-length:999999999\n\n" + b"x" * 300_000, "104,857,600 bytes"),
        (True, b"CRASH\n\n\0", "Something unexpected went wrong on the node."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_ends_that_connection_alone(call, greeted, data, words):
    bystander, wire = call(), call(greeted)
    wire.write(data)
    assert words in str(refusal(wire))
    assert echoes(bystander)


def test_one_that_never_greets_is_dropped_despite_its_heart_beats(call, monkeypatch):
    monkeypatch.setattr(serving, "GREETING_SECONDS", 0.05)
    wire = call(greeted=False)
    wire.write(b"\n")
    with pytest.raises(errors.ConnectionLost, match=r"closed|broke"):
        wire.read(PATIENCE)


def test_one_that_stalls_amid_a_frame_is_dropped(call, monkeypatch):
    wire = call()
    monkeypatch.setattr(wiring, "STALL_SECONDS", 0.05)
    wire.write(b"SAY\ncontent-length:9\n\nhalf")
    assert isinstance(refusal(wire), errors.TimedOut)


def test_a_writer_gives_up_on_one_that_does_not_read():
    with (
        socket.create_server(("127.0.0.1", 0)) as deaf,
        dial(*deaf.getsockname(), None, PATIENCE) as wire,
    ):
        wire.write_patience = 0
        with pytest.raises(errors.TimedOut, match="stopped reading"):
            wire.write(bytes(32 * 2**20))


def test_a_full_server_drops_the_silent_and_then_refuses(server, call, monkeypatch):
    monkeypatch.setattr(serving, "MOST_CONNECTIONS", 2)
    first, silent, second = call(), call(greeted=False), call()
    with pytest.raises(errors.ConnectionLost, match="closed"):
        silent.read(PATIENCE)
    while len(server.callers) > 2:
        time.sleep(0.001)
    assert isinstance(refusal(call(greeted=False)), errors.NodeBusy)
    assert echoes(first)
    assert echoes(second)


def test_large_frames_share_one_budget(call, monkeypatch):
    monkeypatch.setattr(serving, "MOST_HELD_BYTES", 2 * 2**20)
    wire = call()
    wire.send("SAY", {}, bytes(3 * 2**20))
    assert isinstance(refusal(wire), errors.NodeBusy)
    assert echoes(call(), bytes(2**20 + 9))


def test_closing_ends_every_connection(server, call):
    wire = call()
    assert [each.user for each in server.callers] == ["echo"]
    server.close()
    assert server.callers == []
    with pytest.raises(errors.ConnectionLost):
        wire.read(PATIENCE)

"""Passwords, pinned certificates, and the locations that an undo may follow."""

import pytest

from engine import (
    AccessDenied,
    CertificateChanged,
    ConnectionLost,
    InvalidAddress,
    NodeError,
    NothingToUndo,
    Verb,
    WrongLogin,
    connect,
)
from engine.model.actions import Peer
from engine.network.certificates import fingerprint
from engine.network.remote import passwords
from engine.network.remote.errors import PasswordNeeded
from engine.network.remote.location import Location
from engine.operations.transfer import delete, move
from engine.operations.undo import redo, undo
from tests.engine.operations.support import keys
from tests.engine.support import contents, texts
from tests.support.served import PASSWORD, MemoryKeyring


@pytest.mark.parametrize(
    ("url", "location", "is_encrypted"),
    [
        ("queuescope://clerk@localhost", "queuescope://clerk@localhost:61613", False),
        ("QUEUESCOPE://clerk@[::1]:5/?tls=1", "queuescope://clerk@[::1]:5?tls=1", True),
        ("queuescope://a%40b@Shop.example:5?tls=0", "queuescope://a%40b@shop.example:5", True),
    ],
)
def test_only_loopback_does_without_tls(url, location, is_encrypted):
    parsed = Location.parse(url)
    assert (str(parsed), parsed.is_encrypted) == (location, is_encrypted)


@pytest.mark.parametrize(
    "rest",
    [
        *("clerk:SECRET@localhost", "clerk:SE/CRET#SECRET@localhost", "clerk:SECRET", "localhost"),
        *("clerk@localhost?password=SECRET", "clerk@localhost?fingerprint=SECRET", "clerk@[SECRET"),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(rest):
    with pytest.raises(InvalidAddress) as caught:
        Location.parse(f"queuescope://{rest}")
    assert "SECRET" not in str(caught.value)


def test_the_password_comes_from_the_call_the_environment_or_the_keyring(
    served, keyring, monkeypatch
):
    with pytest.raises(PasswordNeeded):
        connect(served.url)
    passwords.remember(Location.parse(served.url), PASSWORD)
    connect(served.url).close()
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", "from the environment")
    with pytest.raises(WrongLogin):
        connect(served.url)
    with served.connect() as remote:
        assert (remote.location, PASSWORD in repr(remote)) == (served.url, False)
    assert served.passcodes == [PASSWORD, "from the environment", PASSWORD]


def test_a_keyring_that_writes_plain_text_is_not_used(monkeypatch):
    plain = type("PlaintextKeyring", (MemoryKeyring,), {})()
    assert not passwords.can_remember()
    monkeypatch.setattr("keyring.get_keyring", lambda: plain)
    with pytest.raises(NodeError, match="no system keyring"):
        passwords.remember(Location("clerk", "localhost"), PASSWORD)
    assert plain == {}


def test_a_login_that_has_become_wrong_is_tried_once(served, remote):
    served.stop()
    served.logins.set_password("admin", "another")
    served.start()
    for _ in range(4):
        with pytest.raises((WrongLogin, ConnectionLost)) as caught:
            remote.ping(60)
    assert (caught.type, len(served.passcodes)) == (WrongLogin, 2)


def test_a_changed_certificate_is_told_before_the_password_is_sent(served):
    with served.connect("?tls=1") as remote:
        assert [each.wire.encrypted for each in served.server.callers] == [True]
        assert remote.location == f"{served.url}?tls=1"
    served.stop()
    served.start("second")
    new = fingerprint(served.credentials.certificate)
    with pytest.raises(CertificateChanged, match=new):
        served.connect("?tls=1")
    assert served.passcodes == [PASSWORD]
    for options in (f"?fingerprint={new}", "?tls=1"):
        with served.connect(options) as remote:
            assert remote.location == f"{served.url}?tls=1"


def test_a_fingerprint_pins_in_advance(served):
    with pytest.raises(CertificateChanged):
        served.connect(f"?fingerprint={'0' * 64}")
    assert served.passcodes == []


@pytest.mark.parametrize("outward", [True, False])
def test_a_move_between_a_file_and_a_remote_node_is_undone_later(
    served, tmp_path, monkeypatch, outward
):
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
    with connect(tmp_path / "own.mq") as own, connect(served.url) as remote:
        queues = [own.create_queue("orders"), remote.open("orders")]
        source, target = queues if outward else queues[::-1]
        sent = source.send_many(["a", "b"])
        assert move(source, target).done == 2
    with connect(source.node.location) as near:
        assert (undo(near).done, [each.id for each in contents(near, "orders")]) == (2, sent)
        assert (redo(near).done, contents(near, "orders")) == (2, [])
    with connect(target.node.location) as far:
        assert texts(contents(far, "orders")) == ["a", "b"]


def test_an_undo_uses_the_connection_that_is_open(served, remote, tmp_path):
    with connect(tmp_path / "own.mq") as own:
        queue = own.create_queue("orders")
        queue.send("x")
        move(queue, remote.open("orders"))
        assert (undo(own).done, len(served.passcodes)) == (1, 1)


def record_move(queue, peer):
    queue.send("x")
    actions = queue.node.actions
    action = actions.begin(Verb.MOVE, queue, r"far\inbox", peer)
    actions.remove(action, queue, keys(queue))
    return action


@pytest.mark.parametrize("kind", ["file", "host"])
@pytest.mark.parametrize("undoer", ["owner", "client"])
def test_an_undo_goes_nowhere_on_someone_elses_word(
    served, remote, node, serve, tmp_path, monkeypatch, kind, undoer
):
    with connect(tmp_path / "far.mq") as far:
        elsewhere = serve(far)
        peer = Peer(far.location if kind == "file" else elsewhere.url, "another guid", 1)
        action = record_move(remote.open("orders"), peer)
        monkeypatch.setenv("QUEUESCOPE_HOME", str(tmp_path / "another home"))
        monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
        with pytest.raises(AccessDenied, match="first"):
            undo(node if undoer == "owner" else remote, action)
        assert elsewhere.passcodes == []


def test_a_forged_peer_turns_no_other_action_of_an_open_node(remote, tmp_path):
    with connect(tmp_path / "own.mq") as own:
        queue = own.create_queue("private")
        queue.send("deleted")
        delete(queue, None)
        peer = Peer(own.location, str(own.guid), own.actions.reversible()[0].id)
        with pytest.raises(NothingToUndo):
            undo(remote, record_move(remote.open("orders"), peer))
        assert queue.depth() == 0

import io
import sys

import pytest

from engine import connect
from engine.service import passwords
from engine.service.logins import Logins
from engine.service.users import Users
from engine.signing import TRUSTED, verify
from tests.engine.security.support import caller, certificate_file
from tests.support.served import PASSWORD


@pytest.fixture
def typed(monkeypatch):
    monkeypatch.setattr(passwords, "COST", 4)
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


def test_adding_a_user_makes_the_node_and_a_working_login(cli, typed, node_path, private_home):
    typed(" pässword \r\n".encode())
    added = cli.json("user", "add", "operator", "--password-stdin", "--admin", "--node", node_path)
    assert added == [{"name": "operator", "admin": True, "approved": True, "grants": {}}]
    with connect(node_path, create=False) as node, Logins(node, private_home) as logins:
        logins.admit(caller(), "operator", " pässword ").create_queue("orders")
        typed(b"new")
        cli("user", "password", "operator", "--password-stdin", "--node", node_path)
        assert logins.admit(caller(), "operator", "new").exists("orders")


def test_rights_are_granted_listed_and_revoked(cli, node, typed):
    typed(b"secret\n")
    cli("user", "add", "clerk", "--password-stdin")
    cli("user", "grant", "clerk", "orders.*", "receive", "send")
    cli("user", "grant", "clerk", "acks", "send")
    assert cli.text("user", "list").splitlines() == [
        "User   State     Rights",
        "clerk  Approved  send on acks; send, receive on orders.*",
    ]
    cli("user", "revoke", "clerk", "ORDERS.*", "send")
    assert cli.json("user", "revoke", "clerk", "acks")[0]["grants"] == {"ORDERS.*": ["receive"]}
    assert cli.json("user", "grant", "clerk", "--admin")[0]["admin"]
    assert not cli.json("user", "revoke", "clerk", "--admin")[0]["admin"]
    assert "no such right" in cli.error("user", "revoke", "clerk", "orders.eu")
    assert "Give a PATTERN and rights" in cli.error("user", "grant", "clerk", "orders")
    cli("user", "remove", "clerk")
    assert "has no user “clerk”" in cli.error("user", "remove", "clerk")


def test_a_password_must_be_given(cli, node, typed):
    typed(b"")
    assert "add --password-stdin" in cli.error("user", "add", "clerk")
    assert "A password has" in cli.error("user", "add", "clerk", "--password-stdin")


def test_approving_shows_the_rights(cli, node, typed, tmp_path):
    Users(node, tmp_path / "their home").add("clerk", "secret", admin=True)
    typed(b"")
    assert "Awaits approval" in cli.text("user", "list")
    assert "all, as an administrator" in cli.error("user", "approve", "clerk")
    assert cli.json("user", "approve", "clerk", "--yes")[0]["approved"]


def test_a_queue_takes_what_is_signed_with_a_trusted_certificate(cli, node, tmp_path):
    cli("create", "orders", "--require-signature", "--require-encryption")
    assert "not signed" in cli.error("send", "orders", "x")
    assert "untrusted" in cli.error("send", "orders", "x", "--sign")
    (tmp_path / "shown.pem").write_bytes(shown := cli("certificate", "show"))
    assert b"PRIVATE" not in shown
    (own,) = cli.json("certificate", "trust", tmp_path / "shown.pem")
    cli("certificate", "trust", billing := certificate_file(tmp_path, "billing"))
    assert "PRIVATE" not in repr(node.definitions(TRUSTED))
    cli("send", "orders", "x", "--sign", "-p", "qty:integer=3")
    cli("send", "orders", "y", "--certificate", billing)
    assert max(map(len, cli.text("peek", "orders", "--headers").splitlines())) < 100
    cli("certificate", "distrust", own["fingerprint"][:8])
    assert [each["subject"] for each in cli.json("certificate", "list")] == ["CN=billing"]
    verdicts = [verify(each, node.definitions(TRUSTED)) for each in node.open("orders").browse()]
    assert [each.status for each in verdicts] == ["untrusted", "verified"]
    assert "node" in cli.error("certificate", "trust", node.location)
    settings = cli.json("set", "orders", "--no-require-signature")[0]["settings"]
    assert (settings["require_signature"], settings["require_encryption"]) == (False, True)


def test_the_verbs_work_on_a_remote_node(cli, node, serve, typed, monkeypatch):
    served, strict = serve(node), node.create_queue("strict", require_signature=True)
    monkeypatch.setenv("QUEUESCOPE_NODE", served.url)
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
    typed(PASSWORD.encode())
    cli("user", "add", "clerk", "--password-stdin")
    cli("user", "grant", "clerk", "strict", "send")
    cli("certificate", "trust")
    monkeypatch.setenv("QUEUESCOPE_NODE", f"queuescope://clerk@127.0.0.1:{served.port}")
    cli("send", "strict", "pay 5", "--sign", "-p", "price:decimal=1.10")
    assert strict.peek().sender == "clerk"
    assert "NACK_BAD_SIGNATURE" in cli.error("send", "strict", "pay 6")
    assert "peek right on “strict”" in cli.error("peek", "strict")
    assert "Only an administrator" in cli.error("user", "list")

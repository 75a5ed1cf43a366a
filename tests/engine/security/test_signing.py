from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from msgspec.structs import replace

from engine import (
    Acknowledge,
    BadSignature,
    InvalidMessage,
    InvalidSetting,
    Message,
    MessageClass,
    connect,
)
from engine.operations import mending, transfer
from engine.operations.files.exporting import export_messages
from engine.operations.files.importing import import_messages
from engine.service import trust
from engine.signing import TRUSTED, Status, sign, verify
from engine.x509 import read_certificate
from tests.engine.security.support import certificate_file, texts

PROPERTIES = {
    "n": 1,
    "price": Decimal("1.10"),
    "at": datetime(2020, 1, 1, tzinfo=UTC),
    "more": {"b": [1.0, None, b"\0"], "a": UUID(int=1)},
}
ORDER = Message("pay 5", label="order", properties=PROPERTIES, time_to_live=60, reply_to="replies")
CHANGES = {
    "body": b"pay 6",
    "label": "",
    "priority": 5,
    "properties": PROPERTIES | {"n": True},
    "content_type": None,
    "correlation_id": "",
    "type": "x",
    "reply_to": r"shop\other",
    "time_to_live": None,
    "time_to_reach_queue": 1,
    "delay": 1,
    "app_specific": 1,
    "extension": b"1",
    "admin_queue": "x",
    "acknowledge": Acknowledge.ARRIVAL,
    "journal": True,
    "dead_letter": False,
    "trace": True,
    "signature": b"junk",
}


@pytest.fixture
def billing(node, tmp_path):
    file = certificate_file(tmp_path, "billing")
    trust.trust(node, read_certificate(file))
    return file


@pytest.fixture
def strict(node):
    return node.create_queue("strict", require_signature=True, transactional=True)


def status(node, message):
    return verify(message, node.definitions(TRUSTED)).status


@pytest.mark.parametrize(
    "make_key",
    [
        lambda: None,
        lambda: rsa.generate_private_key(65537, 2048),
        ed25519.Ed25519PrivateKey.generate,
    ],
)
def test_each_kind_of_key_signs(node, orders, tmp_path, make_key):
    file = certificate_file(tmp_path, "billing", make_key())
    orders.send(sign(ORDER, file))
    fingerprint = read_certificate(file).fingerprint
    assert verify(orders.peek(), ()) == (Status.UNTRUSTED, "CN=billing", fingerprint)
    assert verify(orders.peek(), {fingerprint}) == (Status.VERIFIED, "CN=billing", fingerprint)


def test_all_that_a_sender_sets_is_covered(node, billing):
    fields = Message.__struct_fields__
    assert {*CHANGES, "express", "exchange", "routing_key"} == set(fields[: fields.index("id")])
    signed = sign(ORDER, billing)
    for name, value in CHANGES.items():
        assert status(node, replace(signed, **{name: value})) is Status.BROKEN, name
    reordered = dict(reversed(PROPERTIES.items()))
    assert status(node, replace(signed, properties=reordered)) is Status.VERIFIED
    assert status(node, ORDER) is Status.UNSIGNED


def test_no_damage_to_a_signature_passes_or_raises(node, billing):
    signed = sign(ORDER, billing)
    for at, byte in enumerate(signed.signature):
        damaged = signed.signature[:at] + bytes([byte ^ 0x41]) + signed.signature[at + 1 :]
        assert status(node, replace(signed, signature=damaged)) is Status.BROKEN


def test_a_response_queue_on_a_named_node_cannot_be_redirected(node, billing):
    signed = sign(Message(reply_to=r"shop\replies"), billing)
    assert status(node, replace(signed, reply_to=r"other\replies")) is Status.BROKEN
    with pytest.raises(InvalidMessage, match="by path"):
        sign(Message(reply_to="Label:replies"), billing)


def test_an_expired_certificate_is_refused(node, strict, billing, clock):
    clock.advance(31 * 86400)
    with pytest.raises(BadSignature, match="“CN=billing”, whose certificate has expired"):
        strict.send(sign(ORDER, billing))


def test_unusable_files_say_why(billing, tmp_path, node_path, private_home):
    weak = certificate_file(tmp_path, "weak", rsa.generate_private_key(65537, 1024))
    (tmp_path / "public.pem").write_text(read_certificate(billing).pem)
    (tmp_path / "junk").write_bytes(b"junk")
    for files, words in [
        (["missing"], "Cannot read"),
        (["junk"], "not an X.509 certificate"),
        ([weak], "RSA of 2,048"),
        (["public.pem"], "no private key"),
        (["public.pem", weak], "belongs to another certificate"),
    ]:
        with pytest.raises(InvalidSetting, match=words):
            sign(ORDER, *(tmp_path / each for each in files))
    assert sign(ORDER, tmp_path / "public.pem", billing).signature


def test_every_way_in_demands_the_signature(node, orders, strict, billing, tmp_path):
    topic = node.create_topic("prices", require_signature=True)
    audit, front = topic.subscribe("audit"), node.create_queue("front", target="strict")
    orders.send("plain")
    export_messages(orders, tmp_path / "plain.jsonl")
    untrusted = sign(ORDER, certificate_file(tmp_path, "stranger"))
    for way in (
        *(lambda: strict.send("x"), lambda: strict.send(untrusted), lambda: front.send("x")),
        *(lambda: topic.send("x"), lambda: strict.send("x", transaction=node.transaction())),
        *(lambda: transfer.move(orders, strict), lambda: transfer.move(orders, audit)),
        *(lambda: transfer.copy(orders, strict), lambda: transfer.copy(orders, audit)),
        lambda: transfer.edit(orders, orders.peek().key, Message("x"), strict),
        lambda: import_messages(strict, tmp_path / "plain.jsonl"),
    ):
        with pytest.raises(BadSignature, match="NACK_BAD_SIGNATURE"):
            way()
    with connect(tmp_path / "far.mq") as far:
        (inbox := far.create_queue("inbox")).send("x")
        with pytest.raises(BadSignature):
            transfer.move(inbox, strict)
    assert (texts(orders), texts(strict), texts(audit)) == (["plain"], [], [])


def test_a_signature_survives_moves_files_and_transactional_queues(
    node, orders, strict, billing, tmp_path
):
    orders.send(sign(replace(ORDER, express=True), billing))
    export_messages(orders, tmp_path / "signed.jsonl")
    transfer.copy(orders, strict), transfer.move(orders, strict)
    import_messages(strict, tmp_path / "signed.jsonl")
    assert [status(node, each) for each in strict.browse()] == [Status.VERIFIED] * 3


def test_a_signature_survives_a_channel_and_others_are_nacked(node, strict, billing, tmp_path):
    with connect(tmp_path / "branch.mq") as branch:
        branch.define("node", "shop", "{}")
        branch.create_queue("Replies"), branch.create_topic("acks")
        signed = sign(replace(ORDER, admin_queue="acks"), billing)
        branch.open(r"shop\strict").send_many([signed, "plain"])
        node.channels.accept("b", branch.channels.take("s", "shop", ["shop"]), lambda _: True)
    arrived = strict.receive()
    assert (arrived.reply_to, arrived.admin_queue) == (r"branch\Replies", r"branch\topic$\acks")
    assert status(node, arrived) is Status.VERIFIED
    assert node.open("system$;deadletter").peek().message_class is MessageClass.NACK_BAD_SIGNATURE


def test_an_edit_drops_the_signature(orders, billing):
    orders.send(sign(ORDER, billing))
    mending.mend(orders, None, mending.Mend("5", "6"))
    assert (orders.peek().text, orders.peek().signature) == ("pay 6", b"")

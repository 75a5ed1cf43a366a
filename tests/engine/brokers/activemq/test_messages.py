import time
from datetime import UTC, datetime
from decimal import Decimal
from uuid import uuid4

import pytest
from msgspec.structs import replace

from engine import Message
from engine.brokers.activemq import head
from engine.model.classes import Acknowledge
from engine.model.errors import InvalidMessage
from engine.operations import transfer
from engine.protocols.openwire import commands as wire
from tests.engine.brokers.activemq.support import fill, look, messages, raw_messages

JAVA_VALUES = {
    "Boolean": ("true", True),
    "Byte": ("-1", -1),
    "Short": ("2", 2),
    "Integer": ("3", 3),
    "Long": ("9007199254740993", 9007199254740993),
    "Float": ("1.5", 1.5),
    "Double": ("1.0E20", 1e20),
    "String": ("4", "4"),
    "null": ("null", None),
}


def typed(properties):
    return {name: (type(value), value) for name, value in properties.items()}


def test_every_header_and_type_reads_back(driver, source):
    now = datetime.now(UTC)
    properties = {"qty": 3, "f": 1.0, "s": "1", "on": True, "no": None, "raw": b"\0\xff"}
    properties |= {"d": Decimal("1.10"), "at": now, "id": uuid4(), "l": [1, "a"], "m": {"t": now}}
    properties |= {"odd é": " a:b\\c\r\n😀 ", "JMSXGroupID": "g", "JMSXGroupSeq": 7, "empty": ""}
    sent = Message(
        *("é😀", "label 😀", 7, properties, "application/json", "c:1\n😀", "order", "replies"),
        time_to_live=600.0,
        app_specific=9,
        extension=b"\0",
        journal=True,
        acknowledge=Acknowledge.ALL,
        admin_queue="acks",
        sender="me",
        source="here",
        id="node\\1",
        sent_at=float(int(time.time())),
    )
    driver.publish(source, [driver.raw_message(sent)])
    (read,) = messages(driver, source)
    assert replace(read, size=0, arrived_at=0) == sent
    assert typed(read.properties) == typed(properties)


def test_bodies_keep_their_bytes_and_kind(driver, source, java):
    latin = Message("é", content_type="text/plain; charset=latin-1")
    sent = [*map(Message, ("é😀\r\n", "", b"text", b"", "a\0b", None)), latin]
    sent += [Message(bytes(range(256))), Message({"a": 1}), Message(b"\xff", content_type="text/x")]
    driver.publish(source, list(map(driver.raw_message, sent)))
    read = [(each.body, each.content_type) for each in messages(driver, source)]
    assert read == [(each.body, each.content_type) for each in sent]
    kinds = ["text", "text", "bytes", "bytes", "text", "", "bytes", "bytes", "map", "bytes"]
    assert java.seen(source, "kind") == kinds
    assert java.seen(source, "body")[:3] == ["é😀\r\n", "", "text"]


def test_only_an_express_message_is_not_persistent(driver, source, java):
    driver.publish(source, raw_messages(driver, "a") + raw_messages(driver, "b", express=True))
    assert java.seen(source, "persistent") == [True, False]


def test_a_stomp_client_and_the_driver_read_each_other(driver, source, target, client):
    client.send(source, "😀", {"n": "3", "type": "t", "reply-to": "/topic/r", "JMSXGroupID": "g"})
    client.send(source, "😀", {"queuescope-types": "[", "queuescope-app-specific": "-1"})
    client.send(source, b"\0", {"content-length": "1", "JMSXGroupID": "g", "priority": "9"})
    emoji, odd, raw = messages(driver, source)
    assert (emoji.text, emoji.type, emoji.reply_to, emoji.express) == ("😀", "t", "/topic/r", True)
    assert emoji.properties == {"n": "3", "JMSXGroupID": "g"}
    assert messages(driver, source)[0] == emoji
    assert odd.properties == {"queuescope-types": "[", "queuescope-app-specific": "-1"}
    assert (raw.body, raw.priority, raw.properties) == (b"\0", 9, {"JMSXGroupID": "g"})
    driver.publish(
        target,
        look(driver, source)[1:2] + raw_messages(driver, "a", express=True, properties={"qty": 3}),
    )
    copied, own = client.hold(target, 2)
    assert (copied.body.decode(), own.body, own.headers["qty"]) == ("😀", b"a", "3")


@pytest.mark.parametrize(
    "headers",
    [
        *({"properties": {name: "1"}} for name in ("queuescope_id", "queuescope-label")),
        *({"properties": {name: "x"}} for name in ("AMQ_SCHEDULED_DELAY", "JMSXGroupSeq")),
        {"correlation_id": "x" * 2**16},
        {"reply_to": "a,b"},
        {"delay": 60},
    ],
)
def test_what_activemq_cannot_carry_is_refused(driver, headers):
    with pytest.raises(InvalidMessage):
        raw_messages(driver, "a", **headers)


def test_any_name_and_text_goes_through_as_a_property(driver, source):
    properties = dict.fromkeys(("destination", "priority", "a:b", "a\n", "😀"), "\0")
    fill(driver, source, "a", properties=(properties := properties | {"long": "é" * 70_000}))
    assert messages(driver, source)[0].properties == properties


def test_what_java_sent_is_read_truly(driver, source, java):
    java.send(source, **{kind: (kind, text) for kind, (text, _) in JAVA_VALUES.items()})
    java.send(source, "é😀\0", JMSXGroupID=("String", "g"), JMSXGroupSeq=("Integer", "2"))
    java.send(source, type=("String", "mine"), priority=("String", "high"))
    before, first = java.browse(source), look(driver, source)
    assert look(driver, source) == first
    assert java.browse(source) == before
    numbers, grouped, named = map(driver.message, first)
    unusual = {"Byte": "byte", "Short": "short", "Float": "float"}
    assert numbers.properties.pop("jms_types") == {"properties": unusual}
    assert typed(numbers.properties) == typed({k: v for k, (_, v) in JAVA_VALUES.items()})
    assert (grouped.text, grouped.properties) == ("é😀\0", {"JMSXGroupID": "g", "JMSXGroupSeq": 2})
    assert (named.type, named.priority) == (None, 4)
    assert named.properties == {"type": "mine", "priority": "high"}
    with driver.hold(True) as hold:
        assert [raw for _, raw in hold.take(source, 1000, 0)] == first


def test_no_message_makes_its_queue_unreadable(driver, broker, source, target, orders):
    odd = [
        wire.TextMessage(content=b"\0\0\0\1\xff"),
        wire.TextMessage(content=b"\0\0\0\3\xed\xa0\x80"),
        wire.TextMessage(content=b"not zlib", is_compressed=True),
        wire.MapMessage(content=b"\x7f\xff\xff\xff"),
        wire.StreamMessage(content=b"\x0c\0\0\0\1" * 200),
        wire.BlobMessage(url="file:///nowhere", mime_type="image/png"),
        wire.Message(data=wire.ConsumerInfo(selector="an advisory")),
        wire.BytesMessage(content=b"a", properties=b"\0\0\0\1\0\0\0"),
        wire.BytesMessage(content=b"a", properties=b"\0\0\0\1\0\1a\x09\0\3\xed\xa0\x80"),
    ]
    for number, each in enumerate(odd):
        each.id, each.is_persistent = wire.MessageId(f"ID:{number}"), True
    driver.publish(source, list(map(head.pack, odd)))
    assert transfer.move(broker.open(source), orders).done == len(odd)
    assert transfer.move(orders, broker.open(target)).done == len(odd)
    back = [replace(head.unpack(raw), id=None) for raw in look(driver, target)]
    assert back == [replace(each, id=None) for each in odd]
    driver.publish(source, [head.pack(wire.Message(type="half \ud800", timestamp=2**62))])
    assert [(x.type, x.sent_at) for x in broker.open(source).browse()] == [("half ?", 0)]

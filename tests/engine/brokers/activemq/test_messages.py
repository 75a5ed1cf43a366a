import time
from datetime import UTC, datetime
from decimal import Decimal
from uuid import uuid4

import pytest
from msgspec.structs import replace

from engine import Message
from engine.model.classes import Acknowledge
from engine.model.errors import InvalidMessage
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
    for _ in range(2):
        read = [(each.body, each.content_type, each.lacks) for each in messages(driver, source)]
        assert read == [(each.body, each.content_type, "") for each in sent]
    assert java.seen(source, "kind") == ["text"] * 2 + ["bytes"] * 8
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
        *({"properties": {name: "1"}} for name in ("destination", "priority", "receipt", "a:b")),
        *({"properties": {name: "1"}} for name in ("transformation", "JMSPriority", "a\n", "😀")),
        *({"properties": {name: "x"}} for name in ("AMQ_SCHEDULED_DELAY", "JMSXGroupSeq")),
        {"properties": {"a": "\0"}},
        {"properties": {"a": ":" * 6000}},
        {"properties": dict.fromkeys(map(str, range(1000)), "")},
        {"label": "\0"},
        {"reply_to": "a,b"},
        {"delay": 60},
    ],
)
def test_what_stomp_cannot_carry_is_refused(driver, headers):
    with pytest.raises(InvalidMessage):
        raw_messages(driver, "a", **headers)


def test_the_longest_property_goes_through(driver, source):
    fill(driver, source, "a", properties={"a": "x" * (10 * 1024 - 2)})
    assert len(messages(driver, source)[0].properties["a"]) == 10 * 1024 - 2


@pytest.mark.parametrize("ahead", [0, 600])
def test_what_java_sent_is_read_truly_at_any_depth(driver, source, java, ahead):
    fill(driver, source, range(ahead))
    java.send(source, **{kind: (kind, text) for kind, (text, _) in JAVA_VALUES.items()})
    java.send(source, "é😀", JMSXGroupID=("String", "g"), JMSXGroupSeq=("Integer", "2"))
    java.send(source, type=("String", "mine"), priority=("String", "high"))
    java.send(source, "a\0b")
    java.send(source, "")
    java.send(source, "", "bytes")
    java.send(source, list=("ArrayList", "a"))
    for kind in ("map", "object", "stream"):
        java.send(source, kind=kind)
    before, first = java.browse(source), look(driver, source)
    assert look(driver, source) == first
    assert java.browse(source) == before
    numbers, grouped, named, nul, empty, raw, *partial = map(driver.message, first[ahead:])
    assert typed(numbers.properties) == typed({k: v for k, (_, v) in JAVA_VALUES.items()})
    assert (grouped.text, grouped.properties) == ("é😀", {"JMSXGroupID": "g", "JMSXGroupSeq": 2})
    assert (named.type, named.priority) == (None, 4)
    assert named.properties == {"type": "mine", "priority": "high"}
    assert (nul.value, empty.value, raw.value) == ("a\0b", "", b"")
    assert [bool(each.lacks) for each in first[ahead:]] == [False] * 6 + [True] * 4
    assert "list" in partial[0].lacks
    for raw in first[-4:]:
        with pytest.raises(InvalidMessage, match="without"):
            driver.publish(source, [raw])
    with driver.hold(True) as hold:
        taken = [raw for _, raw in hold.take(source, 1000, 0)]
    assert taken == first


def test_publishing_again_keeps_the_types_that_jolokia_can_send(driver, source, target, java):
    exact = {"n": ["Long", "3"], "d": ["Double", "1.0"], "on": ["Boolean", "true"]}
    exact |= {"s": ["String", "3"], "type": ["String", "t"], "no": ["null", "null"]}
    java.send(source, "first 😀", JMSXGroupID=("String", "g"))
    java.send(source, "typed 😀", **exact)
    java.send(source, "narrow", n=("Integer", "3"))
    read = look(driver, source)
    assert ["“n”" in driver.why_altered(each) for each in read] == [False, False, True]
    driver.publish(target, read)
    first, again, narrow = java.browse(target)
    assert (first["body"], first["group"], again["body"]) == ("first 😀", "g", "typed 😀")
    assert again["persistent"]
    assert exact.items() <= again["properties"].items()
    assert narrow["properties"]["n"] == ["String", "3"]
    assert java.browse(target, "n > 2 AND on") == [again]
    for old, new in zip(map(driver.message, read), messages(driver, target), strict=True):
        assert (new.id, new.body, typed(new.properties)) == (
            old.id,
            old.body,
            typed(old.properties),
        )

from datetime import datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from engine import BodyKind, InvalidMessage, Message, MessageClass, MessageTooLarge, PingReport

TYPED = {
    "int": 1,
    "float": 1.0,
    "text": "1",
    "bool": True,
    "none": None,
    "empty": "",
    "bytes": b"\0\xff",
    "edges": [-(2**63), 2**63 - 1, float("inf"), -0.0],
    "decimal": Decimal("1.10"),
    "uuid": UUID(int=7),
    "time": datetime(2020, 1, 1, 0, 0, 0, 100, timezone(timedelta(hours=5, minutes=30))),
    "map": {"list": [Decimal(1), {"deep": UUID(int=1)}]},
}


def test_every_header_comes_back_as_sent(node, orders):
    headers = {
        "label": "é" * 249,
        "priority": 9,
        "content_type": "image/png",
        "type": "order",
        "correlation_id": "c\0",
        "reply_to": "replies",
        "express": True,
        "trace": True,
        "time_to_live": 5,
        "time_to_reach_queue": 2,
        "app_specific": 2**32 - 1,
        "extension": b"\1",
        "admin_queue": "orders",
        "journal": True,
        "dead_letter": False,
    }
    orders.send(b"x", **headers)
    message = orders.receive()
    assert {name: getattr(message, name) for name in headers} == headers


def test_the_node_stamps_a_message(node, orders, clock):
    id = orders.send("four")
    message = orders.receive()
    assert (message.id, message.size, message.source) == (id, 4, "shop")
    assert id.startswith(f"{node.guid}\\")
    assert message.sender
    assert message.sent_at == message.arrived_at == clock.now
    assert (message.delivery_count, message.redelivered) == (1, False)


@pytest.mark.parametrize(
    "forged",
    [
        *({"id": "x"}, {"size": 9}, {"sender": "x"}, {"delivery_count": 5}, {"destination": "x"}),
        *({"reason": "x"}, {"message_class": MessageClass.ACK_RECEIVE}, {"arrived_at": 1.0}),
    ],
    ids=str,
)
def test_a_sender_cannot_set_what_the_node_sets(orders, forged):
    orders.send("x", **forged)
    ((name, value),) = forged.items()
    assert getattr(orders.peek(), name) != value


def test_properties_keep_their_types_through_a_resend_and_the_dead_letters(node, orders, clock):
    orders.send("x", properties=TYPED, time_to_live=1)
    orders.send(orders.receive())
    assert repr(orders.peek().properties) == repr(TYPED)
    clock.advance(2)
    assert repr(node.open("orders;deadletter").peek().properties) == repr(TYPED)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("é\r\n\u00a0", BodyKind.TEXT),
        ("", BodyKind.TEXT),
        (bytes(range(256)), BodyKind.BYTES),
        (b"", BodyKind.BYTES),
        (TYPED, BodyKind.MAP),
        (list(TYPED.values()), BodyKind.STREAM),
        (None, BodyKind.NONE),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_body_keeps_its_kind_and_value(orders, body, kind):
    orders.send(body)
    message = orders.receive()
    assert (message.kind, repr(message.value)) == (kind, repr(body))


def test_an_object_stays_opaque(orders):
    orders.send(b"\xac\xed", content_type="application/x-java-serialized-object")
    assert (orders.peek().kind, orders.peek().value) == (BodyKind.OBJECT, b"\xac\xed")


def test_text_follows_the_charset_of_the_content_type(orders):
    orders.send("é", content_type="text/plain; charset=latin-1")
    assert (orders.peek().body, orders.peek().text) == (b"\xe9", "é")
    with pytest.raises(InvalidMessage, match="not utf-8"):
        _ = Message(b"\xff").text


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"priority": 10}, "Priority"),
        ({"priority": "4"}, "Priority"),
        ({"label": "x" * 250}, "249"),
        ({"label": "\ud800"}, "Unicode"),
        ({"time_to_live": 0}, "Time to live"),
        ({"delay": float("nan")}, "Delay"),
        ({"app_specific": -1}, "App specific"),
        ({"extension": "text"}, "Extension"),
        ({"correlation_id": object()}, "cannot be sent"),
        ({"colour": "red"}, "colour"),
        ({"acknowledge": 1}, "administration queue"),
        ({"properties": [1]}, "dict"),
        ({"properties": {"": 1}}, "name"),
        ({"properties": {"n": 2**63}}, "64 bits"),
        ({"properties": {"n": {1}}}, "set"),
        ({"properties": {"n": {1: 2}}}, "key"),
        ({"properties": {"n": datetime(2020, 1, 1)}}, "time zone"),
        ({"properties": {str(n): n for n in range(1001)}}, "1,000"),
        ({"properties": {"n": "x" * 2**18}}, "256 KiB"),
        ({"extension": bytes(2**19)}, "512 KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_header_is_refused_with_its_cause(orders, headers, cause):
    with pytest.raises(InvalidMessage, match=cause):
        orders.send("x", **headers)
    assert orders.depth() == 0


def test_a_body_that_cannot_be_encoded_is_refused(orders):
    endless = []
    endless.append(endless)
    for body in (7, "\ud800", endless, {"n": object()}):
        with pytest.raises(InvalidMessage):
            orders.send(body)


def test_the_largest_body_goes_through_and_one_more_byte_does_not(orders):
    body = bytes(100 * 2**20 - 3) + b"END"
    with pytest.raises(MessageTooLarge, match="100 MiB"):
        orders.send(body + b"!")
    orders.send(body, express=True)
    assert [message.body == body for message in orders.receive_many(2)] == [True]


def test_headers_read_without_the_body_cannot_pass_for_the_message(orders):
    orders.send("long body")
    message = orders.peek(max_body=3)
    assert (message.headers_only, message.body, message.size) == (True, b"", 9)
    with pytest.raises(InvalidMessage, match="without its body"):
        orders.send(message)
    with pytest.raises(InvalidMessage, match="without its body"):
        _ = message.text


def test_a_ping_report_counts_losses_apart_from_times():
    report = PingReport().plus(1.0).plus(None).plus(3.0).plus(None)
    assert (report.minimum, report.mean, report.maximum, report.loss) == (1, 2, 3, 0.5)
    assert (PingReport().mean, PingReport().loss) == (None, 0)

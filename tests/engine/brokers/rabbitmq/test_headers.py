import gzip
import math
import struct
import time
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID, uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict, replace

from engine import Message, bodies
from engine.brokers.driver import RawMessage
from engine.brokers.rabbitmq import mapping
from engine.model import envelope, errors, extension
from engine.model.classes import Acknowledge
from engine.operations import dead_letters, transfer, undo
from tests.engine.operations.support import groups_of
from tests.support.rabbit_witness import QUORUM, Raw, until

TYPED = {
    "int": -(2**63),
    "float": 0.1,
    "text": "é",
    "true": True,
    "none": None,
    "bytes": b"\xff",
    "uuid": uuid4(),
    "price": Decimal("1.10"),
    "debt": Decimal("-0.5"),
    "inf": math.inf,
    "huge": Decimal("1E+40"),
    "second": datetime(2020, 1, 1, tzinfo=UTC),
    "instant": datetime(1960, 1, 1, 0, 0, 0, 123456, timezone(timedelta(hours=5, minutes=30))),
    "nested": {"list": [1, "1", uuid4(), {"deep": Decimal("NaN")}], "empty": {}},
}


def short(text):
    return bytes([len(text)]) + text


def long(data):
    return struct.pack(">I", len(data)) + data


def table(*entries):
    return long(b"".join(short(name) + value for name, value in entries))


ODD_TABLE = table(
    *(
        (b"int8", b"b\xff"),
        (b"uint8", b"B\xff"),
        (b"int16", b"s\xff\xfe"),
        (b"int32", b"I\0\0\0\7"),
    ),
    *((b"float32", b"f" + struct.pack(">f", 0.1)), (b"latin", b"S" + long(b"caf\xe9"))),
    *((b"millis", b"T" + struct.pack(">Q", 1_700_000_000_000)), (b"pi", b"D\2\0\0\1\x3a")),
    *((b"void", b"V"), (b"", b"t\1"), (b"\xff", b"t\2"), (b"twice", b"b\1"), (b"twice", b"b\2")),
    *((b"map", b"F" + table((b"n", b"u\0\1"))), (b"queuescope-label", b"b\1")),
)
HEADS = {
    "bare": b"\0\0",
    "empty table": b"\x20\0" + table(),
    "odd types": b"\x20\0" + ODD_TABLE,
    "odd types with an id": b"\x20\x80" + ODD_TABLE + short(b"m1"),
    "priority 200, app id, encoding": b"\x48\x08" + short(b"gzip") + b"\xc8" + short(b"shop"),
    "id that is not text": b"\x04\x80" + short(b"\xff" * 255) + short(b"\xfe"),
    "lifetime but no time": b"\x01\x80" + short(b"600000") + short(b"m2"),
    "time in milliseconds": b"\0\x40" + struct.pack(">Q", 1_700_000_000_123),
}


@pytest.mark.parametrize("arguments", [{}, QUORUM], ids=str)
def test_a_local_message_comes_back_from_rabbitmq_as_it_was(witness, rabbit, orders, arguments):
    queue = rabbit.open(witness.queue(0, arguments))
    orders.send(
        Message(
            *[bytes(range(256))],
            label="Order",
            priority=7,
            properties=TYPED,
            content_type="a/b",
            correlation_id="c",
            type="t",
            reply_to="orders",
            app_specific=9,
            extension=b"\0own",
            time_to_live=600.0005,
            time_to_reach_queue=900.0,
            admin_queue="orders",
            acknowledge=Acknowledge.NOT_ARRIVED,
            express=True,
            dead_letter=False,
        )
    )
    before = orders.peek()
    transfer.move(orders, queue)
    queue.load()
    transfer.move(queue, orders)
    after = orders.peek()
    assert repr(sorted(after.properties.items())) == repr(sorted(TYPED.items()))
    same = {"key": 0, "arrived_at": 0.0, "delivery_count": 0, "properties": {}}
    assert asdict(after) | same == asdict(before) | same


def test_other_clients_see_native_properties(witness, rabbit):
    queue = rabbit.open(witness.queue())
    properties = TYPED | {"amqp_app_id": "shop"}
    named = {"correlation_id": "c", "type": "t", "reply_to": "r", "priority": 7}
    id = queue.send(Message("é", label="L", time_to_live=60, properties=properties, **named))
    [(_, seen, body)] = witness.drain(queue.address)
    assert {name: getattr(seen, name) for name in named} == named
    assert (body, seen.content_type) == ("é".encode(), "text/plain; charset=utf-8")
    assert (seen.message_id, seen.delivery_mode, seen.expiration) == (id, 2, "60000")
    assert (seen.app_id, seen.headers["queuescope-label"]) == ("shop", "L")
    for name in ("int", "float", "text", "true", "none", "bytes", "price", "second"):
        assert seen.headers[name] == TYPED[name]
    assert seen.headers["uuid"] == str(TYPED["uuid"])
    assert seen.headers["instant"] == "1960-01-01T00:00:00.123456+05:30"
    assert "queuescope-journal" not in seen.headers


@pytest.mark.parametrize("head", HEADS.values(), ids=HEADS)
def test_the_bytes_survive_a_stay_in_a_local_queue(witness, rabbit, orders, raw_heads, head):
    source, target = rabbit.open(witness.queue()), rabbit.open(witness.queue())
    witness.send(source.address, b"\0\xff", b"\0\xff", properties=Raw(head))
    untouched = witness.channel.basic_get(source.address, auto_ack=True)[1]  # 4.0 sorts its table
    assert transfer.move(source, orders).done == transfer.move(orders, target).done == 1
    transfer.move(target, source)
    [(_, properties, body)] = witness.drain(source.address)
    assert (properties.raw, body) == (untouched.raw, b"\0\xff")


def test_an_old_timestamp_does_not_end_a_life_that_rabbitmq_counts_from_arrival(
    witness, rabbit, orders
):
    source = rabbit.open(witness.queue())
    stamps = {"timestamp": 1_500_000_000, "expiration": "60000", "message_id": "old"}
    witness.send(source.address, b"x", priority=4, delivery_mode=2, **stamps)
    assert transfer.move(source, orders).done == 1
    assert orders.peek().expires_at == pytest.approx(time.time() + 60, abs=30)
    assert transfer.move(orders, source).done == 1
    [(_, properties, _)] = witness.drain(source.address)
    assert {name: getattr(properties, name) for name in stamps} == stamps


def test_odd_types_are_shown_by_their_values():
    message = mapping.message_of(RawMessage(HEADS["odd types"], b""))
    assert message.properties == {
        "int8": -1,
        "uint8": 255,
        "int16": -2,
        "int32": 7,
        "float32": pytest.approx(0.1),
        "latin": b"caf\xe9",
        "millis": 1_700_000_000_000,
        "pi": Decimal("3.14"),
        "void": None,
        "\\xff": True,
        "twice": 2,
        "map": {"n": 1},
    }
    assert (
        mapping.message_of(RawMessage(HEADS["time in milliseconds"], b"")).sent_at == 1700000000.123
    )


def test_an_edit_rewrites_only_what_it_changed(witness, rabbit, raw_heads):
    queue = rabbit.open(witness.queue())
    kept, old, new = (b"little", b"b\1"), (b"n", b"s\0\1"), (b"n", b"s\0\2")
    witness.send(
        queue.address, b"", properties=Raw(b"\x28\0" + table(kept, old, (b"x", b"V")) + b"\xc8")
    )
    message = queue.peek()
    transfer.edit(queue, message.key, replace(message, properties={"little": 1, "n": 2}, type="t"))
    [(_, properties, _)] = witness.drain(queue.address)
    assert properties.raw == b"\x28\x20" + table(kept, new) + b"\xc8" + short(b"t")


def test_a_message_that_is_sent_again_gets_its_new_id(witness, rabbit):
    queue = rabbit.open(witness.queue())
    witness.send(queue.address, b"", message_id="old", headers={"n": 1})
    id = queue.send(queue.receive())
    assert witness.drain(queue.address)[0][1].message_id == id != "old"


def test_a_new_id_is_a_plain_uuid(witness, rabbit):
    queue = rabbit.open(witness.queue())
    sent = queue.send("a")
    edited = transfer.edit(queue, queue.peek().key, Message("b"))
    assert UUID(sent) != UUID(edited) == UUID(witness.drain(queue.address)[0][1].message_id)


@pytest.mark.parametrize("id", ["order-17", None])
def test_an_edit_keeps_the_id_and_the_time_that_an_application_gave(witness, rabbit, id):
    queue = rabbit.open(witness.queue())
    witness.send(queue.address, b"old", message_id=id, timestamp=1_500_000_000)
    message = queue.peek()
    assert transfer.edit(queue, message.key, replace(message, body=b"new")) == (id or "")
    [(_, seen, body)] = witness.drain(queue.address)
    assert (body, seen.message_id, seen.timestamp, seen.headers) == (
        b"new",
        id,
        1_500_000_000,
        None,
    )


def test_an_edit_that_leaves_the_headers_unsorted_is_undone(witness, rabbit):
    queue = rabbit.open(witness.queue())
    witness.send(queue.address, b"0", headers={"z": 1})
    message = queue.peek()
    transfer.edit(queue, message.key, replace(message, body=b"1", properties={"z": 1, "a": 2}))
    assert undo.undo(rabbit).done == 1
    assert witness.numbers(queue.address) == [0]


NAMES = st.sampled_from(
    [
        *(b"", b"a", b"\xff" * 255, b"CC", b"x-death", b"queue", b"reason", b"amqp_app_id"),
        *(b"queuescope-" + name for name in (b"types", b"route", b"sent-at", b"class", b"cc")),
        *(b"queuescope-" + name for name in (b"extension", b"acknowledge", b"delay", b"user-id")),
    ]
)
TEXTS = st.binary(max_size=6) | st.sampled_from([b'{"a":"UUID"}', b'"float"', extension.AMQP])
VALUES = st.recursive(
    st.one_of(
        *(
            st.binary(min_size=size, max_size=size).map(letter.encode().__add__)
            for letter, size in zip("tbsIlfdDTV", [1, 1, 2, 4, 8, 4, 8, 5, 8, 0], strict=True)
        ),
        *(TEXTS.map(long).map(letter.__add__) for letter in (b"S", b"x")),
    ),
    lambda values: (
        st.lists(values).map(lambda items: b"A" + long(b"".join(items)))
        | st.lists(st.tuples(NAMES, values)).map(lambda entries: b"F" + table(*entries))
    ),
    max_leaves=5,
)


@settings(max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(NAMES, VALUES), max_size=4), st.binary(max_size=2))
def test_any_table_can_be_stored_and_comes_back(entries, id):
    head = b"\x20\x80" + table(*entries) + short(id)
    stored = envelope.readmit(mapping.message_of(RawMessage(head, b"")), 1.0).whole()
    assert mapping.raw_message_of(stored).head == head


@pytest.mark.parametrize(
    "entries",
    [
        [(b"%d" % number, b"V") for number in range(3000)],
        [(b"times", b"A" + long((b"T" + bytes(8)) * 14_000))],
        [
            (
                b"deep",
                b"".join(b"A" + struct.pack(">I", 5 * n + 1) for n in range(2000)[::-1]) + b"V",
            )
        ],
        [(b"cut", b"S\0\0\0\x09a")],
    ],
    ids=["many", "swelling", "deep", "malformed"],
)
def test_a_table_past_the_local_limits_can_still_be_stored(orders, entries):
    orders.send(message := mapping.message_of(RawMessage(b"\x20\0" + table(*entries), b"")))
    assert orders.peek().extension == message.extension != b""


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        ({"delay": 60}, "cannot delay"),
        ({"correlation_id": "é" * 128}, "256 bytes"),
        ({"properties": {"n" * 256: 1}}, "256 bytes"),
        ({"properties": {"queuescope-label": 1}}, "no property can be named"),
        ({"extension": extension.AMQP + b"\xff"}, "damaged"),
    ],
)
def test_what_amqp_cannot_carry_is_refused(witness, rabbit, headers, words):
    queue = rabbit.open(witness.queue())
    with pytest.raises(errors.InvalidMessage, match=words):
        queue.send(Message(**headers))
    assert witness.depth(queue.address) == 0


def test_a_lifetime_of_a_century_is_accepted(witness, rabbit):
    queue = rabbit.open(witness.queue())
    queue.send(Message(time_to_live=99 * 365 * 86400))
    assert queue.peek().time_to_live == 99 * 365 * 86400


def test_a_compressed_body_is_kept_and_can_be_read(witness, rabbit):
    queue, body = rabbit.open(witness.queue()), gzip.compress(b'{"a": 1}')
    witness.send(queue.address, body, content_type="application/json", content_encoding="gzip")
    message = queue.peek()
    assert (message.body, message.properties) == (body, {"amqp_content_encoding": "gzip"})
    assert bodies.unwrap(message.body, message.content_type).inside.data == b'{"a": 1}'


def dying_into(queue):
    return {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}


def test_a_replay_goes_only_to_the_queue_of_the_death(witness, rabbit):
    dead = rabbit.open(witness.queue())
    work, bystander = witness.queue(0, dying_into(dead.address)), witness.queue()
    witness.channel.exchange_declare(work, "fanout")
    for queue in (work, bystander):
        witness.channel.queue_bind(queue, work)
    witness.channel.basic_publish(work, "", b"0")
    witness.kill_first(work)
    until(dead.depth)
    [group] = groups_of(dead)
    assert group.values == ("rejected", work)
    assert dead_letters.replay(dead).done == 1
    assert rabbit.open(work).peek().properties == {}
    assert witness.depth(bystander) == 1
    undo.undo(rabbit)
    assert dead.peek().destination == work


def test_the_time_of_death_is_the_broker_s_or_unknown(witness, rabbit):
    dead = rabbit.open(witness.queue())
    work, before = witness.queue(0, dying_into(dead.address)), int(time.time())
    witness.send(work, b"0", timestamp=1_500_000_000)
    witness.kill_first(work)
    until(dead.depth)
    [group] = groups_of(dead)
    assert before <= group.last == dead.peek().arrived_at <= time.time()
    repeated = {"queue": "other", "reason": "rejected", "count": 2, "time": datetime(2020, 1, 1)}
    witness.send(dead.address, b"1", headers={"x-death": [repeated]})
    assert [each.last for each in groups_of(dead)] == [group.last, None]


def test_a_replayed_message_has_its_time_to_live_again(witness, rabbit):
    dead = rabbit.open(witness.queue())
    work = rabbit.open(witness.queue(0, dying_into(dead.address)))
    work.send("x", time_to_live=600)
    witness.kill_first(work.address)
    until(dead.depth)
    assert dead.peek().time_to_live is None
    assert dead_letters.replay(dead).done == 1
    assert work.peek().time_to_live == 600


def test_a_message_that_has_come_round_again_is_no_dead_letter(witness, rabbit):
    name = uuid4().hex
    pause = witness.queue(0, dying_into(name) | {"x-message-ttl": 1})
    work = rabbit.open(witness.queue(1, dying_into(pause), name))
    witness.kill_first(name)
    message = work.peek(30)
    assert (message.reason, message.destination) == (None, None)
    transfer.move(work, other := rabbit.open(witness.queue()))
    deaths = witness.drain(other.address)[0][1].headers["x-death"]
    assert [each["queue"] for each in deaths] == [pause, name]

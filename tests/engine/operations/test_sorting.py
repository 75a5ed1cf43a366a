import gzip
import json
import random
from decimal import Decimal

import numpy as np
import pytest

from engine import Message
from engine.operations.sorting import Order, Sort
from engine.query.fields import Field, Origin, parse_field
from tests.engine.operations.support import keys

VALUE = Field(Origin.PROPERTY, "value")


def arranged(queue, field, descending=False):
    order = Order(queue, Sort(field, descending))
    list(order.arrange(np.array(keys(queue), np.int64)))
    return order


def labels(queue, field, descending=False):
    ordered = arranged(queue, field, descending).keys
    return "".join(message.label for message in queue.fetch(ordered))


def test_numbers_by_exact_value_then_texts_then_missing_values(orders):
    values = [
        *(-float("inf"), -(2**53) - 1, -(2**53), -1.5, 0, Decimal("0.1"), 0.1, 2, "9", 10, "1e2"),
        *(2**53, 2**53 + 1, "apple", "apple pie and cream", "Apple pie and custard", "Zebra", "é"),
    ]
    shuffled = random.Random(1).sample([*values, None], len(values) + 1)
    orders.send_many(Message(properties={"value": each}) for each in shuffled)
    for descending in (False, True):
        messages = orders.fetch(arranged(orders, VALUE, descending).keys)
        expected = [*values[:: -1 if descending else 1], None]
        assert [each.properties["value"] for each in messages] == expected


def test_ties_and_missing_values_stay_in_queue_order_either_way(orders):
    for label, value in zip("abcdef", ("x", None, "X", "w", "", "x"), strict=True):
        orders.send(label=label, priority=9 * (label == "f"), properties={"value": value})
    assert labels(orders, VALUE) == "dfacbe"
    assert labels(orders, VALUE, descending=True) == "facdbe"


@pytest.mark.parametrize("name", ["id", "arrived_at", "sent_at", "size", "expires_at", "body"])
def test_by_a_header(orders, clock, name):
    for number, label in enumerate("abcdefghijkl"):
        orders.send(label * (number + 1), label=label, priority=number % 5, time_to_live=60)
        clock.advance(0.000_001)
    assert labels(orders, Field(Origin.HEADER, name)) == "abcdefghijkl"


def test_by_a_field_of_the_body(orders):
    for label, total in zip("abc", (100, 9.5, 20), strict=True):
        orders.send(gzip.compress(json.dumps({"total": total}).encode()), label=label)
    orders.send("no JSON", label="d", priority=9)
    assert labels(orders, parse_field("$.total")) == "bcad"


def test_header_values_keep_in_step_with_the_keys(orders, archive, clock):
    orders.send_many([Message(label="a"), Message(label="b", properties={"long": "." * 50_000})])
    archive.send(label="elsewhere")
    first, second = keys(orders)
    assert orders.header_values([second, *keys(archive), first], "label") == ["b", None, "a"]
    assert orders.header_values([5, first], "arrived_at") == [None, clock()]


@pytest.mark.parametrize("descending", [False, True])
def test_arrivals_and_departures_give_the_same_order_as_sorting_anew(orders, descending):
    chance = random.Random(7)

    def send(count):
        values = [None, 1, 2.5, "a", *("long " * 180 + end for end in ("", "a", "b"))]
        orders.send_many(
            Message(priority=chance.randrange(3), properties={"value": chance.choice(values)})
            for _ in range(count)
        )

    order = arranged(orders, VALUE, descending)
    for _ in range(12):
        before = order.keys
        send(chance.choice([1, 900]))
        gone = [each.key for each in orders.receive_many(chance.choice([0, 1, 700]))]
        shift = order.change(gone, keys(orders))
        assert order.keys.tolist() == arranged(orders, VALUE, descending).keys.tolist()
        moved = shift.apply(before, 0)
        assert moved.tolist() == np.where(np.isin(order.keys, before), order.keys, 0).tolist()

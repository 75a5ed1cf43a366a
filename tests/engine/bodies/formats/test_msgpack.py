from datetime import datetime
from decimal import Decimal
from uuid import UUID

import msgpack
import pytest

from engine.model.message import MAP_TYPE, STREAM_TYPE
from engine.model.values import pack
from tests.engine.bodies.support import Read

DECLARED = "application/msgpack"


def test_keys_stay_as_they_were_sent():
    read = Read(b"\x85\xa1k\x01\xa1k\x02\x07\x03\xc0\x04\x91\x08\x05", DECLARED)
    assert read.tree.names[1:] == ["k", "k", "7", "null", "4", "key", "0", "value"]
    assert read.tree.values[1:] == ["1", "2", "3", "4", "", "", "8", "5"]


def test_values():
    values = [0.1, 2**64 - 1, b"\0", msgpack.ExtType(1, b"1"), msgpack.Timestamp(1, 5)]
    data = msgpack.packb([*values, msgpack.Timestamp(2**40)], use_single_float=True)
    assert list(Read(data, DECLARED).fields.values()) == [
        ("0.1", "float32"),
        ("18446744073709551615", "integer"),
        ("00", "bytes"),
        ("31", "extension 1"),
        ("1970-01-01T00:00:01.000000005Z", "timestamp"),
        ("1099511627776000000000", "timestamp in nanoseconds"),
    ]


def test_our_own_bodies():
    moment = "2024-02-29T12:00:00+05:30"
    values = ["a", 1, 1.5, True, Decimal("1.10"), datetime.fromisoformat(moment), UUID(int=1)]
    read = Read(pack([*values, b"\1", None, [], {}], "body"), STREAM_TYPE)
    assert read.trail == ["Stream"]
    assert read.tree.kinds[1:] == [
        *("string", "integer", "float", "boolean", "decimal", "datetime", "uuid"),
        *("bytes", "null", "list", "map"),
    ]
    assert read.tree.values[5:8] == ["1.10", moment, str(UUID(int=1))]
    read = Read(pack({"price": Decimal("2.50"), "product": "tent"}, "body"), MAP_TYPE)
    assert (read.trail, read.notes, read.fields["$.price"]) == (["Map"], "", ("2.50", "decimal"))


def test_a_sequence_of_records_is_a_table():
    data = b"".join(msgpack.packb({"number": n}) for n in range(2))
    assert Read(data).table() == [["number"], ["0"], ["1"]]


def test_depth():
    assert Read(b"\x91" * 200 + b"\1", DECLARED).fields == {"$" + "[0]" * 200: ("1", "integer")}
    assert "more than 200 levels" in Read(b"\x91" * 50_000, format="msgpack").notes


@pytest.mark.parametrize(
    ("rest", "why"),
    [
        (b"\xc1", "byte 2: the type code 0xc1 is unknown"),
        (b"\xd4\xff\0", "byte 2: an extension value is not valid"),
        (b"\xdd\xff\xff\xff\xff", "byte 7: it is cut short"),
        (b"\xdb\xff\xff\xff\xffab", "byte 9: it is cut short"),
    ],
)
def test_damage_keeps_what_came_before(rest, why):
    read = Read(b"\x92\x07" + rest, format="msgpack")
    assert read.fields == {"$[0]": ("7", "integer")}
    assert why in read.notes

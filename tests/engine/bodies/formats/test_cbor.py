import cbor2
import pytest

from tests.engine.bodies.support import Read


def read_hex(digits):
    return Read(bytes.fromhex(digits), format="cbor")


@pytest.mark.parametrize(
    ("digits", "value", "kind"),
    [
        ("3bffffffffffffffff", "-18446744073709551616", "integer"),
        ("c249010000000000000000", "18446744073709551616", "bignum"),
        ("c34101", "-2", "bignum"),
        ("c48221186e", "1.10", "decimal"),
        ("c48221c2420100", "2.56", "decimal"),
        ("c4821a7fffffff01", "1E+2147483647", "decimal"),
        ("f93e00", "1.5", "float16"),
        ("fa3dcccccd", "0.1", "float32"),
        ("f7", "undefined", "undefined"),
        ("f0", "16", "simple value"),
        ("7f6161626263ff", "abc", "string"),
        ("5f41014102ff", "01 02", "bytes"),
        ("62ff61", "\udcffa", "string"),
        ("c105", "5", "tag 1: seconds since 1970"),
        ("d8236128", "(", "tag 35: regular expression"),
        ("d863d86201", "1", "tag 99, tag 98"),
        ("d82550" + "00" * 16, "00000000-0000-0000-0000-000000000000", "uuid"),
    ],
)
def test_values(digits, value, kind):
    read = read_hex(digits)
    assert (read.fields, read.notes) == ({"$": (value, kind)}, "")


def test_a_date_stays_as_it_was_sent():
    sent = "2020-01-01T00:00:00.10+05:30"
    read = Read(cbor2.dumps({"when": cbor2.CBORTag(0, sent)}))
    assert read.fields == {"$.when": (sent, "tag 0: date and time")}


def test_duplicate_keys_and_indefinite_lengths():
    assert read_hex("bf616b01616b9f02ff2003ff").outline.split("\n") == [
        *("(map)", "  k: 1", "  k: (array)", "    [0] 2", "  -1: 3")
    ]


def test_self_described():
    read = Read(bytes.fromhex("d9d9f78101"))
    assert (read.trail, read.tree.kinds) == (["CBOR"], ["array", "integer"])


def test_a_sequence():
    read = Read(bytes.fromhex("016161f6"), "application/cbor-seq")
    assert read.tree.values[1:] == ["1", "a", "null"]


def test_depth():
    assert read_hex("81" * 200 + "01").fields == {"$" + "[0]" * 200: ("1", "integer")}
    assert "more than 200 levels" in read_hex("81" * 50_000).notes
    assert "more than 200 levels" in read_hex("c6" * 50_000).notes


@pytest.mark.parametrize(
    ("rest", "why"),
    [
        ("1c", "byte 2: the type code 0x1c is unknown"),
        ("ff", "byte 2: break code"),
        ("9b" + "ff" * 8, "byte 11: it is cut short"),
        ("5b" + "7f" * 8, "byte 11: it is cut short"),
    ],
)
def test_damage_keeps_what_came_before(rest, why):
    read = read_hex("8207" + rest)
    assert read.fields == {"$[0]": ("7", "integer")}
    assert why in read.notes

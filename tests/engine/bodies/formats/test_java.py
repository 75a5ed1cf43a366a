"""The streams in made/ were written by OpenJDK 17, from made/Streams.java."""

import logging

import pytest

from engine.model.message import OBJECT_TYPE
from tests.engine.bodies.support import SAMPLES, Read, sample

START = b"\xac\xed\x00\x05"


def made(name):
    return (SAMPLES.parent / "made" / f"java-{name}.ser").read_bytes()


def test_fields_have_their_types():
    read = Read(made("object"))
    assert (read.trail, read.notes) == (["Java serialization"], "")
    assert read.tree.kinds[0] == "Streams$Order"
    assert read.fields == {
        "$.id": ("7", "long"),
        "$.b": ("-1", "byte"),
        "$.c": ("é", "char"),
        "$.d": ("2.5", "double"),
        "$.f": ("0.1", "float"),
        "$.ok": ("true", "boolean"),
        "$.s": ("300", "short"),
        "$.again.x": ("3", "int"),
        "$.again.y": ("4", "int"),
        "$.at": ("$.again", "Streams$Point"),
        "$.grid[0][0]": ("1", "int"),
        "$.grid[0][1]": ("2", "int"),
        "$.grid[1][0]": ("3", "int"),
        "$.none": ("null", "java.util.List"),
        "$.raw": ("01 fe", "byte[]"),
        "$.ring[0]": ("$.ring", "java.lang.Object[]"),
        "$.ring[1]": ("$", "Streams$Order"),
        "$.state": ("SHUT", "Streams$State"),
        "$.text": ("a\0b 😀 한글", "string"),
        "$.type": ("java.lang.String[]", "java.lang.Class"),
    }


def test_the_jdks_values():
    assert Read(made("values")).tree.values[1:] == [
        *("5", "1.1", "x", "true", "-1.10", "-123456789012345678901234567890"),
        "12345678-9abc-def0-ffff-fffffffffffe",
        *("2023-11-14T22:13:20.123Z", "2023-11-14T22:13:20.123456789Z"),
        *("1969-12-31T23:59:59.000000005Z", "PT-1.5S", "2024-02-29", "01:02:03.000004"),
        *("2024-02-29T12:00:00", "2024-02-29T12:00:00+01:00[Europe/Paris]"),
        *("2024-02-29T12:00:00Z", "2024-02-29T12:00:00-03:30", "09:30:00+01:02:03"),
        *("2024", "2024-02", "--02-29", "P1Y2M3D"),
    ]


def test_collections_show_only_what_they_hold():
    assert Read(made("maps")).fields == {f"$[{n}].k": ("v", "string") for n in range(9)}
    assert Read(made("lists")).fields == {
        f"$[{n}][{at}]": (letter, "string") for n in range(12) for at, letter in enumerate("ab")
    }
    assert Read(sample("java-pojo")).table() == [
        ["count", "sku"],
        ["14", "TENT-2P"],
        ["40", "STOVE-G"],
    ]


def test_custom_data_and_several_objects():
    read = Read(made("custom"))
    assert {path: value for path, (value, _) in read.fields.items()} == {
        "$[0].kept": "1",
        '$[0]["custom data"][0]': "00 00 01 02",
        '$[0]["custom data"][1]': "by hand",
        '$[0]["custom data"][2]': "more",
        '$[1]["custom data"][0]': "00 00 00 00 00 00 00 09",
        '$[2]["custom data"][0]': "outside",
        '$[2]["custom data"][1]': "5",
        "$[3].contents[0]": "a",
        "$[3].tag": "mine",
        '$[4]["0"].key.x': "1",
        '$[4]["0"].key.y': "2",
        '$[4]["0"].value': "p",
        "$[5].h.target": "stock",
    }
    assert "proxy of java.lang.Runnable" in read.tree.kinds


def test_a_cut_stream_shows_what_was_read():
    read = Read(sample("java-pojo")[:-5])
    assert read.fields["$.items[1].count"] == ("40", "int")
    assert "$.items[1].sku" not in read.fields
    assert read.notes.endswith(f"byte {len(sample('java-pojo')) - 5}: it is cut short.")


def test_a_failed_writer():
    read = Read(made("failed"))
    assert read.fields["$[1].detailMessage"] == ("java.lang.Object", "string")
    assert "its writer failed" in read.notes


def test_depth():
    assert Read(made("deep")).fields == {"$" + ".next" * 200: ("null", "Streams$Link")}
    deeper = made("deep")[:-1] + b"sq\0\x7e\0\0" * 5000
    assert "more than 200 levels" in Read(deeper).notes


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (START + b"\x01", "byte 4: the type code 0x01 is not expected"),
        (START + b"q\0\x7e\0\x09", "invalid reference handle"),
        (START + b"\x7c" + b"\xff" * 8, "cut short"),
        (START + b"ur\0\2[I" + bytes(8) + b"\2\0\0xp\x7f\xff\xff\xff", "cut short"),
        (START + b"sr\0\1A" + bytes(8) + b"\2\0\0xq\0\x7e\0\0", "more than 200 superclasses"),
    ],
)
def test_damage_is_told_and_not_logged(data, why, caplog):
    caplog.set_level(logging.DEBUG, "javaobj")
    assert why in Read(data, OBJECT_TYPE).notes
    assert not caplog.records

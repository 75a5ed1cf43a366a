import struct

import pytest

from tests.engine.bodies.support import Read, sample

DECLARED = "application/x-protobuf"


def holding(payload):
    """Field 1, with a length of two bytes."""
    return bytes([0x0A, len(payload) & 0x7F | 0x80, len(payload) >> 7]) + payload


def test_fields_are_in_wire_order():
    data = b"\x10\x01\x0a\x02hi\x10\x02\x1b\x08\x03\x1c\x22\x02\x08\x04\x2a\x02\xff\x00\x32\0"
    assert Read(data, DECLARED).outline.split("\n") == [
        "(message)",
        "  2: 1  (varint)",
        '  1: "hi"',
        "  2: 2  (varint)",
        "  3: (group)",
        "    1: 3  (varint)",
        "  4: (message)",
        "    1: 4  (varint)",
        "  5: ff 00  (bytes)",
        '  6: ""',
    ]


@pytest.mark.parametrize(
    ("data", "value", "kind"),
    [
        (b"\x08" + b"\xff" * 9 + b"\1", "-1", "varint, or unsigned 18446744073709551615"),
        (b"\x0d" + struct.pack("<f", 0.1), "0.1", "fixed32, or integer 1036831949"),
        (b"\x0d" + struct.pack("<i", -2), "-2", "fixed32, or unsigned 4294967294"),
        (b"\x09" + struct.pack("<d", 2.0), "2.0", "fixed64, or integer 4611686018427387904"),
        (b"\x09" + struct.pack("<q", 1700000000), "1700000000", "fixed64"),
        (holding(b"\nnew line"), "\nnew line", "string"),
        (holding(b"35=D\x0155=TENT"), "35=D\x0155=TENT", "string"),
    ],
)
def test_values(data, value, kind):
    assert Read(data, DECLARED).fields == {'$["1"]': (value, kind)}


@pytest.mark.parametrize(
    ("prefix", "content_type"),
    [(b"\0\0\0\0\2", "application/grpc+proto"), (b"\2", f"{DECLARED}; delimited=true")],
)
def test_frames(prefix, content_type):
    read = Read(prefix + b"\x08\x05" + prefix + b"\x08\x06", content_type)
    assert (read.table(), read.notes) == ([["1"], ["5"], ["6"]], "")


def test_a_cut_message_shows_what_was_read():
    read = Read(sample("protobuf")[:-5], DECLARED)
    assert read.tree.values[-1] == "oil fil"
    assert "cut short" in read.notes


def test_damage():
    assert "byte 2: the wire type 7 is unknown" in Read(b"\x08\x01\x0f", DECLARED).notes
    assert "byte 2: group 2 ends without a start" in Read(b"\x08\x01\x14", DECLARED).notes
    assert "longer than 64 bits" in Read(b"\x08" + b"\xff" * 99, format="protobuf").notes


def test_depth():
    data = b"\x08\x01"
    for _ in range(199):
        data = holding(data)
    assert Read(data, DECLARED).fields == {"$" + '["1"]' * 200: ("1", "varint")}
    assert "more than 200 levels" in Read(holding(data), DECLARED).notes

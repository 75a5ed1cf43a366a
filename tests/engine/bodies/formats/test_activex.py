import struct

import pytest

from tests.engine.bodies.support import Read

DECLARED = "application/x-msmq-activex"
GUID = bytes.fromhex("ae4f1df8ec7dd011a76500a0c91e6bf6")


@pytest.mark.parametrize(
    ("body_type", "data", "value", "kind"),
    [
        (16, b"\xff", "-1", "SByte"),
        (17, b"\xff", "255", "Byte"),
        (2, b"\xfe\xff", "-2", "Int16"),
        (3, b"[1] ", "542978395", "Int32"),
        (21, b"\xff" * 8, "18446744073709551615", "UInt64"),
        (4, struct.pack("<f", 0.1), "0.1", "Single"),
        (4, b"\xff\xff\x7f\x7f", "3.4028235e+38", "Single"),
        (5, struct.pack("<d", -2.5), "-2.5", "Double"),
        (6, struct.pack("<q", -11_000), "-1.1000", "Currency"),
        (7, struct.pack("<q", 630_822_816_000_000_001), "2000-01-01T00:00:00.0000001", "Date"),
        (7, struct.pack("<d", 36526.75), "2000-01-01T18:00:00", "Date"),
        (7, struct.pack("<d", -1.25), "1899-12-29T06:00:00", "Date"),
        (11, b"\xff", "true", "Boolean"),
        (11, b"\0\0", "false", "Boolean"),
        (72, GUID, "f81d4fae-7dec-11d0-a765-00a0c91e6bf6", "Guid"),
        (31, "注文".encode("utf-16-le"), "注文", "string"),
        (30, b"ready", "ready", "string"),
        (4113, b"\x01\x02", "01 02", "bytes"),
        ("0x1011", b"\x01\x02", "01 02", "bytes"),
    ],
)
def test_a_declared_type(body_type, data, value, kind):
    read = Read(data, f"{DECLARED}; type={body_type}")
    assert (read.fields, read.notes) == ({"$": (value, kind)}, "")


def test_a_streamed_object_names_its_class():
    fields = Read(GUID + b"\x07", f"{DECLARED}; type=68").fields
    assert fields["$.class"][0] == "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"
    assert fields["$.state"][0] == "07"


@pytest.mark.parametrize(
    ("body_type", "data", "why"),
    [
        (3, b"\x01\x02", "byte 2: it is cut short"),
        (3, bytes(5), "byte 4: other bytes follow the Int32"),
        (7, b"\xff" * 8, "byte 0: it is not a valid Date"),
        (999, b"\x01", "byte 0: the body type 999 is unknown"),
    ],
)
def test_bytes_that_do_not_fit_the_type(body_type, data, why):
    assert Read(data, f"{DECLARED}; type={body_type}").notes.endswith(f"{why}.")


@pytest.mark.parametrize("how", [{"content_type": DECLARED}, {"format": "activex"}])
def test_without_a_type_each_reading_is_shown(how):
    fields = Read(struct.pack("<f", -2.5), **how).fields
    assert {path: value for path, (value, _) in fields.items()} == {
        "$.Int32": "-1071644672",
        "$.UInt32": "3223322624",
        "$.Single": "-2.5",
        "$.Bytes": "00 00 20 c0",
    }


@pytest.mark.parametrize("text", ["done", "Line one\r\nin Malmö", "Заказ принят на склад"])
def test_undeclared_wide_text_is_recognised(text):
    read = Read(text.encode("utf-16-le"))
    assert (read.trail, read.contents.readable) == (["MSMQ ActiveX"], text)


@pytest.mark.parametrize(
    ("data", "content_type"),
    [
        ("with a mark".encode("utf-16"), None),
        ("big end first".encode("utf-16-be"), None),
        ("declared".encode("utf-16-le"), "text/plain; charset=utf-16"),
        (b"plain text, even", None),
        (struct.pack("<4i", 65, 66, 67, 68), None),
        (struct.pack("<6h", 300, 1200, 5000, 70, 9000, 20000), None),
    ],
)
def test_other_bodies_are_left_alone(data, content_type):
    assert Read(data, content_type).trail != ["MSMQ ActiveX"]

import struct

import pytest

from engine.bodies.layers.ibm_mq import MQDLH, MQRFH2
from tests.engine.bodies.support import Read, sample

ENCODINGS = {">": 273, "<": 546}


def rfh2(*folders, order=">", own="ascii", ccsid=1208, format="MQSTR", names=(1208, "utf-8")):
    parts = [(text + " " * (-len(text.encode()) % 4)).encode(names[1]) for text in folders]
    tail = b"".join(struct.pack(f"{order}i", len(part)) + part for part in parts)
    fields = 2, 36 + len(tail), ENCODINGS[order], ccsid, format.ljust(8).encode(own), 0, names[0]
    return struct.pack(f"{order}4s4i8s2i", "RFH ".encode(own), *fields) + tail


def dlh(order=">", own="ascii", ccsid=1208, format="MQSTR"):
    return (
        "DLH ".encode(own)
        + struct.pack(f"{order}2i", 1, 2085)
        + f"{'ORDERS':48}{'QM1':48}".encode(own)
        + struct.pack(f"{order}2i8si", ENCODINGS[order], ccsid, f"{format:8}".encode(own), 28)
        + f"{'feed':28}2025041208153042".encode(own)
    )


def test_samples():
    read = Read(sample("mqrfh2"))
    assert (read.trail, read.notes) == (["MQRFH2", "JSON"], "")
    assert read.fields["MQRFH2.jms.Dst"] == ("queue:///ORDERS.IN", "string")
    assert read.fields["$.town"] == ("Tromsø", "string")
    read = Read(sample("mqdlh"))
    assert read.fields["MQDLH.Reason"] == ("2053", "MQRC_Q_FULL")
    assert [value for value, _ in read.fields.values()] == [
        *("DLH", "1", "2053", "BILLING.REQUEST", "QM.NORTH", "546", "1208", "MQSTR"),
        *("11", "billing-feed", "20250412", "08153042"),
    ]
    assert read.body.inside.text == "Invoice 77310 awaiting posting"


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("own", "ccsid"), [("cp850", 850), ("cp037", 37)])
def test_a_chain_inherits_its_character_set(order, own, ccsid):
    first = dlh(order, own, ccsid, "MQHRF2")
    second = rfh2("<usr><a>é</a></usr>", order=order, own=own, ccsid=-2)
    read = Read(first + second + "Grüße [4]!".encode(own))
    assert (read.trail, read.notes) == (["MQDLH", "MQRFH2", "Text"], "")
    assert read.fields["MQDLH.DestQName"][0] == "ORDERS"
    assert read.fields["MQRFH2.usr.a"][0] == "é"
    assert (read.body.inside.encoding, read.body.inside.text) == (own, "Grüße [4]!")


@pytest.mark.parametrize(
    ("header", "charset"),
    [
        (dlh(ccsid=819), "iso8859-1"),
        (dlh(ccsid=5348), "cp1252"),
        (dlh(">", ccsid=1200), "utf-16-be"),
        (dlh("<", ccsid=1200), "utf-16-le"),
        (dlh(own="cp500", ccsid=-2), "cp500"),
    ],
)
def test_payload_charsets(header, charset):
    inside = Read(header + "Malmö".encode(charset)).body.inside
    assert (inside.encoding, inside.text) == (charset, "Malmö")


def test_bytes_have_no_charset():
    assert Read(dlh(ccsid=500, format="") + b'{"a": 1}').trail == ["MQDLH", "JSON"]


def test_an_unknown_ccsid_is_told():
    assert Read(dlh(ccsid=4242) + b"hello").notes == "The declared charset “cp4242” is unknown."


@pytest.mark.parametrize("ccsid", [1200, 13488, 17584])
@pytest.mark.parametrize(("order", "codec"), [(">", "utf-16-be"), ("<", "utf-16-le")])
def test_folders_in_utf16(ccsid, order, codec):
    data = rfh2("<usr><town>Plzeň</town></usr>", order=order, names=(ccsid, codec))
    assert Read(data).fields["MQRFH2.usr.town"] == ("Plzeň", "string")


def test_property_types():
    fields = Read(
        rfh2(
            "<usr><n dt='r8'>1.10</n><s> a&lt;b </s><none xsi:nil='true'></none>"
            "<group><id dt='bin.hex'>0AFF</id></group></usr>\0junk",
            "<own content='properties'/>",
        )
    ).fields
    assert list(fields.items())[8:] == [
        ("MQRFH2.usr.n", ("1.10", "r8")),
        ("MQRFH2.usr.s", (" a<b ", "string")),
        ("MQRFH2.usr.none", ("null", "null")),
        ("MQRFH2.usr.group.id", ("0AFF", "bin.hex")),
        ('MQRFH2.own["@content"]', ("properties", "string")),
    ]


def test_a_damaged_folder_hides_nothing_else():
    read = Read(rfh2("<mcd><Msd>x</mcd>", "<usr><a>1</a></usr>") + b"[1, 2]")
    assert "byte 40: a folder is damaged, as the end tag </Msd> is expected." in read.notes
    assert (read.fields["MQRFH2.usr.a"][0], read.fields["$[1]"][0]) == ("1", "2")


@pytest.mark.parametrize(
    ("at", "why"), [(8, "cannot be -1 bytes long"), (36, "length does not fit the header")]
)
def test_wrong_lengths(at, why):
    data = sample("mqrfh2")
    assert why in Read(data[:at] + b"\xff" * 4 + data[at + 4 :]).notes


def test_deep_folders():
    read = Read(rfh2("<a>" * 300) + b"hello")
    assert "nested more than 200 levels" in read.notes
    assert read.body.inside.data == b"hello"


@pytest.mark.parametrize(
    ("kind", "length", "path", "value"),
    [
        ("mqdlh", 70, "MQDLH.DestQName", "BILLING.REQUEST"),
        ("mqrfh2", 100, "MQRFH2.jms.Dst", "queue:///ORDER"),
    ],
)
def test_cut(kind, length, path, value):
    read = Read(sample(kind)[:length])
    assert read.notes.endswith(f"stopped at byte {length}: it is cut short.")
    assert (read.fields[path][0], read.body.inside.data) == (value, b"")


def test_text_is_no_header():
    assert Read(b"DLH flight 400 is late").trail == ["Text"]
    assert "there is no such header" in Read(b"hello", format="mqdlh").notes


def test_wrap():
    header = rfh2("<usr><a>1</a></usr>", order="<")
    assert MQRFH2.wrap(header + b"old", b"new") == header + b"new"
    assert MQDLH.wrap(dlh() + header + b"old", b"new") == dlh() + b"new"

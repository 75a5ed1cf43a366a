"""The files made/wcf-*.bin were written by the DataContractSerializer and WCF of Mono 6.8."""

import struct

import pytest

from engine.bodies.formats.dotnet.primitives import Cursor
from engine.bodies.formats.dotnet.wcf_records import Transcriber
from tests.engine.bodies.support import SAMPLES, Read, sample

TRAIL = ["WCF binary XML"]
ADDRESS = "net.msmq://localhost/private/orders"
GUID = bytes(range(16))
ENVELOPE = b"\x56\x02\x0b\x01s\x04\x56\x0e%b\x01\x01"


def made(name):
    return (SAMPLES.parent / "made" / f"wcf-{name}.bin").read_bytes()


def counted(data):
    return bytes([len(data)]) + data


def framed(mode, encoding, rest):
    return b"\0\x01\0\x01%c\x02%b\x03%c%b" % (mode, counted(ADDRESS.encode()), encoding, rest)


def transcribed(data):
    transcriber = Transcriber()
    transcriber.read(Cursor(data))
    return "".join(transcriber.documents)


def values(read):
    return {path: value for path, (value, _) in read.fields.items()}


def test_a_data_contract_reads_as_its_text_form():
    assert transcribed(made("types")) == (
        '<Order xmlns="urn:shop" xmlns:i="http://www.w3.org/2001/XMLSchema-instance">'
        '<Any i:type="a:long" xmlns:a="http://www.w3.org/2001/XMLSchema">5</Any>'
        "<At>2024-02-29T13:05:09.1234567Z</At><Big>18446744073709551615</Big>"
        '<Counts xmlns:a="http://schemas.microsoft.com/2003/10/Serialization/Arrays">'
        "<a:int>1</a:int><a:int>-2</a:int><a:int>70000</a:int></Counts><Data>AQIDBA==</Data>"
        '<Flags xmlns:a="http://schemas.microsoft.com/2003/10/Serialization/Arrays">'
        "<a:boolean>true</a:boolean><a:boolean>false</a:boolean></Flags>"
        "<Key>f81d4fae-7dec-11d0-a765-00a0c91e6bf6</Key><Local>2024-02-29T12:05:09+00:00</Local>"
        '<None i:nil="true"></None><Note>a&lt;b &amp; "c"</Note><Price>-1.10</Price>'
        "<Rate>0.1</Rate><Ratio>1.1</Ratio><Span>-P1DT2H4.5S</Span><Wide>注文確認</Wide></Order>"
    )


@pytest.mark.parametrize(
    ("record", "text"),
    [
        (b"\x88\xde", "-34"),
        (b"\x8e" + struct.pack("<q", -(2**40)), "-1099511627776"),
        (b"\x90" + struct.pack("<f", float("-inf")), "-INF"),
        (b"\x92" + struct.pack("<d", 3), "3"),
        (b"\x96" + struct.pack("<Q", 3 * 2**62 - 36_000_000_000), "0001-01-01T00:00:00+01:00"),
        (b"\x9a\x02\0hi", "hi"),
        (b"\xa2\x01\0\0\0\xff", "/w=="),
        (b"\xa4\x88\x7b\x98\x02hi\x86\xa6", "123 hi true"),
        (b"\xa8", ""),
        (b"\xaa\xcc\x07", "detail"),
        (b"\xac" + GUID, "urn:uuid:03020100-0504-0706-0809-0a0b0c0d0e0f"),
        (b"\xae" + bytes(8), "PT0S"),
        (b"\xb6\x02\xe9\0", "é"),
        (b"\xbc\x08\x0e", "i:Body"),
        (b'\x98\x03"\n<', "&quot;&#xA;&lt;"),
        (b"\x98\x02\x01\xff", "&#x1;\udcff"),
    ],
)
def test_typed_text(record, text):
    assert transcribed(b"@\x01e\x04\x01a" + record + b"\x01") == f'<e a="{text}"></e>'


def test_every_form_of_name():
    attributes = b"\x05\x02ns\x01a\x80\x06\x1c\x80\x07\x02ns\x1c\x80\x25\x1c\x80\x26\x01b\x80"
    elements = b"\x42\x0e\x01\x43\x02ns\x0e\x01\x5d\x0e\x01\x77\x01c\x01\x02\x04note"
    assert transcribed(b"\x41\x02ns\x01e" + attributes + elements + b"\x01") == (
        '<ns:e ns:a="0" Id="0" ns:Id="0" z:Id="0" a:b="0">'
        "<Body></Body><ns:Body></ns:Body><z:Body></z:Body><z:c></z:c><!--note--></ns:e>"
    )


def test_an_array_repeats_its_element():
    data = b"\x03@\x01n\x04\x01a\x82\x01\x8b\x02\x07\0\xff\xff"
    assert transcribed(data) == '<n a="1">7</n><n a="1">-1</n>'


def test_a_soap_message_uses_the_static_dictionary():
    read = Read(made("soap"))
    assert (read.trail, read.notes) == (TRAIL, "")
    assert '<a:Action s:mustUnderstand="1">urn:shop/Submit</a:Action>' in read.contents.readable
    assert values(read)["/s:Envelope/s:Body/Order/Price"] == "-1.10"


def test_the_framing_of_a_queued_message():
    read = Read(framed(4, 7, made("soap")))
    assert (read.trail, read.notes) == (TRAIL, "")
    assert values(read)["framing.via"] == ADDRESS
    assert values(read)["/s:Envelope/s:Body/Order/Wide"] == "注文確認"
    assert ADDRESS in read.contents.readable.partition("<")[0]


def test_a_session_keeps_its_strings_from_message_to_message():
    first = counted(b"\x03Sku") + ENVELOPE % b"\x42\x01\x83"
    second = counted(b"\x04BOLT") + ENVELOPE % b"\x42\x01\xab\x03"
    read = Read(framed(3, 8, b"\x0c\x06" + counted(first) + b"\x06" + counted(second) + b"\x07"))
    assert read.notes == ""
    assert "<Sku>1</Sku>" in read.contents.readable
    assert "<Sku>BOLT</Sku>" in read.contents.readable
    assert values(Read(first))["/s:Envelope/s:Body/Sku"] == "1"


def test_chunks_are_joined():
    read = Read(framed(1, 7, b"\x0c\x05\x02@\x01\x02e\x87\0\x07"))
    assert (values(read)["/e"], read.notes) == ("true", "")


@pytest.mark.parametrize(("encoding", "codec"), [(3, "utf-8"), (4, "utf-16-be"), (5, "utf-16")])
def test_framed_text(encoding, codec):
    assert values(Read(framed(4, encoding, "<e>é</e>".encode(codec))))["/e"] == "é"


def test_a_string_of_an_unknown_dictionary_gets_a_number():
    read = Read(ENVELOPE % b"\x42\x05\x83")
    assert values(read)["/s:Envelope/s:Body/str5"] == "1"
    assert "byte 9: it lacks the dictionary that names string 5" in read.notes


def test_a_cut_message_keeps_what_was_read():
    data = sample("wcf-binary-xml")
    read = Read(data[: data.index(b" Lumen")])
    assert values(read)["/Quote/Price"] == "18.75"
    assert "Café" in read.contents.readable
    assert read.notes.endswith(f"byte {data.index(b' Lumen')}: it is cut short.")


def test_damage_is_placed_in_the_body():
    read = Read(framed(4, 7, ENVELOPE % b"\x7f"))
    assert read.notes.endswith("byte 52: the code 0x7f is not valid here.")


def test_expansion_is_bounded():
    table = b"\x83\x80\x01" + b"\x80\x80\x01" + b"x" * 2**14
    data = table + ENVELOPE % (b"\x04\x01a\xa4" + b"\xaa\x01" * 10_000 + b"\xa6")
    read = Read(data, "application/soap+msbinsession1")
    assert "it expands to more than 33,554,432 characters" in read.notes


@pytest.mark.parametrize(
    "data", [b"Hello", b"Hi\n  there", b"@\nabcdefghij and more", b"b\x05helloj\x01x", b"B\x02\x01"]
)
def test_other_bodies_are_left_alone(data):
    assert Read(data).trail != TRAIL

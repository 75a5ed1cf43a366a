import base64
import bz2
import gzip
import lzma
import random
import tracemalloc
import zlib

import pytest

from engine import InvalidSetting
from engine.bodies import Choice, unwrap
from engine.bodies.registry import KINDS
from tests.engine.bodies.support import Read, sample

ORDER = b'{"order": "A-1", "city": "Malm\xc3\xb6", "lines": [1, 2, 3]}'


@pytest.mark.parametrize(
    ("data", "trail"),
    [
        (gzip.compress(ORDER), "gzip"),
        (gzip.compress(ORDER[:9]) + gzip.compress(ORDER[9:]), "gzip"),
        (zlib.compress(ORDER, 1), "zlib"),
        (bz2.compress(ORDER), "bzip2"),
        (lzma.compress(ORDER), "xz"),
        (base64.b64encode(ORDER), "base64"),
        (base64.encodebytes(zlib.compress(ORDER, 0)).replace(b"\n", b"\r\n"), "base64 zlib"),
        (base64.urlsafe_b64encode(gzip.compress(ORDER)).rstrip(b"="), "base64 gzip"),
        (gzip.compress(base64.b64encode(base64.b64encode(ORDER))), "gzip base64 base64"),
    ],
)
def test_layers_come_off_whatever_the_content_type(data, trail):
    for content_type in (None, "application/json", "text/plain; charset=utf-8"):
        read = Read(data, content_type)
        assert (read.trail, read.notes) == ([*trail.split(), "JSON"], "")
        assert (read.body.inside.data, read.body.sent) == (ORDER, data)


@pytest.mark.parametrize(
    "text",
    [
        *("Hello", "test", "password", "HelloWorld12", "ORDER1234567", "x^2 + y^2", "HK", "8O"),
        *("550e8400e29b41d4a716446655440000", "550e8400-e29b-41d4-a716-446655440000"),
        *("A" * 4000, "0123456789abcdef" * 20, "[2024-05-01] started", "42 apples", "{name}"),
        *("8=FIX.4.2\x019=65\x0135=A\x01", "\x1b[31mred\x1b[0m", "Dear all, hello, and bye"),
    ],
)
def test_ordinary_text_is_not_taken_for_something_else(text):
    assert Read(text.encode()).trail == ["Text"]


def test_long_base64_is_the_same_in_steps():
    data = random.Random(1).randbytes(3_000_001)
    for encoded in (base64.b64encode(data), base64.encodebytes(data)):
        assert unwrap(encoded).inside.data == data


@pytest.mark.parametrize("id", ["gzip", "zlib", "bzip2", "xz", "base64"])
def test_a_layer_wraps_again(id):
    assert Read(KINDS[id].wrap(b"QUJD", ORDER)).body.inside.data == ORDER


def test_base64_is_wrapped_again_in_its_own_style():
    inside = bytes(range(256))
    for encode in (base64.encodebytes, lambda data: base64.urlsafe_b64encode(data).rstrip(b"=")):
        assert KINDS["base64"].wrap(encode(inside), inside[::-1]) == encode(inside[::-1])


def test_a_declared_type_comes_first():
    assert Read(b"12.50").trail == ["Text"]
    assert Read(b"12.50", "application/vnd.shop+json").fields == {"$": ("12.50", "number")}
    assert Read(b"\x05", "application/cbor").trail == ["CBOR"]
    assert Read(b"\x05", "application/msgpack").trail == ["MessagePack"]


@pytest.mark.parametrize(
    ("data", "content_type", "real"),
    [
        (sample("png"), "application/json", "Image"),
        (ORDER, "application/xml", "JSON"),
        (ORDER, "application/x-protobuf", "JSON"),
        (ORDER, "application/gzip", "JSON"),
        (b"just words", "application/json", "plain text"),
        (sample("random-bytes"), "text/plain", "not text"),
    ],
)
def test_a_contradicted_type_is_told(data, content_type, real):
    assert Read(data, content_type).notes == (
        f"The content type says {content_type}, but the body is {real}."
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_needs_no_declaration(encoding):
    assert Read("<a>é😀</a>".encode(encoding)).fields == {"/a": ("é😀", "element")}


def test_a_declared_charset_is_used_unless_the_bytes_contradict_it():
    assert Read(b"\xc8\x89", "text/plain; charset=IBM037").body.inside.text == "Hi"
    assert Read(b"\xad\xbd", "text/plain; charset=IBM-1047").body.inside.text == "[]"
    marked = Read("\ufeffKöln is a city ".encode() + b"\xff", "text/plain; charset=utf-8")
    assert marked.body.encoding_title == "UTF-8 with BOM"
    wrong = Read("Köln".encode("utf-16"), "text/plain; charset=utf-8")
    assert wrong.body.inside.text == "Köln"
    assert "looks like UTF-16" in wrong.notes
    flawed = Read(b"a long enough text with one \xff in it", "text/plain; charset=utf-8")
    assert "\udcff" in flawed.body.inside.text
    assert "not valid utf-8" in flawed.notes
    for name in ("klingon", "zlib", "unicode_escape", "idna"):
        assert "unknown" in Read(b"text", f"text/plain; charset={name}").notes


def test_undeclared_western_text_is_windows_1252_and_late_invalid_bytes_are_told():
    text = 'Name;Preis;Menge\r\nMüller;1,10;007\r\n"Stra;ße";12,5;10\r\nÄ;2,00;9\r\n'
    assert Read(text.encode("cp1252")).body.encoding_title == "Windows-1252"
    assert "not valid UTF-8" in Read("schöne Worte ".encode() * 2000 + b"M\xfcller").notes


def test_overrides():
    encoded = base64.b64encode(gzip.compress(ORDER))
    assert Read(encoded, format="text").trail == ["Text"]
    assert Read(encoded, format="json").trail == ["base64", "gzip", "JSON"]
    assert Read(gzip.compress(ORDER), format="binary").trail == ["Binary"]
    assert Read(b"SGk=", format="base64").body.inside.text == "Hi"
    assert Read(b"\xc8\x89", "text/plain; charset=utf-8", encoding="cp500").body.inside.text == "Hi"
    with pytest.raises(InvalidSetting, match="no format “yaml”"):
        Choice("yaml")
    with pytest.raises(InvalidSetting, match="no encoding “hex”"):
        Choice(encoding="hex")


def test_a_damaged_stream_gives_all_that_comes_before_the_damage():
    text = " ".join(map(str, range(100_000))).encode()
    packed = gzip.compress(text)
    read = Read(packed[:-8] + b"\0\0\0\0" + packed[-4:])
    assert read.body.inside.data == text
    assert f"stopped at byte {len(packed) - 5:,}: incorrect data check" in read.notes
    assert "other bytes follow its end" in Read(packed + b"tail").notes


@pytest.mark.parametrize("start", [lambda: zlib.compressobj(1, wbits=31), bz2.BZ2Compressor])
def test_a_bomb_is_refused_within_bounded_memory(start, monkeypatch):
    monkeypatch.setattr("engine.bodies.layers.compression.MAX_DECODED_BYTES", 4 * 2**20)
    packer = start()
    bomb = b"".join(packer.compress(bytes(2**20)) for _ in range(40)) + packer.flush()
    tracemalloc.start()
    read = Read(bomb)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "more than the limit of 4 MiB" in read.notes
    assert peak < 16 * 2**20


def test_layers_within_layers_end():
    data = ORDER
    for _ in range(20):
        data = gzip.compress(data)
    assert "limit of 16 layers" in Read(data).notes

"""MessagePack, CBOR, protobuf and pickles are known without a content type, and nothing else is."""

import random

import cbor2
import msgpack
import pytest

from engine.bodies.format import Match, Source
from engine.bodies.registry import KINDS
from tests.engine.bodies.support import Read, sample

FORMATS = [KINDS[id] for id in ("msgpack", "cbor", "protobuf", "pickle")]
ORDINARY = [
    {"a": 1},
    {"t": 1700000000, "v": 21.5},
    {"Part Name": "Nut", "Bin Label": "Top"},
    {"subject": "long", "text": "many words " * 900},
    ["alpha", "beta", "gamma"],
    [{"id": number, "name": f"item {number}"} for number in range(900)],
]
PROSE = [
    "¡hola amigos, qué tal!",
    "«bonjour à tous», dit-elle",
    "Über den Wolken",
    "Śląsk i okolice",
    "Привет, как дела?",
    "こんにちは世界",
    "\n Meet at stop1\n",
]


def is_claimed(data, whole):
    return any(each.sniff(Source(data, whole)) is Match.SURE for each in FORMATS)


@pytest.mark.parametrize("value", ORDINARY, ids=range(len(ORDINARY)))
def test_ordinary_bodies(value):
    assert Read(msgpack.packb(value)).trail == ["MessagePack"]
    assert Read(cbor2.dumps(value)).trail == ["CBOR"]


@pytest.mark.parametrize("data", [b"\x08\x01\x12\x03abc", sample("protobuf") * 200], ids=len)
def test_ordinary_protobuf(data):
    assert Read(data).trail == ["Protocol Buffers"]


def test_the_content_type_settles_what_is_in_doubt():
    assert Read(msgpack.packb("words " * 900), "application/x-msgpack").trail == ["MessagePack"]
    assert "but the body is plain text" in Read(b"just some words", "application/msgpack").notes


@pytest.mark.parametrize("whole", [True, False])
def test_random_bytes_are_not_claimed(whole):
    chance = random.Random(1)
    lengths = [chance.randint(16, 64) if whole else 4096 for _ in range(5000)]
    assert not any(is_claimed(chance.randbytes(length), whole) for length in lengths)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-16-le", "cp1252", "iso-8859-2", "cp866", "cp500", "shift_jis"]
)
def test_prose_is_not_claimed(encoding):
    for text in PROSE:
        data = text.encode(encoding, "replace")
        assert not is_claimed(data, whole=True)
        assert not is_claimed((data * 1000)[:4096], whole=False)

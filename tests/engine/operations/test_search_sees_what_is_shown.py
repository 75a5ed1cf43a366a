import json
import random
import re
import unicodedata
from decimal import Decimal
from uuid import UUID

import cbor2
import msgpack
import numpy as np
import pytest

from engine import Message
from engine.bodies import read
from engine.bodies.pages import Position
from engine.bodies.text.escapes import resolved
from engine.local.search.haystack import Haystack
from engine.local.search.unescaping import Escapes
from engine.query.words import compile_words, contains
from tests.engine.bodies.hidden_words import HIDDEN
from tests.engine.bodies.support import INDEX, SAMPLES


def found(queue, word):
    return [key for page in queue.keys(words=[word]) for key in page]


def shown_words(message):
    reading = read(message.body, message.body_type)
    texts = ["".join(reading.pages()), *reading.tree.values]
    words = {word for text in texts for word in (*text.split(), *re.findall(r"\w+", text))}
    # Without the signs for invalid bytes.
    return {word for word in words if word.isprintable() and len(word) < 500}


@pytest.mark.parametrize(("body", "word"), HIDDEN, ids=[word for _, word in HIDDEN])
def test_the_inspector_finds_what_escapes_and_code_pages_hide(body, word):
    pages = read(body).pages()
    text = pages.between(*next(filter(None, pages.find(word, Position(0, 0)))))
    selected, sought = (
        unicodedata.normalize("NFC", each).casefold()
        for each in (resolved(text).replace('""', '"'), word)
    )
    assert selected == sought


def test_accents_count_and_an_escape_is_one_character(orders):
    orders.send_many(["cafe\u0301", "café", r'"\n\u00fcber"', r'"\\u00e4"', "&amp;lt;"])
    assert [found(orders, word) for word in ("cafe", "nüber", "ä", "<")] == [[]] * 4
    assert len(found(orders, "café")) == 2


def test_each_word_that_is_shown_of_any_format_is_found(node):
    values = {"n": [70412, -1.25, None, True, b"\xca\xfe"], "Größe": "a\n b"}
    messages = [Message((SAMPLES / each["file"]).read_bytes()) for each in INDEX]
    messages += [
        Message(values | {"price": Decimal("12.50"), "id": UUID(int=7)}),
        Message(msgpack.packb(values)),
        Message(cbor2.dumps(values | {"set": {1}, "big": 2**70})),
        Message(b"*", content_type="application/msgpack"),
        Message(b"19,90 \xa4", properties={"amqp_content_encoding": "ISO-8859-15"}),
    ]
    for number, message in enumerate(messages):
        queue = node.create_queue(f"q{number}")
        queue.send(message, express=True)
        words = sorted(shown_words(message))
        assert all(contains(message, compile_words((w,))) for w in words)
        for start in range(0, len(words), 8):
            some = words[start : start + 8]
            assert any(map(len, queue.keys(words=some))), (message.body[:40], some)


def test_escapes_are_resolved_in_bulk_as_they_are_one_by_one():
    chance = random.Random(1)
    pieces = [
        *"\\\\&#;xu_n/a0",
        r"\u00fc",
        r"\ud83e\udd89",
        "&amp;",
        "&#252;",
        "&#xFC;",
        "_x00fc_ ",
    ]
    texts = ["".join(chance.choices(pieces, k=chance.randrange(9))) for _ in range(5000)]
    texts = [each for each in texts if "\ufffd" not in resolved(each)]  # half of a pair
    expected = [resolved(each).encode() for each in texts]
    stack = Haystack("".join(texts).encode(), np.array(list(map(len, texts))))
    bulk = Escapes(stack).resolved(sorted(map(ord, set(b"".join(expected).decode()))))
    assert [
        bulk.data[start:end] for start, end in zip(bulk.starts, bulk.ends, strict=True)
    ] == expected


def test_ordinary_json_and_xml_are_settled_without_reading_them_one_by_one(orders, monkeypatch):
    texts = [
        json.dumps({"to": "Müller & Söhne", "n": 1}, indent=1),
        "<a>Müller &amp; S&#246;hne</a>",
    ]
    orders.send_many([*texts, "8=FIX.4.4\x0135=D\x01"])
    monkeypatch.setattr("engine.local.search.whole_queue.contains", pytest.fail)
    assert [len(found(orders, word)) for word in ("müller & söhne", "köln", "70412")] == [2, 0, 0]

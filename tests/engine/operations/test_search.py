import base64
import bz2
import gzip
import html
import json
import lzma
import random
import unicodedata
import zlib
from decimal import Decimal

import pytest

from engine import InvalidSelector, InvalidSetting, Message
from engine.bodies import AUTOMATIC, Choice
from engine.bodies.appearances import WRAPPED
from engine.bodies.registry import LAYERS
from engine.operations.filters import Filter, holding_messages, search, search_all
from engine.operations.transfer import delete
from engine.query.selectors.guessing import looks_like_selector
from engine.query.words import split_words
from tests.engine.operations.support import EVERY_TYPE

SENTENCE = "The parcel for Müller went to Straße 5, a needle in it"
DEAD_LETTER_HEADER = b"DLH \1\0\0\0" + bytes(4) + b"ORDERS.IN".ljust(160)
RFH2_HEADER = b"RFH \2\0\0\0\x24\0\0\0" + bytes(24)
WRAPPINGS = {
    "gzip": gzip.compress,
    "zlib": zlib.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "base64": base64.encodebytes,
    "mqdlh": DEAD_LETTER_HEADER.__add__,
    "mqrfh2": RFH2_HEADER.__add__,
}


def found(queue, wanted, choice=AUTOMATIC):
    """The labels, after making sure that the search agrees with the definition."""
    keys = [key for page in search(queue, wanted, choice) for key in page]
    assert keys == [each.key for each in queue.browse() if wanted.matches(each, choice)], wanted
    return [message.label for message in queue.fetch(keys, max_body=0)]


def with_words(queue, text, choice=AUTOMATIC):
    return found(queue, Filter(words=split_words(text)), choice)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("  two\twords ", ("two", "words")),
        ('"a phrase" and', ("a phrase", "and")),
        ('“curly quotes” "not closed yet', ("curly quotes", "not closed yet")),
        ('"sku":"A-1" 5" ""', ('"sku":"A-1"', '5"')),
    ],
)
def test_text_is_split_into_words_and_phrases(text, words):
    assert split_words(text) == words


def test_all_words_must_occur_each_in_any_part(node, orders):
    orders.send("red apple", label="Fruit", type="Invoice", correlation_id="c-77")
    orders.send("red pear", label="Other", properties={"Region": "Bavaria", "qty": 4711})
    assert with_words(orders, "RED") == ["Fruit", "Other"]
    assert with_words(orders, "fruit APPLE invoice C-77") == ["Fruit"]
    assert with_words(orders, "region bavaria 4711 pear") == ["Other"]
    assert with_words(orders, "apple pear") == []
    assert with_words(orders, '"red apple"') == ["Fruit"]
    assert with_words(orders, '"apple red"') == []
    assert with_words(orders, orders.peek().id) == ["Fruit"]
    with node.transaction() as transaction:
        transaction.reject(orders.receive(transaction=transaction), "Rotten inside")
    assert with_words(node.open("orders;deadletter"), "rotten") == ["Fruit"]


@pytest.mark.parametrize("word", ["label", "properties", "sent_at", "content_type", "%", "_", "'"])
def test_neither_field_names_nor_wildcards_match(orders, word):
    orders.send("plain", label="no", properties={"n": 1})
    orders.send(f"with {word} in it", label="yes")
    assert with_words(orders, word) == ["yes"]


@pytest.mark.parametrize(
    ("stored", "sought"),
    [
        ("Привет", "пРИВЕТ"),
        ("ΟΔΟΣ", "οδος"),
        ("Straße", "STRASSE"),
        ("STRASSE", "straße"),
        ("İSTANBUL", "istanbul"),
        ("注文を確認", "確認"),
        ("an 🦉 owl", "🦉"),
    ],
)
def test_any_letter_case_and_script(orders, stored, sought):
    orders.send(stored, label="UTF-8")
    orders.send(stored.encode("utf-16"), label="UTF-16 with a mark")
    orders.send(f"a {stored}".encode("utf-16-be"), label="bare UTF-16")
    orders.send(json.dumps([stored]), label="escaped")
    orders.send(label="property", properties={"p": [{"deep": stored}]})
    orders.send("something else", label="other")
    assert len(with_words(orders, sought)) == 5


@pytest.mark.parametrize("charset", ["cp500", "cp850", "iso-8859-1", "utf-32", "gb18030"])
def test_a_declared_charset(orders, charset):
    orders.send(SENTENCE, label="yes", content_type=f"text/plain; charset={charset}")
    orders.send("Miller", label="no", content_type=f"text/plain; charset={charset}")
    assert with_words(orders, "MÜLLER needle") == ["yes"]


def test_a_chosen_encoding(orders):
    orders.send(SENTENCE.encode("cp500"), label="yes")
    orders.send("ЁЖ".encode("cp855"), label="too short to guess")
    assert with_words(orders, "needle", Choice(encoding="cp500")) == ["yes"]
    assert with_words(orders, "ёж") == []
    assert with_words(orders, "ёж", Choice(encoding="cp855")) == ["too short to guess"]


def test_utf8_text_is_not_taken_for_another_encoding(orders):
    orders.send("A-N-Z", label="no")
    orders.send("需要", label="no")
    orders.send("中é".encode("utf-16"), label="yes")
    assert with_words(orders, "中") == with_words(orders, "é") == ["yes"]


@pytest.mark.parametrize("layer", [each.id for each in LAYERS])
def test_through_every_layer(orders, layer):
    body = WRAPPINGS[layer](SENTENCE.encode())
    assert WRAPPED.match(body)
    orders.send(body, label="yes")
    orders.send(base64.b64encode(body), label="twice")
    orders.send(WRAPPINGS[layer](b"The parcel for Miller went elsewhere"), label="no")
    assert with_words(orders, "müller needle") == ["yes", "twice"]


def test_a_large_body_is_searched_to_its_end_and_across_windows(orders):
    orders.send(b"." * (2**20 - 3) + b"middle" + b"." * 2**20 + b"END", label="large")
    orders.send("mid", label="halves")
    orders.send("dle", label="halves")
    orders.send(label="bulky", properties={"text": "." * 100_000 + "middle"})
    assert with_words(orders, "middle end") == ["large"]
    assert with_words(orders, "middle") == ["large", "bulky"]


def test_a_time_range_includes_its_start_but_not_its_end(orders, clock):
    start = clock()
    for label in "abc":
        orders.send(label=label)
        clock.advance(10)
    assert found(orders, Filter(since=start + 10)) == ["b", "c"]
    assert found(orders, Filter(until=start + 10)) == ["a"]
    assert found(orders, Filter(since=start + 1, until=start + 11)) == ["b"]


def test_a_selector_sees_deliveries_that_were_rolled_back(node, orders):
    orders.send_many([Message(label="tried"), Message(label="fresh")])
    transaction = node.transaction()
    orders.receive(transaction=transaction)
    transaction.rollback()
    assert found(orders, Filter("JMSXDeliveryCount > 1")) == ["tried"]
    assert found(orders, Filter("JMSXDeliveryCount = 1")) == ["fresh"]


def test_bad_input_is_refused(orders):
    with pytest.raises(InvalidSelector):
        orders.keys("qty >")
    with pytest.raises(InvalidSetting, match="2,000 characters"):
        orders.keys(words=["x" * 2001])


def test_a_search_ends_while_others_keep_sending(orders):
    orders.send_many(["needle"] * 5000)
    count = 0
    for page in orders.keys(words=["needle"]):
        orders.send_many(["needle"] * 3000)
        count += len(page)
    assert count == 5000


def test_a_whole_node(node, orders, archive):
    gone = node.create_queue("gone")
    for queue in (orders, archive, gone):
        queue.send_many(["needle", "hay"])
    node.create_queue("front", target="orders")
    choices = {info.address: AUTOMATIC for info in holding_messages(node.describe())}
    gone.delete()
    pages = search_all(node, choices, Filter(words=("needle",)))
    assert sorted(address for address, keys in pages for _ in keys) == ["archive", "orders"]


VOCABULARY = [
    *("Straße", "STRASSE", "kiss", "İz", "ısı", "Ωmega", "οδός", "привет", "中文", "é", "🦉", "a"),
    *("id", "label", "true", "null", "12", "-1.5", "1e+16", "ff 00", "100%", 'say "hi"', "a\\b"),
]
VALUES = [*VOCABULARY, *EVERY_TYPE.values(), 3124, -1.5, 1e16, b"\xff\0", Decimal("0.12"), ["é"]]
ENCODINGS = ["utf-8"] * 4 + ["utf-16", "utf-16-be", "cp1252", "cp500", "shift_jis", "koi8-r"]
WRITINGS = [
    *(str, str, json.dumps),
    lambda text: f"<a>{html.escape(text)}</a>".encode("ascii", "xmlcharrefreplace").decode(),
    lambda text: unicodedata.normalize("NFD", text),
]


def random_message(chance):
    def text(most):
        words = chance.choices(VOCABULARY, k=chance.randrange(most))
        return chance.choice([str, str.upper, str.title])(chance.choice(" -").join(words))

    encoding, written = chance.choice(ENCODINGS), chance.choice(WRITINGS)(text(5))
    body = written.encode(encoding, "replace")
    if chance.random() < 0.2:
        body = chance.randbytes(chance.choice([9, 300])) + body
    if chance.random() < 0.005:
        body = b" " * 70_000 + body
    while chance.random() < 0.06:
        body = chance.choice(list(WRAPPINGS.values()))(body)
    return Message(
        body,
        label=text(2),
        priority=chance.randrange(3),
        type=text(2) or None,
        content_type=chance.choice([None, f"text/plain; charset={encoding}", "a/b; charset=none"]),
        properties={text(2) or "n": chance.choice(VALUES) for _ in range(chance.randrange(3))},
    )


@pytest.mark.parametrize("head_spans", [1, 100], ids=["in file order", "in queue order"])
def test_search_agrees_with_the_definition_on_random_messages(
    orders, clock, monkeypatch, head_spans
):
    monkeypatch.setattr("engine.local.search.whole_queue._HEAD_SPANS", head_spans)
    monkeypatch.setattr("engine.local.search.whole_queue._LEAST_ROWS", 80)
    monkeypatch.setattr("engine.local.search.whole_queue._MOST_ROWS", 80)
    chance, start, other = random.Random(head_spans), clock(), orders.node.create_queue("other")
    for _ in range(5):
        orders.send_many(random_message(chance) for _ in range(70))
        other.send_many(random_message(chance) for _ in range(3))
        clock.advance(1)
    delete(orders, [each.key for each in orders.browse()][::9])
    counts = [len(found(orders, Filter(words=(word.swapcase(),)))) for word in VOCABULARY]
    assert min(counts) > 0
    for _ in range(12):
        words = [word[chance.randrange(len(word)) :] for word in chance.sample(VOCABULARY, 2)]
        selector = chance.choice(["", "JMSPriority > 0", "n IS NULL AND JMSType LIKE '%s%'"])
        since = chance.choice([None, start + 2])
        found(orders, Filter(selector, tuple(words), since, chance.choice([None, start + 4])))


@pytest.mark.parametrize(
    "text",
    [
        *("qty > 2", "qty >", "a=b", 'region = "EU"', "a != 1", "a == 1", "(a = 1", "5 < qty"),
        *("name like 'a%'", "a LIKE", "a in (", "a is not null", "a IS NUL", "qty between 1 and"),
        *("NOT paid", "paid AND NOT sent", "paid and qty > 2", "qty * 2 > 9", "JMSPriority"),
        *("order.total > 5", "'x' = a AND ) b"),
    ],
)
def test_an_attempt_at_a_selector_is_known(text):
    assert looks_like_selector(text)


@pytest.mark.parametrize(
    "text",
    [
        *("", "urgent", "not found", "NOT FOUND", "error in payment", "black and white", "<order>"),
        *('"qty > 2"', "it is late", "https://example.org/?a=b", "42</id>", "CHECKIN", "it's"),
    ],
)
def test_plain_words_are_not_taken_for_a_selector(text):
    assert not looks_like_selector(text)

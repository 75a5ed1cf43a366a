import random
from collections import Counter

import pytest

from engine import Message
from engine.bodies import read, unwrap
from engine.bodies.glimpse import glimpse, plain_glimpse
from engine.operations.mending import Mend

JSON = b'{"who":"Marisol Quintero","order":48213}'
SENTENCES = [
    "Hello",
    JSON.decode(),
    "Grüße aus Köln",
    "Заказ отправлен",
    "Η παραγγελία στάλθηκε",
    "تم شحن الطلب",
    "คำสั่งซื้อ 42",
    "您的订单已经发货，请注意查收。\n",
    "訂單 4711 已經出貨",
    "ご注文を確認しました 42",
    "주문이 완료되었습니다",
    "ok 🦉🦉 done",
]


@pytest.mark.parametrize("size", [16, 20, 32, 64])
def test_random_bytes_are_not_taken_for_text(size):
    chance = random.Random(size)
    bodies = (unwrap(chance.randbytes(size)) for _ in range(500))
    encodings = Counter(each.inside.encoding for each in bodies if each.format.is_text)
    assert not any(each.startswith("utf-16") for each in encodings)
    assert encodings.total() <= 5


def test_text_behind_a_length_or_an_amqp_prefix_is_not_taken_for_utf16():
    for length in range(8, len(JSON) + 1):
        for prefix in (length.to_bytes(2), length.to_bytes(4), b"\0Sw\xa1" + bytes([length])):
            assert unwrap(prefix + JSON[:length]).inside.encoding == "utf-8"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_real_wide_text_stays_readable(encoding):
    shown = ["".join(read(each.encode(encoding)).pages(indented=False)) for each in SENTENCES]
    assert [each.removeprefix("\ufeff") for each in shown] == SENTENCES


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Preis 19,90 €", "cp1252"),
        ("Привет мир", "cp1251"),
        ("Łódź", "cp1250"),
        ("订单已发货", "gbk"),
        ("a+AOk-b", "ascii"),
        ("x" * 20_000 + " Grüße aus Köln, schöne Tage", "cp1252"),
    ],
    ids=lambda each: each[-12:],
)
def test_short_or_late_legacy_text_stays_readable(text, encoding):
    body = unwrap(text.encode(encoding))
    assert (body.format.is_text, body.inside.text) == (True, text)


@pytest.mark.parametrize("content_type", [None, "text/plain"])
@pytest.mark.parametrize("name", ["amqp_content_encoding", "content-encoding"])
def test_a_charset_in_the_content_encoding_is_honoured(name, content_type):
    properties = {name: "ISO-8859-15"}
    message = Message(b"19,90 \xa4", content_type=content_type, properties=properties)
    assert message.text == glimpse(message) == plain_glimpse(message) == "19,90 €"
    assert Mend("€", "œ").apply(message).body == b"19,90 \xbd"
    assert Message("€", content_type=content_type, properties=properties).text == "€"


@pytest.mark.parametrize(
    ("content_type", "encoding", "charset"),
    [
        ("text/plain; charset=cp1251", "ISO-8859-15", "cp1251"),
        ("text/plain", "gzip:UTF-16", "UTF-16"),
        *((None, each, "utf-8") for each in ("gzip", "base64", "zlib", "identity", "", 7)),
    ],
)
def test_the_content_type_wins_and_gzip_is_no_charset(content_type, encoding, charset):
    properties = {"amqp_content_encoding": encoding}
    assert Message(content_type=content_type, properties=properties).charset == charset


def test_declared_utf16_in_javas_order_or_untrue_is_not_shown_as_chinese():
    declared = "application/json; charset=UTF-16"
    unmarked, untrue = (
        Message(each, content_type=declared) for each in (JSON.decode().encode("utf-16-be"), JSON)
    )
    assert unmarked.text == JSON.decode()
    for message in (unmarked, untrue):
        assert (plain_glimpse(message) or glimpse(message)) == JSON.decode()

"""Selectors name any header with an @."""

import pytest

from engine import InvalidSelector, Message
from engine.model.headers import HEADERS
from engine.query.selectors import compile_selector
from engine.query.selectors.guessing import looks_like_selector


@pytest.mark.parametrize(
    "selector",
    [
        "@label = 'one' AND label = 'two'",
        "@routing_key LIKE 'a.%' AND @exchange = ''",
        "@message_class = 'normal' AND NOT @express AND @type IS NULL",
        "@sent_at = 1700000000.5 AND @sent_at BETWEEN '2023-11-01' AND '2023-12-01'",
        "@extension = '00ff' AND @acknowledge = '[]'",
    ],
)
def test_a_header_has_the_value_that_json_shows(selector):
    message = Message(
        label="one",
        properties={"label": "two"},
        exchange="",
        routing_key="a.b",
        sent_at=1700000000.5,
        extension=b"\0\xff",
    )
    assert compile_selector(selector)(message)
    assert not compile_selector(selector)(Message(express=True))
    assert looks_like_selector(selector)


def test_a_misspelt_header_is_an_error_and_a_lone_one_is_a_word():
    with pytest.raises(InvalidSelector, match="nearest is @routing_key"):
        compile_selector("@routingKey = 'a'")
    assert not looks_like_selector("@bob")


def test_searches_and_reads_agree_on_every_header(orders):
    orders.send_many([Message("a"), Message("bb", label="x", routing_key="k")])
    first, second = orders.browse()
    by_value = [f"@{name} = {getattr(second, name)!r}" for name in ("key", "size", "routing_key")]
    for selector in by_value:
        assert [key for page in orders.keys(selector) for key in page] == [second.key]
        assert orders.peek(selector=selector) == second
    for selector in [f"@arrived_at >= {first.arrived_at}", *(f"@{n} IS NULL" for n in HEADERS)]:
        wanted = [each.key for each in (first, second) if compile_selector(selector)(each)]
        assert [key for page in orders.keys(selector) for key in page] == wanted
        assert [each.key for each in orders.browse(selector)] == wanted
    assert orders.receive(selector=by_value[0]).body == b"bb"

import json
from datetime import UTC, datetime
from decimal import Decimal
from itertools import product
from pathlib import Path
from uuid import UUID

import pytest

from engine import InvalidSelector, Message
from engine.query.selectors import compile_selector

SUITE = json.loads(Path(__file__).with_name("selectors.json").read_text(encoding="utf-8"))
MESSAGES = [Message(**headers) for headers in SUITE["messages"]]
VALID = {case["selector"]: case["matches"] for case in SUITE["cases"] if "matches" in case}
INVALID = [case["selector"] for case in SUITE["cases"] if case.get("invalid")]
PROPERTIES = {"n": 7, "x": 0.5, "s": "7", "t": True, "größe": 2, "数量": 3, "b": b"7", "z": None}
PROPERTIES |= {
    "price": Decimal("12.50"),
    "tenth": Decimal("0.1"),
    "huge": Decimal("12345678901234567890.12"),
    "void": Decimal("sNaN"),
    "nan": float("nan"),
    "rate": 0.1,
    "due": datetime(2027, 1, 31, 14, 30, tzinfo=UTC),
    "day": "2027-01-20",
    "guid": UUID("55ee8f32-cce9-11cf-b108-0020afd61ce9"),
    "tags": ["a", 1],
    "map": {"a": 1, "b": Decimal("2.5")},
}


def labels(messages):
    return sorted(message.label for message in messages)


def truth(condition):
    """True, False, or None for unknown."""
    message = Message(properties=PROPERTIES)
    if compile_selector(condition)(message):
        return True
    return False if compile_selector(f"NOT ({condition})")(message) else None


def test_the_suite_selects_the_listed_messages():
    assert len(VALID) + len(INVALID) == len(SUITE["cases"])
    assert {text: labels(filter(compile_selector(text), MESSAGES)) for text in VALID} == VALID


@pytest.mark.parametrize("selector", INVALID)
def test_the_suite_s_malformed_selectors_are_refused(selector):
    with pytest.raises(InvalidSelector) as refusal:
        compile_selector(selector)
    assert 0 <= refusal.value.position <= len(selector)


def test_browse_receive_and_subscriptions_agree_with_the_suite(node, orders):
    prices, transaction = node.create_topic("prices"), node.transaction()
    sample = {text: prices.subscribe(selector=text) for text in list(VALID)[::3]}
    for target in (orders, prices):
        target.send_many(MESSAGES)
    for text, subscription in sample.items():
        assert labels(orders.browse(text)) == labels(subscription.browse()) == VALID[text]
        taken = orders.receive_many(99, selector=text, transaction=transaction)
        assert labels(taken) == VALID[text]
        transaction.rollback()


@pytest.mark.parametrize(
    ("expected", "conditions"),
    [
        (True, ["n / 2 = 3", "-n / 2 = -3", "n / 2.0 = 3.5", "1.0 / 0 > 1e308"]),
        (True, ["9223372036854775807 + 1 = -9223372036854775808"]),
        (True, ["NOT n = 8", "NOT n = 7 OR t", "NOT NOT t"]),
        (True, ["missing = 1 OR t", "missing IS NULL", "z IS NULL", "b IS NOT NULL"]),
        (True, ["größe = 2", "数量 = 3"]),
        (True, ["n = 7L", "x = .5f", "x = 5e-1D", "n = 0x7", "n + 1 = 010", "n = 7.", "n = +7"]),
        (False, ["NOT n = 7", "NOT n = 8 AND NOT t", "missing = 1 AND NOT t"]),
        (False, ["s = 7", "s > 1", "t = 1"]),
        (None, ["s <> 7", "n <> '7'", "t <> 1", "s > s", "t > t", "n LIKE '7'", "n IN ('7')"]),
        (None, ["missing = 1", "missing <> 1", "missing + 1 > 0", "missing = 1 AND t", "z = z"]),
        (None, ["missing IN ('a')", "missing NOT LIKE 'a'", "missing NOT BETWEEN 1 AND 2"]),
        (None, ["s + 1 = 8", "s + s = '77'", "-s = -7", "n / 0 = 0"]),
    ],
)
def test_the_specification_holds_where_brokers_depart_from_it(expected, conditions):
    assert {each: truth(each) for each in conditions} == dict.fromkeys(conditions, expected)


@pytest.mark.parametrize(
    ("expected", "conditions"),
    [
        (True, ["price > 10", "price = 12.5", "price <> 12", "price = '12.5'", "-price = -12.5"]),
        (True, ["tenth = 0.1", "tenth = .1f", "tenth = rate", "tenth * 3 = 0.1 + 0.2"]),
        (True, ["price / 4 = 3.125", "price + n = 19.5", "price * x = 6.25", "tenth * n = n * .1"]),
        (True, ["huge = 12345678901234567890.12", "huge + 0.01 > 12345678901234567890.12"]),
        (True, ["price BETWEEN 12.5 AND 13", "price IN (-1, 12.5)", "price IN ('12.500')"]),
        (True, ["price LIKE '12.%'", "n IN (+7, 8)", "x NOT IN (1, 2)", "rate IN (0.1)"]),
        (False, ["price < 10", "price NOT BETWEEN 12 AND 13", "huge = 12345678901234567890.13"]),
        (None, ["price = 'dear'", "price = t", "price / 0 > 1", "price > due", "s IN (7)"]),
        (None, ["void > 1", "void = void", "void + 1 <> 1", "nan > 1", "nan <> price"]),
        (True, ["due = '2027-01-31T15:30+01:00'", "due > '2027-01-02'", "due > day", "due <= due"]),
        (True, ["due BETWEEN '2027-01-01' AND '2027-03-01'", "due IN ('2027-01-31 14:30Z')"]),
        (True, ["due LIKE '2027-01-31T%'", "day > '2027-01-19'", "JMSTimestamp < '2000-01-01'"]),
        (None, ["due > 5", "due = 'soon'", "due + 1 > 0", "n > '2027-01-01'", "s < '2027-01-01'"]),
        (True, ["guid = '{55EE8F32-CCE9-11CF-B108-0020AFD61CE9}'", "guid LIKE '55EE%'"]),
        (True, ["b = b", "b = '37'", "b IN ('00', '37')", "b <> 'ff 00'"]),
        (True, ["""tags = '["a",1]'""", """map = '{"b":"2.5","a":1}'""", """tags LIKE '%"a"%'"""]),
        (None, ["guid = 'x'", "guid > 1", "guid > guid", "b = 7", "tags = 'a'", "tags = map"]),
    ],
)
def test_the_types_that_jms_lacks_compare_by_value_or_are_unknown(expected, conditions):
    assert {each: truth(each) for each in conditions} == dict.fromkeys(conditions, expected)


def test_no_pair_of_values_makes_a_selector_raise_or_hold_with_its_negation():
    message = Message(properties=PROPERTIES)
    for left, right in product([*PROPERTIES, "JMSTimestamp", "1e-400", "0.0"], repeat=2):
        for test in (f"{left} = {right}", f"{left} < {right}", f"{left} / {right} > {left} * 2"):
            assert not compile_selector(f"({test}) AND NOT ({test})")(message)


def test_text_that_is_read_as_a_number_keeps_its_fraction():
    selects = compile_selector("convert_string_expressions:NOT (qty > 2)")
    texts = ["1", "2", "2.5", "3", "many"]
    assert [each for each in texts if selects(Message(properties={"qty": each}))] == ["1", "2"]


def test_headers_can_be_selected_on(orders, clock):
    id = orders.send("x", express=True)
    selector = f"JMSMessageID = '{id}' AND JMSTimestamp = {int(clock.now * 1000)}"
    assert orders.peek(selector=f"{selector} AND JMSDeliveryMode = 'NON_PERSISTENT'")
    assert orders.receive(selector="JMSXDeliveryCount = 1")


@pytest.mark.parametrize(
    "marked",
    [
        *("n = ^", "n = 1 ^n", "n ^!= 1", "s = ^'open", 's = ^"x"', "(n = 1^", "n = ^1.2.3"),
        *("n = ^9223372036854775808", "^'a' + 1 = 2", "n > ^'a'", "^1 + 1", "n = 1 ^= t"),
        *("s IN ('a', ^1)", "s LIKE 'a' ESCAPE ^'ab'", "t AND ^OR", "n = ^09", "n = ^1e999"),
        "due > ^'2027-13-01'",
        "n IN (1, ^'a')",
    ],
)
def test_an_error_points_at_its_position(marked):
    with pytest.raises(InvalidSelector, match=f"character {marked.index('^') + 1} ") as refusal:
        compile_selector(marked.replace("^", ""))
    assert refusal.value.position == marked.index("^")


def test_a_blank_selector_is_no_filter(orders):
    orders.send("x")
    assert orders.receive(selector=" \t").text == "x"


def test_the_longest_selector_works_and_a_longer_one_is_refused():
    for longest in ("t" + " AND t" * 3333, "0 < n" + "+n" * 9997):
        assert compile_selector(longest.ljust(20_000))(Message(properties=PROPERTIES))
        with pytest.raises(InvalidSelector, match="20,000"):
            compile_selector(longest.ljust(20_001))


@pytest.mark.parametrize(
    ("opening", "closing"), [("(", ")"), ("NOT ", ""), ("z OR t AND t = (", ")")]
)
def test_the_deepest_selector_works_and_a_deeper_one_is_refused(opening, closing):
    assert truth(f"{opening * 100}t{closing * 100}")
    with pytest.raises(InvalidSelector, match="100 levels"):
        compile_selector(f"{opening * 101}t{closing * 101}")


def test_nesting_that_outgrows_the_stack_is_refused_like_any_other():
    with pytest.raises(InvalidSelector):
        compile_selector("t OR t AND n BETWEEN 1 + 2 * (" * 100)


def test_a_pattern_with_many_wildcards_does_not_backtrack():
    matches = compile_selector(f"s LIKE '{'%a' * 200}b'")
    assert not matches(Message(properties={"s": "a" * 10_000}))


def test_selector_text_is_never_sql(orders):
    hostile = "'; DROP TABLE messages; --"
    orders.send_many(["other", Message("x", properties={"s": hostile})])
    assert orders.receive(selector=f"s = ''{hostile}'").text == "x"
    assert orders.depth() == 1

"""A field has one spelling, and one value in selectors, columns and sorting."""

import gzip
import json
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Acknowledge, InvalidSelector, InvalidSetting, Message
from engine.bodies import read
from engine.query.fields import HEADER_FIELDS, Field, Origin, body_field, parse_field, parse_fields
from engine.query.paths import Walker, field_at
from engine.query.selectors import check_jms, compile_selector
from engine.query.selectors.guessing import looks_like_selector
from engine.query.selectors.writing import all_of, selector_for
from engine.query.values import plain, values_of

ORDER = {
    "total": 612.5,
    "paid": True,
    "note": None,
    "zip": "01234",
    "ship-to": {"country": "NO"},
    "lines": [{"sku": "A", "qty": 1, "price": 90}, {"sku": "B", "qty": 9, "price": 2}],
    "none": [],
}
XML = """<order id="7" paid="true"><total currency="EUR">612.50</total><zip>01234</zip>
<line><sku>A</sku><qty>1</qty></line><line><sku>B</sku><qty>9</qty></line></order>"""


def truth(condition, message):
    """True, False, or None for unknown."""
    if compile_selector(condition)(message):
        return True
    return False if compile_selector(f"NOT ({condition})")(message) else None


def check(message, true=(), false=(), unknown=()):
    expected = dict.fromkeys(true, True) | dict.fromkeys(false, False) | dict.fromkeys(unknown)
    assert {each: truth(each, message) for each in expected} == expected


@given(st.text("aN1-.$@[]' e+,é", min_size=1) | st.sampled_from(["and", "not-a", "JMSType"]))
def test_any_name_is_spelt_so_that_it_is_read_back(name):
    for field in (Field(Origin.PROPERTY, name), body_field([name, 0, name])):
        assert parse_field(str(field)) == field
        message = Message({name: [{name: 1}]}, properties={name: 1})
        assert compile_selector(f"{field} = 1")(message)


def test_spellings():
    text = "qty, [a, b],[qty] ,@label,JMSType,$['a'].b[*],$.order.@id,x-retries,A.B"
    spelt = "qty [a, b] qty @label JMSType $.a.b[*] $.order.@id x-retries A.B"
    assert " ".join(map(str, parse_fields(text))) == spelt


@pytest.mark.parametrize("text", ["", "a b", "a,b", "@lable", "$.", "$.a[", "[]", "1", "$.a b"])
def test_what_is_no_field_is_refused(text):
    with pytest.raises(InvalidSetting):
        parse_field(text)


def test_a_hyphenated_name_is_that_property_where_there_is_one():
    own = {"x-retries": 2, "MT-Reason": "fault", "in-reply-to": "a", "x-b3-1d": "f", "x-on": True}
    check(
        Message(properties=own | {"x": 9, "retries": 1, "a": 7, "b": 2, "A.B": 1}),
        true=[
            *("x-retries = 2", "x-retries * 3 = 6", "5 - x-retries = 3", "-x-retries = -2"),
            *("x-retries IN (1, 2)", "x-retries IS NOT NULL", "x - retries = 8", "x-on", "A.B = 1"),
            *("MT-Reason LIKE 'fa%'", "MT-Reason IN ('fault')", "in-reply-to = 'a'"),
            *("x-b3-1d = 'f'", "x-retries + a-b*2 = 5", "[x-retries] BETWEEN 1 AND 2"),
        ],
        false=["MT-Reason IS NULL", "x-retries = 8"],
    )
    check(
        Message(),
        true=["MT-Reason IS NULL", "[any name] IS NULL"],
        false=["x-retries IS NOT NULL"],
        unknown=["x-retries = 2", "MT-Reason LIKE '%'", "MT-Reason IN ('fault')"],
    )


@pytest.mark.parametrize(
    "condition",
    [
        *("a-b = 5", "a-b*2 = 3", "2*a-b = 12", "10-a-b = 1", "-a-b = -9", "(a-b)*2 = 10"),
        *("14/-a-b = -4", "a-1 = 6", "a-1.5 = 5.5", "a-1. = 6", "a-1e+1 = -3", "a-1e-1 = 6.9"),
        *("a-.5 = 6.5", "a-0x2-b = 3", "JMSPriority-b = 2", "a-@priority = 3", "a-NULL IS NULL"),
        *("-a BETWEEN-8 AND-6", "a = 1 OR-b < 0", "NOT-a > 0", "b BETWEEN.5 AND 2", "a-b IN (5)"),
    ],
)
def test_otherwise_it_is_the_subtraction_that_jms_reads(condition):
    assert truth(condition, Message(properties={"a": 7, "b": 2}))


@pytest.mark.parametrize(
    "body",
    [json.dumps(ORDER), gzip.compress(json.dumps(ORDER).encode()), ORDER],
    ids=["json", "gzip", "map"],
)
def test_paths_in_a_body_with_types(body):
    check(
        Message(body, properties={"limit": 500}),
        true=[
            *("$.total > limit", "$.total-12 = 600.5", "$.paid", "$.ship-to.country = 'NO'"),
            *("$.lines[1].sku = 'B'", "$.lines[*].sku = 'B'", "$.lines[*].sku <> 'B'"),
            *("$.note IS NULL", "$.nothing.here IS NULL", "$.none[*] IS NULL", "$.none = '[]'"),
            "$.lines[*].sku = 'A' AND $.lines[*].sku = 'B'",
        ],
        false=[
            *("$.zip = 1234", "$.lines[*].sku = 'C'", "$.lines[*].qty BETWEEN 2 AND 8"),
            *("$.lines[*].qty * $.lines[*].price > 100", "NOT $.lines[*].sku = 'A'"),
        ],
        unknown=["$.nothing = 1", "$.lines[2].sku = 'A'", "$.none[*] = 1", "$.lines.sku = 'A'"],
    )


def test_text_without_a_type_compares_as_what_it_spells():
    check(
        Message(XML),
        true=[
            *("$.order.total > 500", "$.order.total = 612.5", "$.order.total = '612.50'"),
            *("$.order.@id * 2 = 14", "$.order.@id IN (7)", "$.order.@paid = TRUE"),
            *("$.order.zip LIKE '01%'", "$.order.line[*].qty > 8", "$.order.line[1].sku = 'B'"),
            *("$.order.line.sku = 'A'", "$.order.zip[*] = 1234", "$.order.total > $.order.@id"),
        ],
        unknown=["$.order.total.@currency > 1"],
    )
    table = Message("sku,qty,zip\nA,10,01234\nB,9,20095\n", content_type="text/csv")
    check(table, true=["$[0].qty > 9", "$[*].zip = '20095'", "$[*].zip LIKE '2%'"])


@pytest.mark.parametrize(
    "message",
    [
        Message('{"total": 61'),
        Message(gzip.compress(b'{"total": 61}')[:-9]),
        Message(headers_only=True),
        Message(b'{"total": 61}' + b" " * 2**23),
    ],
    ids=["cut", "cut layer", "not read", "too long"],
)
def test_nothing_is_known_of_a_body_that_cannot_be_read(message):
    check(message, unknown=["$.total > 5", "$.total IS NULL", "$.total IS NOT NULL", "$[*] = 1"])
    check(message, true=["$.total > 5 OR JMSPriority = 4"])


def test_one_comparison_goes_through_one_list():
    with pytest.raises(InvalidSelector, match="only one list"):
        compile_selector("$.a[*] = $.b[*]")


def test_the_headers_of_jms():
    check(Message(), true=["JMSExpiration = 0", "NOT JMSRedelivered", "JMSReplyTo IS NULL"])
    message = Message(sent_at=100.0, time_to_live=5, delivery_count=1, reply_to="back")
    check(message, true=["JMSExpiration = 105000", "JMSRedelivered", "JMSReplyTo = 'back'"])


def test_the_selector_for_a_value_picks_its_message():
    values = [
        1,
        -(2**63),
        0.1,
        -1e300,
        float("inf"),
        True,
        "it's",
        "",
        None,
        b"\0",
        [1.5],
        {"a": 1},
    ]
    values += [Decimal("1234567890123456789012"), Decimal("1E+500"), UUID(int=1), datetime.now(UTC)]
    body = '{"big": 12345678901234567890123, "list": [1.5, "a", null], "e": -1E-7}'
    properties = {f"odd name {at}": value for at, value in enumerate(values)}
    message = Message(body, properties=properties, acknowledge=Acknowledge(1), sent_at=1.1)
    fields = [*HEADER_FIELDS, *(Field(Origin.PROPERTY, name) for name in properties)]
    fields += parse_fields("$.big, $.list, $.list[*], $.e, $.missing")
    selectors = list(map(selector_for, fields, values_of(message, fields)))
    assert [each for each in selectors if not compile_selector(each)(message)] == []
    assert compile_selector(all_of(["", *selectors]))(message)
    assert not compile_selector(all_of(["TRUE OR TRUE", "FALSE"]))(message)


@pytest.mark.parametrize("body", [XML, '{"a": 1, "a": 5, "l": [2, {"b c": 3}], "0": {"": 4}}'])
def test_each_field_of_a_tree_has_a_path(body):
    reading = read(body.encode())
    tree, walker = reading.tree, Walker(reading.tree, reading.body)
    leaves = [each for each in range(len(tree)) if not tree.shape(each).is_branch]
    fields = [field_at(tree, each) for each in leaves]
    assert values_of(Message(body), fields) == [plain(walker.value(each)) for each in leaves]


@pytest.mark.parametrize("text", ["$.a > 1", "[a b] = 1", "x-a = 1", "A.B IS NULL", "@size > 1"])
def test_these_are_selectors_but_not_for_a_jms_broker(text):
    assert looks_like_selector(text)
    with pytest.raises(InvalidSelector, match="The broker runs"):
        check_jms(text)
    check_jms("a - b > 1 AND JMSType = 'a.b-c'")


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        ("x-retries = 2", True),
        ("x-retries = '2'", True),
        ("x-retries + 1 IN (3, 4)", True),
        ("NServiceBus.Retries BETWEEN 9 AND 11", True),
        ("NOT (NServiceBus.Retries > 2)", False),
        ("[qty] > 2 AND x-urgent = TRUE", True),
        ("qty > 2", False),  # as in JMS
        ("x-note > 2 OR NOT (x-note > 2)", False),
    ],
)
def test_text_compares_as_what_it_spells_under_a_name_that_jms_lacks(selector, matches):
    texts = {"x-retries": "2", "NServiceBus.Retries": "10", "qty": "3", "x-urgent": "True"}
    message = Message(properties=texts | {"x-note": "many"})
    assert compile_selector(selector)(message) is matches

"""The quick way through JSON gives what the tree gives."""

import json
from codecs import BOM_UTF8

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from engine import Message
from engine.bodies import unwrap
from engine.query.fields import body_field, parse_fields
from engine.query.paths import read_body, read_quickly, read_tree
from engine.query.plain_json import is_utf8, json_reader

NAMES = ["a", "b", "é", "", 'q"', "0"]
SPELT_NAMES = st.sampled_from([*map(json.dumps, NAMES), '"\\u0061"', '"é"'])
SCALARS = st.sampled_from(
    [
        *("0", "-0", "-0.0", "1.50", "1e2", "1E-400", "1e400", "1e99999999999999999999", "7"),
        *(str(2**63 - 1), str(2**63), str(-(2**63) - 1), str(2**64), "9" * 30, "9" * 5000),
        *("true", "false", "null", "NaN", "-Infinity", '"null"', '"12"', '""', '"é😀"'),
        *('"\\ud83d\\ude00"', '"\\ud83d"', '"\\n\\/\\u0000"', '"a\tb"', '"\\x"', "01", "1.", "+1"),
    ]
)


def _object(members):
    return "{" + ", ".join(f"{name}:{value}" for name, value in members) + "}"


def _branches(values):
    objects = st.lists(st.tuples(SPELT_NAMES, values), max_size=4).map(_object)
    return objects | st.lists(values, max_size=3).map(lambda items: f"[{','.join(items)}]")


@st.composite
def documents(draw):
    data = draw(_branches(st.recursive(SCALARS, _branches, max_leaves=6))).encode()
    at = draw(st.integers(0, len(data)))
    spoiled = data[:at] + draw(st.sampled_from([b"\xff", b",", b'"', b"\n{}", b"\0"])) + data[at:]
    forms = [data, data, data, BOM_UTF8 + data, b" \r\n" + data + b"\n", data[:at], spoiled]
    return draw(st.sampled_from([*forms, data.decode().encode("utf-16")]))


STEPS = st.sampled_from([*NAMES, "a", "a", "b", 0, 1, ...])
PATHS = st.lists(st.lists(STEPS, min_size=1, max_size=3).map(body_field), min_size=1, max_size=2)
TYPES = st.sampled_from([None, "application/json", "text/csv", "text/plain; charset=latin-1"])


@settings(max_examples=300, deadline=None)
@given(documents(), PATHS, TYPES)
@example(b'{"a": {"b": 1}, "a": {"c": 2}}', parse_fields("$.a.b, $.a.c"), None)
@example(b'{"a": 1, "a": 2}', parse_fields("$.a[0], $.a[*]"), None)
@example(b'{"a": null}', parse_fields("$.a[0], $.a[*], $.a.b"), None)
def test_it_equals_the_tree(data, paths, content_type):
    # As text, since 1 equals 1.0 and True.
    expected = repr(read_tree(unwrap(data, content_type), paths))
    assert repr(read_body(Message(data, content_type=content_type), paths)) == expected
    if not content_type and is_utf8(data):
        for columns in filter(None, [json_reader(tuple(paths)).columns([memoryview(data)])]):
            assert repr(dict(zip(paths, [each for [each] in columns], strict=True))) == expected


@pytest.mark.parametrize("content_type", [None, "application/vnd.masstransit+json", "text/plain"])
@pytest.mark.parametrize("mark", [b"", BOM_UTF8])
def test_usual_json_is_read_quickly(content_type, mark):
    body = mark + '{"to": {"city": "Tromsø"}, "lines": [{"n": 1}, {"n": 2}], "id": 7}'.encode()
    paths = parse_fields("$.to.city, $.lines[*].n, $.id.part")
    found = read_quickly(Message(body, content_type=content_type), paths)
    assert list(found.values()) == ["Tromsø", (1, 2), None]

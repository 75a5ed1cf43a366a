import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.bodies import read
from engine.bodies.indenting import Nesting, indent
from engine.bodies.outline import outline
from tests.engine.bodies.support import Read

TRICKY = '{"t":"2020-01-01T00:00:00.10+05:30","p":1.10,"k":1,"k":2,"n":9007199254740993}'
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('"\\[]{},: é😀a\n', max_size=6),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text('"\\{a'), inner, max_size=3)
    ),
)


def test_only_white_space_differs():
    shown = "".join(read(TRICKY.encode()).pages())
    assert shown.count("\n") == 7
    assert "".join(shown.split()) == TRICKY


def test_fields_stay_as_they_were_sent():
    tree = Read(TRICKY.encode()).tree
    assert list(zip(tree.names, tree.values, strict=True))[1:] == [
        *(("t", "2020-01-01T00:00:00.10+05:30"), ("p", "1.10")),
        *(("k", "1"), ("k", "2"), ("n", "9007199254740993")),
    ]
    assert Read(b"[1e400, -0, %s]" % (b"7" * 5000)).tree.values[1:] == ["1e400", "-0", "7" * 5000]


def test_paths():
    assert Read(rb'{"a": [{"b c": null}], "\u00e9": "\n"}').fields == {
        '$.a[0]["b c"]': ("null", "null"),
        "$.é": ("\n", "string"),
    }


@settings(derandomize=True, deadline=None)
@given(st.lists(VALUES, min_size=1), st.integers(1, 9))
def test_indenting_agrees_with_the_library_and_bears_any_cut(value, step):
    text = json.dumps(value, ensure_ascii=False)
    assert indent(text, Nesting()) == json.dumps(value, ensure_ascii=False, indent=2) + "\n"
    state, pieces = Nesting(), []
    for start in range(0, len(text), step):
        pieces.append(indent(text[start : start + step], state))
        state = state.after(text[start : start + step])
    assert (json.loads("".join(pieces)), state) == (value, Nesting())


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"a": 1, "b": "cu', "line 1, column 18: it is cut short"),
        ('{"a": 1,\n "b" 2}', "line 2, column 6: a colon is expected, not “2”"),
        ('{"a": 1,}', "line 1, column 9: a name in double quotes is expected, not “}”"),
        ('{"a": 1} x', "line 1, column 10: the end is expected, not “x”"),
        (r'{"a": 1, "b": "\q"}', "line 1, column 16: the escape sequence is not valid"),
    ],
)
def test_damage_is_placed_and_what_came_before_is_kept(text, problem):
    damaged = Read(text.encode())
    assert damaged.notes == f"Reading the JSON stopped at {problem}."
    assert damaged.fields == {"$.a": ("1", "number")}


def test_the_depth_limit():
    assert Read(b"[" * 200 + b"]" * 200).notes == ""
    assert "more than 200 levels" in Read(b"[" * 201 + b"]" * 201).notes
    deep = read(b"[" * 1_000_000)
    assert "more than 200 levels" in deep.notes[0]
    assert sum(map(len, deep.pages())) < 1_100_000


def test_lines_and_records_make_tables():
    lines = Read(
        b'{"a": 1, "to": {"city": "Oslo"}}\r\n\r\n{"b": 2, "a": 3}\r\n', "application/json"
    )
    assert (lines.trail, lines.notes) == (["JSON Lines"], "")
    assert lines.table() == [["a", "to.city", "b"], ["1", "Oslo", None], ["3", None, "2"]]
    assert Read(b'{"page": {"items": [[1, 2], [3]]}}').table() == [
        ["0", "1"],
        ["1", "2"],
        ["3", None],
    ]
    assert Read(b'{"tags": ["a", "b"]}').tree.tables == []


def test_a_tree_is_the_same_after_passing_between_processes():
    tree = Read(TRICKY.encode()).tree
    assert outline(pickle.loads(pickle.dumps(tree))) == outline(tree)

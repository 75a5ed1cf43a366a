"""Whatever is done to a sample, it is read without a crash, a hang or runaway memory."""

import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Message
from engine.bodies import Choice, read
from engine.bodies.glimpse import glimpse
from engine.bodies.outline import summary
from engine.bodies.registry import KINDS
from engine.bodies.text.marks import marked
from engine.query.fields import parse_field
from engine.query.paths import field_at
from tests.engine.bodies.support import INDEX, sample

MOST_BYTES = 64 * 2**20
# What a length or a count looks like when it is huge, in various encodings.
NASTY = [b"\xff" * 8, b"\x7f\xff\xff\xff", b"\xff\xff\xff\x7f", b"\xfe\xff\xff\xff\x0f", bytes(8)]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 2**16), st.integers(0, 8), st.binary(max_size=4) | st.sampled_from(NASTY)
    ),
    min_size=1,
    max_size=4,
)
each_sample = pytest.mark.parametrize("entry", INDEX, ids=lambda entry: entry["kind"])


def look_at(data, content_type, format=None):
    reading = read(data, content_type, Choice(format))
    tree = reading.tree
    shown = marked("".join(reading.pages()) + glimpse(Message(data, content_type=content_type)))
    for field in range(min(len(tree), 20)):
        assert parse_field(str(field_at(tree, field))) == field_at(tree, field)
        shown += marked(tree.path_text(field) + summary(tree, field))
    shown.encode()
    assert reading.body.sent == data
    return reading


@each_sample
def test_cut_anywhere(entry):
    data = sample(entry["kind"])
    for length in range(0, len(data), max(1, len(data) // 150)):
        look_at(data[:length], entry.get("content_type"))


@each_sample
def test_mutated(entry):
    data, content_type = sample(entry["kind"]), entry.get("content_type")
    format = look_at(data, content_type).body.format.id

    @settings(derandomize=True, deadline=None, max_examples=40, database=None)
    @given(EDITS)
    def check(edits):
        mutated = bytearray(data)
        for at, length, new in edits:
            mutated[at % (len(data) + 1) : at % (len(data) + 1) + length] = new
        tracemalloc.start()
        try:
            look_at(bytes(mutated), content_type)
            look_at(bytes(mutated), None, format)
            assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
        finally:
            tracemalloc.stop()

    check()


@pytest.mark.parametrize("format", KINDS)
def test_any_sample_read_as_any_format(format):
    for entry in INDEX:
        look_at(sample(entry["kind"]), None, format)

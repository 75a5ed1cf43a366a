from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.model.errors import InvalidMessage, MessageTooLarge, ProtocolError
from engine.protocols.openwire import commands as wire
from engine.protocols.openwire import frames, text, values

NAMES = st.text(max_size=5)
SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False),
    st.binary(max_size=5),
    NAMES,
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner), max_leaves=8
)
EDITS = st.lists(st.tuples(st.integers(0, 400), st.integers(0, 3), st.binary(max_size=4)))
PRODUCER = wire.ProducerId("ID:a", 1, 2)
DISPATCH = wire.MessageDispatch(
    consumer=wire.ConsumerId("ID:b", 1, 2),
    message=wire.MapMessage(
        destination=wire.Queue("é😀\0"),
        id=wire.MessageId("ID:old", PRODUCER, 3),
        content=b"content",
        broker_path=[wire.BrokerId("one"), wire.BrokerId("two")],
        data=wire.MessageAck(cause=wire.Throwable("java.lang.Error", "why")),
    ),
)
TYPED = {"b": 1, "s": 2, "l": [3, "c"], "f": 0.5, "m": {"l": 4}, "i": 5, "half": b"\xed\xa0\x80"}
TYPES = {"b": "byte", "s": "short", "l": {"0": "long", "1": "char"}, "f": "float"}
TYPES |= {"m": {"l": "long"}, "half": "string"}


def damaged(data, edits):
    for at, length, new in edits:
        at %= len(data) + 1
        data = data[:at] + new + data[at + length :]
    return data


def test_a_frame_is_its_size_its_type_and_its_fields():
    removal = wire.RemoveInfo(7, True, wire.ConnectionId("a"))
    assert frames.frame(removal) == bytes.fromhex(
        "00000014 0c 00000007 01 0178 01000161" + "ff" * 8
    )
    assert text.encode("\0😀").hex() == "c080eda0bdedb880"


@given(st.integers(1, 50))
def test_frames_come_back_whole_however_they_are_split(size):
    data, splitter, found = frames.frame(DISPATCH) * 2, frames.Splitter(), []
    for at in range(0, len(data), size):
        splitter.feed(data[at : at + size])
        found += map(frames.decode, iter(splitter.next, None))
    assert found == [DISPATCH, DISPATCH]


@given(EDITS)
def test_a_damaged_frame_gives_an_error_or_what_can_be_written_again(edits):
    with suppress(ProtocolError):
        if found := frames.decode(damaged(frames.encode(DISPATCH), edits)):
            assert frames.decode(frames.encode(found)) == found


@given(st.dictionaries(NAMES, VALUES))
def test_values_come_back(entries):
    assert repr(values.read_map(values.write_map(entries))) == repr((entries, None))
    items = list(entries.values())
    assert repr(values.read_stream(values.write_stream(items))) == repr((items, None))


@given(EDITS)
def test_damaged_values_give_an_error_or_what_can_be_written_again(edits):
    with suppress(ProtocolError):
        found = values.read_map(damaged(values.write_map(TYPED, TYPES), edits))
        assert repr(values.read_map(values.write_map(*found))) == repr(found)


def test_a_type_is_kept_unless_the_value_does_not_fit_it():
    assert values.read_map(values.write_map(TYPED, TYPES)) == (TYPED, TYPES)
    unfit = {"b": 300, "s": "two", "f": 1 / 3, "l": 1}
    assert values.read_map(values.write_map(unfit, TYPES)) == (unfit, None)
    assert values.read_map(values.write_map({"f": 0.2}, TYPES)) == ({"f": 0.2}, {"f": "float"})


def test_what_is_past_a_limit_is_refused():
    nested = wire.Message()
    for _ in range(20):
        nested = wire.Message(data=nested)
    (splitter := frames.Splitter()).feed(b"\x7f\xff\xff\xff")
    for read in (
        splitter.next,
        lambda: frames.decode(frames.encode(nested)),
        lambda: frames.decode(frames.encode(wire.Message(id=wire.Queue("no id")))),
        lambda: values.read_stream(b"\x0c\0\0\0\1" * 5000),
        lambda: values.read_stream(b"\x0c\x7f\xff\xff\xff"),
    ):
        with pytest.raises(ProtocolError):
            read()
    with pytest.raises(MessageTooLarge):
        frames.encode(wire.Queue("x" * 2**16))
    with pytest.raises(InvalidMessage):
        values.write_stream([2**63])

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import ProtocolError
from engine.protocols.stomp.frames import Frame, Parser, encode

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)
TEXT = st.text("ab:\\\r\n é😀", max_size=6)
FRAMES = st.lists(
    st.builds(
        Frame,
        st.just("SEND"),
        st.dictionaries(TEXT.filter(bool), TEXT, max_size=3),
        st.binary(max_size=20),
    ),
    max_size=4,
)
CUTS = st.lists(st.integers(1, 30), min_size=1)


def stream(frames):
    for frame in frames:
        if b"\0" in frame.body:
            frame.headers["content-length"] = str(len(frame.body))
    return b"\r\n\n".join(encode(each.command, each.headers, each.body) for each in frames)


def parsed(data, cuts=(2**30,), version="1.2"):
    """The frames, and then the error if there was one."""
    parser, found, turn = Parser(), [], 0
    parser.version = version
    try:
        while data:
            cut, turn = cuts[turn % len(cuts)], turn + 1
            parser.feed(data[:cut])
            data = data[cut:]
            found += iter(parser.next, None)
    except ProtocolError as error:
        found.append(str(error))
    return found


@seeded
@given(FRAMES, CUTS)
def test_frames_come_back_whole_however_they_are_split(frames, cuts):
    assert parsed(stream(frames), cuts) == frames


@seeded
@given(
    FRAMES, CUTS, st.lists(st.tuples(st.integers(0, 200), st.integers(0, 3), st.binary(max_size=3)))
)
def test_damage_gives_frames_or_an_error_and_the_same_in_any_pieces(frames, cuts, edits):
    data = bytearray(stream(frames))
    for at, length, new in edits:
        data[at : at + length] = new
    assert parsed(bytes(data), cuts) == parsed(bytes(data))


def test_the_specifications_fine_print():
    assert parsed(b"SEND\r\na:1\r\na:2\r\nb: x:y \r\n\r\nhi\0") == [
        Frame("SEND", {"a": "1", "b": " x:y "}, b"hi")
    ]
    assert parsed(b"CONNECT\npasscode:a\\b\n\n\0")[0].headers == {"passcode": "a\\b"}
    assert parsed(b"SEND\na:\\t\n\n\0", version="1.0")[0].headers == {"a": "\\t"}


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"SEND\na:\\t\n\n\0", "no escape sequence"),
        (b"SEND\nno colon\n\n\0", "is no header"),
        (b"SEND\na:\xff\n\n\0", "not UTF-8"),
        (b"SEND\na:1\0", "amid its headers"),
        (b"SEND\ncontent-length:1\n\nab\0", "does not end where"),
        (b"SEND\ncontent-length:-1\n\n", "not a count"),
        (b"SEND\ncontent-length:104857601\n\n", "past the limit"),
        (b"SEND\n" + b"a:b\n" * 1001 + b"\n", "1,000 headers"),
        (b"SEND\na:" + b"b" * 2**18, "256 KiB"),
    ],
    ids=range(9),
)
def test_what_is_malformed_or_oversized_is_refused_at_once(data, words):
    assert words in parsed(data)[0]


@pytest.mark.parametrize(
    "command",
    ["CONNECT", "STOMP", "SUBSCRIBE", "UNSUBSCRIBE", "ACK", "NACK", "BEGIN", "COMMIT", "ABORT"],
)
@pytest.mark.parametrize("cut", [1, 100])
def test_a_frame_that_takes_no_body_may_name_a_length_all_the_same(command, cut):
    head = b"\ncontent-length:2\n\n"
    data = command.encode() + head + b"\0DISCONNECT" + head + b"\0SEND" + head + b"\0\0\0"
    found = [(each.command, each.body) for each in parsed(data, [cut])]
    assert found == [(command, b""), ("DISCONNECT", b""), ("SEND", b"\0\0")]

import base64
import gzip
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.bodies import Choice, editing, unwrap
from engine.bodies.editing import EditableText
from engine.bodies.text.splicing import Unencodable

SAMPLES = Path(__file__).parent / "samples"
AWKWARD = "one\r\ntwo\u00a0x\nthree\u2028\u2029\rfour\0\ufdd0\ufeff😀\r\n"


def editable(data, encoding="utf-8"):
    return EditableText(unwrap(data, None, Choice("text", encoding)))


def edited(text, *pairs):
    typed = text.text
    for old, new in pairs:
        assert old in typed
        typed = typed.replace(old, new, 1)
    return text.body_with(typed)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_only_the_changed_characters_differ(encoding, mark):
    text = editable((mark + AWKWARD).encode(encoding), encoding)
    assert text.text == "one\ntwo\u00a0x\nthree①②\nfour␀③④😀\n"
    assert edited(text) == (mark + AWKWARD).encode(encoding)
    expected = mark + AWKWARD.replace("one", "One").replace("four", "foür")
    assert edited(text, ("one", "One"), ("four", "foür")) == expected.encode(encoding)


def test_lines_keep_their_own_ends_and_new_ones_take_the_usual_one():
    text = editable(b"a\r\nb\nc\r\nd\re\r\nf\n")
    assert edited(text, ("a\n", "a\nnew\n"), ("e\n", "")) == b"a\r\nnew\r\nb\nc\r\nd\rf\n"


def test_equal_lines_with_mixed_ends_stay_in_step():
    lines = [b"same\r\n" if number % 3 else b"same\n" for number in range(5000)]
    text = editable(data := b"".join(lines))
    assert text.body_with("S" + text.text[1:-2] + "E\n") == b"S" + data[1:-3] + b"E\r\n"


def test_ebcdic_keeps_its_line_ends():
    text = editable("a\x85b".encode("cp500"), "cp500")
    assert text.body_with("a\nb\nc") == "a\x85b\x85c".encode("cp500")


def test_invalid_bytes_can_be_told_apart_moved_and_deleted():
    text = editable("①".encode() + b" \xff\xfe end")
    assert text.text == "① ②③ end"
    assert text.body_with("① ③ end②") == "①".encode() + b" \xfe end\xff"


def test_half_a_character_at_the_end_is_kept():
    assert edited(editable(b"a\0b\0c", "utf-16-le"), ("a", "x")) == b"x\0b\0c"


def test_both_spellings_of_a_character_are_kept():
    data = b"a\x81\xe6b\x87\x9ac\x81 \xfa\x5bd"
    text = editable(data, "cp932")
    assert text.text == "a∵b∵c① ∵d"
    assert edited(text, ("a", "AA"), ("d", "D")) == b"AA" + data[1:-1] + b"D"


def test_an_encoding_with_shift_states_gives_the_typed_text():
    text = editable(b"\x1b(Ja" + "日本語".encode("iso2022_jp"), "iso2022_jp")
    assert edited(text, ("本", "x")).decode("iso2022_jp") == "a日x語"


def test_a_character_that_the_encoding_lacks_is_named():
    with pytest.raises(Unencodable, match=r"Windows-1251 has no character “é” \(U\+00E9\)"):
        editable("да".encode("cp1251"), "cp1251").body_with("даé")


@given(
    st.lists(st.sampled_from([b"a", b"\r", b"\n", b"\0", b"\xff", b"\x87\x9a", b"\xc2\xa0"])),
    st.sampled_from(["utf-8", "cp932", "cp1252"]),
    st.data(),
)
def test_an_inserted_character_is_all_that_differs(parts, encoding, data):
    text = editable(body := b"".join(parts), encoding)
    at = data.draw(st.integers(0, len(text.text)))
    assert text.body_with(text.text) == body
    result = text.body_with(text.text[:at] + "#" + text.text[at:])
    assert (result.count(b"#"), result.replace(b"#", b"")) == (1, body)


def test_layers_are_put_back_and_unedited_ones_are_not_touched():
    sent = base64.b64encode(gzip.compress(b'{"currency": "EUOR"}\r\n', 1, mtime=7))
    text = EditableText(unwrap(sent))
    assert edited(text) == sent
    inside = gzip.decompress(base64.b64decode(edited(text, ("EUOR", "EUR"))))
    assert inside == b'{"currency": "EUR"}\r\n'


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.bin")), ids=lambda path: path.stem)
def test_each_sample_is_refused_or_keeps_its_bytes_and_headers(path):
    body = unwrap(path.read_bytes())
    if not editing.obstacle(body):
        text = EditableText(body)
        assert edited(text) == body.sent
        again = unwrap(text.body_with(text.text + " "))
        assert (again.layers, again.headers.values) == (body.layers, body.headers.values)
        assert again.inside.text == body.inside.text + " "


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (bytes(range(256)), "not text"),
        (gzip.compress(b"some text " * 99)[:-9], "cut short"),
        (b"a line\n" * 200_000, "1 MiB"),
        (b"a word " * 40_000, "A line is longer"),
    ],
    ids=["binary", "damaged", "large", "wide"],
)
def test_what_cannot_be_edited_says_why(data, words):
    assert words in editing.obstacle(unwrap(data))


def test_text_with_a_nul_can_be_mended_if_it_was_sent_as_text():
    assert EditableText(unwrap(b"a\0b", "text/plain")).body_with("ab") == b"ab"

import json

import psutil
import pytest

from engine import MessagingError
from engine.bodies import read, unwrap
from engine.bodies.contents import parse_aside
from engine.bodies.difference import Pair, compare
from engine.bodies.hexdump import HexPages
from engine.bodies.pages import PAGE_SIZE, Position, StringPages
from engine.bodies.tables import order
from engine.bodies.text.marks import marked
from engine.child_process import run_in_child


def outcome(work):
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value


def found(pages, words, start=(0, 0), backwards=False):
    return next(filter(None, pages.find(words, Position(*start), backwards)), None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "shift_jis", "iso2022_jp"])
def test_pages_join_to_the_text_in_any_order(encoding):
    text = "".join(f"注文 {number}\r\n" for number in range(30_000))
    pages = read(text.encode(encoding), f"text/plain; charset={encoding}").pages()
    assert pages.page(pages.count - 1).endswith("注文 29999\r\n")
    assert "".join(pages) == text
    assert all(page.endswith("\n") for page in pages)


def test_find_goes_round_the_whole_text_and_across_pages():
    pages = StringPages("x" * (PAGE_SIZE - 2) + "Needle" + "y" * 3 * PAGE_SIZE + "needle")
    first = found(pages, "NEEDLE")
    assert (first[0].page, first[1].page, pages.between(*first)) == (0, 1, "Needle")
    second = found(pages, "needle", first[1])
    assert pages.between(*second) == "needle"
    assert found(pages, "needle", second[1]) == first == found(pages, "needle", second[0], True)
    assert found(pages, "nothing") is None


def test_find_sees_indented_json_as_it_is_shown():
    records = [{"id": number} for number in range(40_000)]
    pages = read(json.dumps(records, separators=(",", ":")).encode()).pages()
    assert pages.between(*found(pages, '"id": 39999')) == '"id": 39999'


def test_hex():
    pages = HexPages(bytes(range(256)) * 9000 + b"The END")
    assert pages.page(0).splitlines()[4] == (
        "00000040  40 41 42 43 44 45 46 47  48 49 4a 4b 4c 4d 4e 4f  @ABCDEFGHIJKLMNO"
    )
    assert pages.between(*pages.span(4999, 2)) == "87  88"
    assert [pages.offset(each) for each in found(pages, "end")] == [2_304_004, 2_304_007]
    assert pages.offset(found(pages, "fe ff 00", (1, 0), True)[0]) == 4094


def test_marks():
    text = "\ufeffa\u00a0b\u200b \t\udcff\x1b\u202e\r\n"
    assert marked(text) == "a\u00a0b\u200b \t\ufffd‹ESC›‹U+202E›\r\n"
    assert marked(text, True) == "‹BOM›a‹U+00A0›b‹U+200B›·→‹0xFF›‹ESC›‹U+202E›‹CR›¶\n"


@pytest.mark.parametrize(
    "texts",
    [
        ["-2,000", "2.5", "999", "1,234", "1,234.50", "1,000,000"],
        ["0,125", "1,234", "9,5", "999", "1.234", "1.234,50", "1.000.000"],
    ],
)
def test_rows_sort_by_numbers_with_marks_between_thousands(texts):
    backwards = texts[::-1]
    assert [backwards[row] for row in order(backwards, False)] == texts


def test_rows_sort_by_exact_numbers():
    texts = ["9007199254740993", "", "b", "10", "9007199254740992", "A", "9,5", "-1e3"]
    assert [texts[row] for row in order(texts, False)] == [
        *("-1e3", "9,5", "10", "9007199254740992", "9007199254740993", "A", "b", "")
    ]


def differing(left, right):
    difference = outcome(compare(unwrap(left), unwrap(right)))
    return [pair for pair in difference.pairs if pair.left != pair.right], difference.verdict


def test_a_difference_is_never_hidden():
    assert differing(b'{"a":1,"b":2}', b'{"a":1,"b":"2"}')[0] == [
        Pair('  "b": 2\n', '  "b": "2"\n')
    ]
    assert differing(b'{"a":1}', b'{"a": 1}')[0] == [Pair('{"a":1}', '{"a": 1}')]
    assert differing(b"a\nb\n", b"a\r\nb\n")[0] == [Pair("a\n", "a\r\n")]
    assert differing(b"same", b"same") == ([], "The bodies are the same, byte for byte.")
    assert differing(b"", b"new")[0] == [Pair(None, "new")]
    (row,) = differing(bytes(3_000_000), bytes(2_000_000) + b"\1" + bytes(999_999))[0]
    assert row.right == "001e8480  01 00 00 00 00 00 00 00  ........\n"
    lines = b"".join(b"line %d\n" % number for number in range(400_000))
    pairs, verdict = differing(lines + b"END 1", lines + b"END 2")
    assert pairs == [Pair("END 1", "END 2")]
    assert f"first at byte {len(lines) + 4:,}" in verdict


def test_a_large_body_is_read_in_a_process_that_can_be_ended():
    body = unwrap(json.dumps([{"n": number} for number in range(50_000)]).encode())
    before = psutil.Process().children()
    work = parse_aside(body)
    next(work)
    assert psutil.Process().children() != before
    work.close()
    assert psutil.Process().children() == before
    tree = outcome(parse_aside(body)).tree
    assert (tree.tables[0].row_count, tree.values[len(tree) - 1]) == (50_000, "49999")


def test_a_failure_in_another_process_is_told():
    with pytest.raises(MessagingError, match="invalid literal"):
        outcome(run_in_child(int, "x"))

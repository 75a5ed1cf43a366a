"""A format that is only added to the registry is recognised, read and searched."""

import subprocess
import sys

import pytest

from engine.bodies.appearances import starts_to_decode
from engine.bodies.registry import KINDS
from tests.support import ROOT

# The registry is read on import, so the format is added in a process of its own.
PROGRAM = """
import sys
from engine.bodies import registry
from engine.bodies.format import Format, Match, Signature, any_bytes

def read(source, builder):
    builder.text(None, source.text[4:][::-1])

def by_hand(sample):
    return Match.SURE if sample.data.startswith(b"!REV") else Match.NO

sniff = {"signature": Signature(b"!REV"), "by hand": by_hand, "declared": any_bytes}[sys.argv[2]]
registry.KINDS["reversed"] = new = Format("reversed", "Reversed", ("a/reversed",), sniff, read)
registry.FORMATS = (new, *registry.FORMATS)

from engine import connect
with connect(sys.argv[1]) as node:
    queue = node.create_queue("words")
    content_type = "a/reversed" if sniff is any_bytes else None
    queue.send(b"!REV eldeen a", label="hidden", content_type=content_type)
    queue.send(b"eldeen a", label="other")
    keys = [key for page in queue.keys(words=["needle"]) for key in page]
    print(*(each.label for each in queue.fetch(keys)))
"""


@pytest.mark.parametrize("sniff", ["signature", "by hand", "declared"])
def test_word_search_sees_the_fields_of_a_new_binary_format(tmp_path, sniff):
    command = [sys.executable, "-c", PROGRAM, tmp_path / "node.mq", sniff]
    assert subprocess.check_output(command, cwd=ROOT, text=True).split() == ["hidden"]


def test_no_format_makes_the_search_decode_every_body():
    """Give one that is listed here a `Signature`, or tell `appearances` how it begins."""
    assert [id for id, kind in KINDS.items() if b"" in starts_to_decode(kind)] == []

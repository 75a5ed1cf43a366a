"""Previews a body in one line, for a list of messages."""

import codecs
from contextlib import suppress

from engine.bodies.body import AUTOMATIC, Choice, unwrap
from engine.bodies.contents import parse
from engine.bodies.format import SAMPLE_BYTES, Source
from engine.bodies.outline import summary
from engine.bodies.text.marks import marked
from engine.bodies.tree import ROOT_NAME, TOP
from engine.model.message import Message

_CHARACTERS = 200


def plain_glimpse(message: Message) -> str | None:
    """A preview that takes microseconds, or None unless the body is plainly text."""
    with suppress(ValueError, LookupError):
        if codecs.lookup(charset := message.charset).name.startswith("utf-16"):
            return None  # in the wrong byte order, or wrongly declared, it would pass for Chinese
        text = " ".join(message.body[:SAMPLE_BYTES].decode(charset).split())[:_CHARACTERS]
        # One long word may well be base64.
        if text.isprintable() and not (
            len(text) > 24 and text.isalnum() and message.body.isascii()
        ):
            return text
    return None


def glimpse(message: Message, choice: Choice = AUTOMATIC) -> str:
    """A preview of any body: the start of its text, of its fields, or of its bytes in hex."""
    data = message.body[:SAMPLE_BYTES]
    body = unwrap(data, message.body_type, choice, whole=len(data) == len(message.body))
    inside = body.inside
    body.inside = Source(inside.data[:SAMPLE_BYTES], False, inside.charset, inside.content_type)
    if body.format.is_text:
        return marked(" ".join(body.inside.text.split())[:_CHARACTERS])
    body.inside.whole = inside.whole and len(inside.data) <= SAMPLE_BYTES
    tree = parse(body, only_fields=True).tree
    if len(tree):
        root = next((each for each in tree.children(TOP) if tree.names[each] == ROOT_NAME), 0)
        return marked(summary(tree, root)[:_CHARACTERS])
    return inside.data[: _CHARACTERS // 3].hex(" ")

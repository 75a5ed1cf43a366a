"""What a format and a layer are, and how to add one.

A format says what a body is, such as JSON or PNG. A layer is a wrapping around it, such as gzip.

To add a format:

1. Write a module in `engine/bodies/formats` that defines a `Format`. Its `sniff` says whether a
   body is of this format, and its `read` adds the body's fields to a `Builder`.
2. Import the module in `engine/bodies/registry.py`, and add the format to `FORMATS`.

The inspector's views, its Read As menu, previews, comparison, word search and the command line all
follow from that. A layer is added in the same way, with `engine/bodies/layers` and `LAYERS`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import NamedTuple

from engine.bodies.builder import Builder
from engine.bodies.problems import Damaged
from engine.bodies.text import charsets
from engine.bodies.text.detection import detect

SAMPLE_BYTES = 4096
_NOT_TEXT = re.compile("[\x02-\x08\x0e-\x1a\x80-\x84\x86-\x9f\udc00-\udcff]")


class Match(IntEnum):
    """How well a body's first bytes fit a format or a layer."""

    NO = 0  # the bytes contradict it
    POSSIBLE = 1  # enough if the content type, or the user, says so
    SURE = 2  # enough by itself


class View(StrEnum):
    """A way in which the inspector shows a body."""

    TEXT = "text"
    TREE = "tree"
    TABLE = "table"
    IMAGE = "image"
    HEX = "hex"


class Syntax(StrEnum):
    """How a text is highlighted and indented."""

    PLAIN = "plain"
    JSON = "json"
    XML = "xml"
    HTML = "html"
    OUTLINE = "outline"  # the text of a tree
    HEX = "hex"


@dataclass
class Source:
    """The bytes that a format or a layer is given. Unless `whole`, more of them follow."""

    data: bytes
    whole: bool = True
    charset: str | None = None  # a codec that was declared or chosen
    content_type: str = ""

    @cached_property
    def encoding(self) -> str:
        """The codec that was declared or chosen, or else the one that is detected."""
        return self.charset or detect(self.data, self.whole)

    @cached_property
    def text(self) -> str:
        """The bytes as text, without a byte-order mark. It never raises: see `text.charsets`."""
        text = charsets.decoder(self.encoding).decode(self.data, self.whole)
        return text.removeprefix(charsets.BOM)

    @cached_property
    def is_text(self) -> bool:
        """Whether the bytes look like text."""
        text = self.text.rstrip("\0")  # C programs often send the terminator
        return bool(text) and "\0" not in text and len(_NOT_TEXT.findall(text)) * 16 <= len(text)


Reader = Callable[[Source, Builder], None]  # a format's `read`


class _Registered:
    """A format or layer that is pickled by its id, since its functions may not be."""

    id: str

    def __reduce__(self) -> tuple[object, ...]:
        """Lets another process look it up in the registry."""
        return _registered, (self.id,)


def _registered(id: str) -> "Format | Layer":
    from engine.bodies.registry import KINDS  # which imports this module

    return KINDS[id]


@dataclass(frozen=True)
class Format(_Registered):
    """A kind of body that can be recognised and read.

    `sniff` is given the first `SAMPLE_BYTES` of a body, and must be quick and never raise. Most
    formats use `any_text`, `any_bytes` or a `Signature`. A binary format with a function of its own
    works too, but makes word search decode every body until `appearances` is told how it begins.

    `read` is given the whole body, without its layers and up to `MAX_PARSED_BYTES`. The bytes may
    be anything, since a user can choose any format. Where they are wrong it raises `Damaged`, or
    `Cut` if they end too soon, and nothing else. The fields that it has added by then are shown.

    Word search looks in the text of a format that `is_text`, and in the fields of any other.
    """

    id: str  # what --format takes and what is remembered for a queue, so it must not change
    name: str  # as users see it
    media_types: tuple[str, ...]  # content types that declare it: lower case, with * for any text
    sniff: Callable[[Source], Match]
    read: Reader | None = None  # None if it has no fields
    view: View = View.TREE  # the one that opens first
    syntax: Syntax = Syntax.OUTLINE  # how the text view is coloured; PLAIN for not at all
    is_text: bool = False  # the bytes are themselves the text to show, search and edit
    is_guess: bool = False  # it has no signature, so a declared format that fits comes first


class Unwrapped(NamedTuple):
    """What was inside a layer, and why not all of it could be read."""

    data: bytes  # all that could be read
    problem: Damaged | None = None
    charset: str | None = None  # what a header says of the text behind it


@dataclass(frozen=True)
class Layer(_Registered):
    """A wrapping around a body, such as gzip, base64 or a header.

    `sniff` is as for a `Format`. `unwrap` returns what is inside, and adds a header's fields to the
    builder; it returns a problem rather than raising it. `wrap` puts new bytes in the old wrapping.
    """

    id: str
    name: str
    media_types: tuple[str, ...]
    sniff: Callable[[Source], Match]
    unwrap: Callable[[Source, Builder], Unwrapped]
    wrap: Callable[[bytes, bytes], bytes]  # the old outside and the new inside


class Signature:
    """A `sniff` for what always begins with one of these byte strings, whatever is declared."""

    def __init__(self, *starts: bytes) -> None:
        self.starts = starts

    def __call__(self, sample: Source) -> Match:
        return Match.SURE if sample.data.startswith(self.starts) else Match.NO


def any_text(sample: Source) -> Match:
    """A `sniff` for a text format that only its content type, or the user, can tell."""
    return Match.POSSIBLE if sample.is_text else Match.NO


def any_bytes(sample: Source) -> Match:
    """A `sniff` for a binary format that only its content type, or the user, can tell."""
    return Match.POSSIBLE

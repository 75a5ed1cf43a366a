"""What it means for a message to contain some words."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from engine.bodies import AUTOMATIC, Body, Choice, Reading, parse, unwrap
from engine.bodies.body import kinds
from engine.bodies.contents import preface
from engine.bodies.format import Format
from engine.bodies.text.detection import SKIPPED_BYTES, is_plain_text
from engine.model.errors import InvalidSetting
from engine.model.message import Message
from engine.model.typed_text import value_text
from engine.query.spellings import Word

MAX_WORD_CHARACTERS = 2000  # of all the words of one search together
SEARCHED_HEADERS = ("label", "id", "correlation_id", "type", "reason", "properties")

_WORDS = re.compile(r'["“„]([^"“”]*)(?:["“”](?!\S)|\Z)|(\S+)')
_BETWEEN_TEXTS = "\udfff"  # no word holds it, so that none can span two texts
_STEP = 2**20  # of bytes or characters; a search of more would keep other threads waiting


def split_words(text: str) -> tuple[str, ...]:
    """Splits what a user typed into words.

    A phrase in double quotes is one word. A quote inside a word is just a character.
    """
    return tuple(filter(None, (phrase or word for phrase, word in _WORDS.findall(text))))


@lru_cache(maxsize=32)
def compile_words(words: tuple[str, ...]) -> list[Word]:
    """Prepares words for searching, each once. Raises `InvalidSetting` if they are too long."""
    if sum(map(len, words)) > MAX_WORD_CHARACTERS:
        raise InvalidSetting(f"The words have at most {MAX_WORD_CHARACTERS:,} characters in all.")
    return [Word(each) for each in dict.fromkeys(words) if each]


def contains(message: Message, words: Sequence[Word], choice: Choice = AUTOMATIC) -> bool:
    """Whether each word is in the headers, or in what the inspector shows of the body."""
    from engine.bodies.appearances import WRAPPED, Declared, declared  # which need every format

    headers = header_text(message)
    missing = [word for word in words if not word.is_written_in(headers)]
    if not missing:
        return True
    data, body_type = message.body, message.body_type
    if not changes_the_text(choice):
        choice = AUTOMATIC
        if declared(body_type) is Declared.NOTHING and _is_plain(data) and not WRAPPED.match(data):
            return not _not_in(_decoded(data, "utf-8"), missing)
    body = unwrap(data, body_type, choice)
    inside = body.inside.data
    # Base64 may be a token that someone looks for; compressed bytes are only noise.
    if body.layers and (body.damaged or data.isascii()):
        missing = _not_in(_decoded(data, "utf-8"), missing)
    missing = _not_in(_decoded(inside, "utf-8"), missing)
    if missing and not _is_plain(inside):
        missing = [word for word in missing if not any(each.is_in(inside) for each in word.guessed)]
    return not (missing and _not_in(_shown(body), missing))


def header_text(message: Any) -> str:
    """The searched text of anything that has the `SEARCHED_HEADERS`."""
    texts = (message.label, message.id, message.correlation_id, message.type, message.reason)
    return _BETWEEN_TEXTS.join((*filter(None, texts), *value_texts([message.properties])))


def value_texts(values: Iterable[Any]) -> Iterator[str]:
    """The text of each value, and of each name and value in lists and maps."""
    for value in values:
        kind = type(value)
        if kind is str or kind is int:
            yield str(value)
        elif kind is dict:
            yield from value
            yield from value_texts(value.values())
        elif kind is list:
            yield from value_texts(value)
        else:
            yield value_text(value)


def changes_the_text(choice: Choice) -> bool:
    """Whether a body may show other words with this choice than without."""
    kind = kinds().get(choice.format or "text")
    return bool(choice.encoding) or not (isinstance(kind, Format) and kind.is_text)


def _is_plain(data: bytes) -> bool:
    """Whether a body is plain text. A long one is judged by its start, as in the inspector."""
    return is_plain_text(data[:SKIPPED_BYTES], whole=len(data) <= SKIPPED_BYTES)


def _shown(body: Body) -> Iterator[str]:
    """What the inspector shows, in pieces that follow one another."""
    if body.format.is_text:
        yield preface(body) + _BETWEEN_TEXTS
        if body.inside.encoding != "utf-8":  # which has been searched already
            yield from _decoded(body.inside.data, body.inside.encoding)
        return
    reading = Reading(body, parse(body))
    yield from reading.pages()
    # The text puts backslashes into values, and a format's own text leaves out some fields.
    fields = _BETWEEN_TEXTS.join(["", *reading.tree.values])
    yield from (fields[at : at + _STEP] for at in range(0, len(fields), _STEP))


def _decoded(data: bytes, codec: str) -> Iterator[str]:
    # Keeping each invalid byte, as the inspector does, would take far longer.
    decode = codecs.getincrementaldecoder(codec)("replace").decode
    with suppress(UnicodeError):  # a stateful codec may give up on bytes that are not its own
        for at in range(0, len(data), _STEP):
            yield decode(data[at : at + _STEP], at + _STEP >= len(data))


def _not_in(pieces: Iterable[str], words: list[Word]) -> list[Word]:
    """The words that the joined pieces lack."""
    text = ""
    for piece in pieces:
        if not words:
            break
        text = text[-max(word.reach for word in words) :] + piece if text else piece
        words = [word for word in words if not word.is_in(text)]
    return words

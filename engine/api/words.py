"""What it means for a message to contain some words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from engine.api.spellings import Word
from engine.bodies import AUTOMATIC, Choice, charsets, unwrap
from engine.bodies.contents import preface
from engine.bodies.format import SAMPLE_BYTES, Layer, Match, Source
from engine.bodies.registry import KINDS, LAYERS
from engine.model.errors import InvalidSetting
from engine.model.message import Message, declared_charset
from engine.model.typed_text import value_text

MAX_WORD_CHARACTERS = 2000  # of all the words of one search together
SEARCHED_HEADERS = ("label", "id", "correlation_id", "type", "reason", "properties")

_ZLIB_HEADERS = [each.to_bytes(2) for each in range(0, 0x8000, 31) if each & 0x0F20 == 0x0800]
_SIGNATURES = (
    *(b"\x1f\x8b\x08", b"BZh", b"\xfd7zXZ", *_ZLIB_HEADERS),
    *(name.encode(charset) for name in ("RFH ", "DLH ") for charset in ("ascii", "cp500")),
)
# A long run without a capital letter is a filler or hex digits, not base64.
_BASE64 = rb"\s*+(?![0-9a-z]{64})(?:[\w+/-]{40}|[\w+/-]{10,39}+=*+\s*+\Z)"
_XML_CHARSET = re.compile(
    rb"""<\?xml[^>]{1,40}encoding\s?=\s?["'](?![Uu][Tt][Ff]-8)([\w.-]{1,30})"""
)
# How a body with a layer, or a charset of its own, begins. Only these take the slow way.
WRAPPED = re.compile(b"|".join([*map(re.escape, _SIGNATURES), _BASE64, _XML_CHARSET.pattern]))
WRAPPED_FIRST_BYTES = bytes(each[0] for each in _SIGNATURES) + bytes(
    byte for byte in range(256) if re.match(rb"[\s\w+/<-]", bytes([byte]))
)
_NAMES_A_LAYER = re.compile("|".join(layer.id for layer in LAYERS), re.IGNORECASE)
_WORDS = re.compile(r'["“„]([^"“”]*)(?:["“”](?!\S)|\Z)|(\S+)')
_BETWEEN_TEXTS = b"\xff"  # no word's UTF-8 holds it, so that none can span two texts
_GUESSED_CHARSETS = ("cp1252", "iso8859-1", "utf-16-le", "utf-16-be")
_STEP_BYTES = 2**20


def split_words(text: str) -> tuple[str, ...]:
    """A phrase in double quotes is one word. A quote inside a word is just a character."""
    return tuple(filter(None, (phrase or word for phrase, word in _WORDS.findall(text))))


@lru_cache(maxsize=32)
def compile_words(words: tuple[str, ...]) -> list[Word]:
    if sum(map(len, words)) > MAX_WORD_CHARACTERS:
        raise InvalidSetting(f"The words have at most {MAX_WORD_CHARACTERS:,} characters in all.")
    return [Word(each) for each in dict.fromkeys(words) if each]


def contains(message: Message, words: Sequence[Word], choice: Choice = AUTOMATIC) -> bool:
    headers = header_text(message)
    missing = [word for word in words if not word.utf8.is_in(headers)]
    for data, charset in _contents(message, choice) if missing else ():
        missing = [word for word in missing if not _is_in(word, data, charset)]
        if not missing:
            break
    return not missing


def header_text(message: Any) -> bytes:
    """Of anything that has the `SEARCHED_HEADERS`."""
    texts = (message.label, message.id, message.correlation_id, message.type, message.reason)
    shown = (*filter(None, texts), *value_texts([message.properties]))
    return _BETWEEN_TEXTS.join(map(str.encode, shown))


def value_texts(values: Iterable[Any]) -> Iterator[str]:
    """Of each value, and of each name and value in lists and maps."""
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
    return bool(choice.encoding) or isinstance(KINDS.get(choice.format or ""), Layer)


@lru_cache(maxsize=256)
def hides_the_text(content_type: str | None) -> bool:
    """Whether it declares a layer, or a charset that a `Word` has no spelling in."""
    codec = _codec(declared_charset(content_type), b"")
    return _is_foreign(codec) or bool(_NAMES_A_LAYER.search(content_type or ""))


def _is_foreign(codec: str | None) -> bool:
    return codec not in (None, "ascii", "utf-8", *_GUESSED_CHARSETS)


def _codec(charset: str | None, data: bytes) -> str | None:
    with suppress(LookupError):
        return charset and charsets.codec_name(charset, data)
    return None


def _contents(message: Message, choice: Choice) -> Iterator[tuple[bytes, str | None]]:
    """Each run of bytes to look in, with its codec if that is known."""
    data, choice = message.body, choice if changes_the_text(choice) else AUTOMATIC
    charset = choice.encoding or declared_charset(message.content_type)
    if choice.format or _has_layer(message):
        body = unwrap(data, message.content_type, choice)
        # Base64 may be a token that someone looks for; compressed bytes are only noise.
        if body.layers and (body.damaged or data.isascii()):
            yield data, None
        if body.layers:
            yield preface(body).encode(errors="replace"), None
            data, charset = body.inside.data, body.inside.charset or charset
    if not charset and (declaration := _XML_CHARSET.match(data)):
        charset = declaration[1].decode()
    codec = _codec(charset, data)
    yield data, codec
    if codec and _is_foreign(codec):
        yield _transcoded(data, codec), None


def _has_layer(message: Message) -> bool:
    """Asks only the layers, where `unwrap` would go on to work out the format."""
    if _NAMES_A_LAYER.search(message.content_type or ""):
        return True
    if not WRAPPED.match(message.body):
        return False
    sample = Source(message.body[:SAMPLE_BYTES], len(message.body) <= SAMPLE_BYTES)
    return any(layer.sniff(sample) is Match.SURE for layer in LAYERS)


def _transcoded(data: bytes, codec: str) -> bytes:
    decode, steps = charsets.decoder(codec).decode, range(0, len(data), _STEP_BYTES)
    with suppress(UnicodeError):  # a stateful codec may give up on bytes that are not its own
        texts = (decode(data[at : at + _STEP_BYTES]) for at in steps)
        return b"".join(text.encode(errors="replace") for text in texts)
    return b""


def _is_in(word: Word, data: bytes, codec: str | None) -> bool:
    if any(spelling.is_in(data) for spelling in word.certain):
        return True
    may_be_other = codec in _GUESSED_CHARSETS or not _is_utf8_text(data)
    return may_be_other and any(spelling.is_in(data) for spelling in word.guessed)


def _is_utf8_text(data: bytes) -> bool:
    """UTF-16 can be valid UTF-8 too, but then it is full of control characters."""
    if any(control in data for control in range(9)):
        return False
    with suppress(UnicodeError):
        return data.isascii() or bool(data.decode())
    return False

"""Works out the encoding of bytes that declare none. Bytes that are no text get UTF-8."""

import codecs
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from functools import lru_cache

from engine.bodies.text import charsets

# The control characters that ordinary text holds. FIX and HL7 part their fields with the last four.
TEXT_CONTROLS = b"\n\r\t\x01\x0b\x0c\x1c"

_OTHER_CONTROLS = bytes(sorted(set(range(32)) - set(TEXT_CONTROLS)))
_JUDGED_BYTES = 16 * 2**10
SKIPPED_BYTES = 8 * 2**20  # of ASCII, on the way to a byte that tells more
_DECLARATION_BYTES = 100
_WIDE_JUDGED_BYTES = 4096
_FEWEST_WIDE_BYTES = 10
_LONGEST_PREFIX = 8  # such as a length in front of a text
_CONVINCING_BITS = 16
_SURE_CONFIDENCE = 0.1
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# Where each standard keeps its everyday characters.
_EVERYDAY = {"gb2312": b"\xd8", "shift_jis": b"\x98\x73", "big5": b"\xc6\x7f", "euc_kr": b"\xc9"}
# What is detected as the first is far more often the second, which reads nearly alike.
_COMMONER = {"ascii": "utf-8", "iso8859-1": "cp1252", "iso8859-15": "cp1252"}
# All beyond ASCII but a lone €, £, § or °, and a declaration, which chardet reads.
_TELLING = re.compile(rb"[^\0-\x7f\x80\xa3\xa7\xb0]|[\x80-\xff][A-Za-z\x80-\xff]|encoding|charset")
# In the classes of `_class_of`: a stray sign, a capital inside a word, or two scripts in one.
_ODDITY = re.compile(r"(?=[?]|[aéя][ÉЯ]|[éя]A|[aAéÉ][яЯ]|[яЯ][aAéÉ]|[éÉяЯ][#]|[#][éÉяЯ])")


def detect(data: bytes, whole: bool = True) -> str:
    """The codec that reads `data` best. Unless `whole`, more bytes follow."""
    start = data[:_JUDGED_BYTES]
    if not start.startswith(_MARKS):
        if b"\0" in (head := start[:_WIDE_JUDGED_BYTES]):
            start = start.rstrip(b"\0")  # C programs often send the terminator
            if not is_plain_text(start) and (wide := _wide_codec(head)):
                return wide
            if b"\0" in start[:_WIDE_JUDGED_BYTES]:
                return "utf-8"
        if start.isascii() and is_plain_text(start):
            start = _first_beyond_ascii(data)
        if is_plain_text(start, whole and len(data) <= _JUDGED_BYTES):
            return "utf-8"
        if not _TELLING.search(start) and not _has_controls(start):
            return "cp1252"  # or such a sign would pass for a word of one letter
    return _guess(start)


def is_plain_text(data: bytes, whole: bool = True) -> bool:
    """Whether it is UTF-8 without odd control characters. Unless `whole`, it may end midway."""
    with suppress(UnicodeError):
        if not data.isascii():
            codecs.utf_8_decode(data, "strict", whole)
        return not _has_controls(data)
    return False


def _has_controls(data: bytes) -> bool:
    return len(data.translate(None, _OTHER_CONTROLS)) < len(data)


def _first_beyond_ascii(data: bytes) -> bytes:
    """The part where ASCII ends, behind the start of `data`, which may declare the encoding."""
    for at in range(0, min(len(data), SKIPPED_BYTES), _JUDGED_BYTES):
        if not (part := data[at : at + _JUDGED_BYTES]).isascii():
            first = at + len(part) - len(part.lstrip(bytes(range(128))))
            return data[:_DECLARATION_BYTES] + data[first : first + _JUDGED_BYTES].rstrip(b"\0")
    return b""


@lru_cache(maxsize=8)  # a short body is asked about twice: as a sample, and whole
def _guess(data: bytes) -> str:
    import chardet

    found = chardet.detect(data)
    name = charsets.codec_name(found["encoding"] or "ascii", data)
    if found["confidence"] < _SURE_CONFIDENCE and _is_noise(charsets.decoder(name).decode(data)):
        return "utf-8"
    return _COMMONER.get(name, name)


def _is_noise(text: str) -> bool:
    """Whether a text is gibberish. Any bytes are letters in some code page, but not words."""
    oddities = len(_ODDITY.findall("".join(map(_class_of, text))))
    return oddities > 1 and oddities * 10 > len(text)


@lru_cache(maxsize=1024)
def _class_of(character: str) -> str:
    """A character that stands for all of its kind."""
    if character.isalpha():
        if character.isascii():
            letter = "a"
        elif unicodedata.name(character, "").startswith("LATIN"):
            letter = "é"
        else:
            letter = "я"
        return letter.upper() if character.isupper() else letter
    if character in "#$%&*+<=>@[\\]^_`{|}~":
        return "#"
    category = unicodedata.category(character)
    is_usual = character.isascii() or category[0] in "PZM" or category == "Sc"
    return " " if character in "\t\n\r\x85" or (is_usual and category != "Cc") else "?"


def _wide_codec(data: bytes) -> str | None:
    """The codec, if this is UTF-16 or UTF-32 without a byte-order mark.

    It takes evidence, since nearly any two bytes are a character, mostly Chinese.
    """
    behind_prefix = data[min(_LONGEST_PREFIX, len(data) // 3) :]
    if len(data) < _FEWEST_WIDE_BYTES or is_plain_text(behind_prefix, whole=False):
        return None
    bits = {}
    for codec in _WIDE:
        with suppress(UnicodeError):
            bits[codec] = _text_bits(codecs.getincrementaldecoder(codec)().decode(data))
    best = max(bits, key=bits.__getitem__, default=None)
    return best if best and bits[best] >= _CONVINCING_BITS else None


def _text_bits(text: str) -> float:
    """Scores a text. About one run of random bytes in 2**bits would look as much like writing."""
    text = text.rstrip("\0")
    characters = set(text)
    pages = Counter(ord(each) >> 8 for each in characters)
    bits = sum(_character_bits(each, pages[ord(each) >> 8] > 1) for each in characters)
    return bits + len(text) * 2 if text.isascii() and text.isprintable() else bits


def _character_bits(character: str, has_neighbours: bool) -> float:
    if not (character.isprintable() or character.isspace()):
        return -12
    if character <= "\xff":
        return 8
    if character < "\u3100" or character >= "\uff00":  # alphabets, kana, signs and emoji
        return 6 if has_neighbours else 0
    is_everyday = any(
        b"" < character.encode(codec, "ignore") < end and len(character.encode(codec)) == 2
        for codec, end in _EVERYDAY.items()
    )
    return 2.5 if is_everyday else -5

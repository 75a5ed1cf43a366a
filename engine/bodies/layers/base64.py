"""Base64, in either alphabet, in lines or not."""

import io
import re

import pybase64

from engine.bodies.builder import Builder
from engine.bodies.format import Layer, Match, Source, Unwrapped
from engine.bodies.problems import Cut, Damaged

_STEP_BYTES = 2**20
_SPACE = b" \t\r\n"
_FOREIGN = re.compile(rb"[^A-Za-z0-9+/_\- \t\r\n]")
_WHOLE = re.compile(rb"\s*(?:[A-Za-z0-9+/_-]{40,}+\r?\n)*+[A-Za-z0-9+/_-]*+=?=?\s*")
_STANDARD = bytes.maketrans(b"-_", b"+/")


def _sniff(sample: Source) -> Match:
    """Recognises base64.

    Words, ids and tokens fit the alphabet too, so what is inside must tell.
    """
    if len(sample.data) < 4 or not _WHOLE.fullmatch(sample.data):
        return Match.NO
    inside = _unwrap(sample, Builder()).data
    if len(inside) >= 96:
        varied = len(set(sample.data)) >= 40  # unlike hex digits, or a filler such as "xxxx"
        return Match.SURE if varied or _is_telling(inside) else Match.POSSIBLE
    return Match.SURE if len(inside) >= 7 and _is_telling(inside) else Match.POSSIBLE


def _is_telling(inside: bytes) -> bool:
    """Whether the decoded bytes are printable text or another layer, and so no accident."""
    from engine.bodies.registry import LAYERS  # which lists this module too

    sample = Source(inside, whole=False, charset="utf-8")
    if "".join(sample.text.split()).isprintable():
        return len(set(inside)) > 3
    return any(layer.sniff(sample) is Match.SURE for layer in LAYERS)


def _unwrap(source: Source, headers: Builder) -> Unwrapped:
    data, output, rest = source.data, io.BytesIO(), b""
    problem: Damaged | None = None
    for start in range(0, len(data), _STEP_BYTES):
        part = data[start : start + _STEP_BYTES]
        if not rest and len(part) == _STEP_BYTES and (plain := _decode_plain(part)):
            output.write(plain)
            continue
        foreign = _FOREIGN.search(part)
        if foreign:
            part = part[: foreign.start()]
        digits = rest + part.translate(_STANDARD, _SPACE)
        whole = len(digits) // 4 * 4
        output.write(pybase64.b64decode(digits[:whole], validate=True))
        rest = digits[whole:]
        if foreign:
            at = start + foreign.start()
            if len(data) - at > 64 or data[at:].strip(b"=" + _SPACE):
                problem = Damaged("this character does not belong to it", at)
            break
    if len(rest) > 1:
        output.write(pybase64.b64decode(rest.ljust(4, b"=")))
    elif rest and not problem:
        problem = Cut(len(data))
    return Unwrapped(output.getvalue(), problem)


def _decode_plain(part: bytes) -> bytes | None:
    """Decodes base64 with no spaces or padding, or gives None. Cleaning takes 20 times as long."""
    try:
        return None if part.endswith(b"=") else pybase64.b64decode(part, validate=True)
    except ValueError:
        return None


def _wrap(outside: bytes, inside: bytes) -> bytes:
    """Encodes `inside` with the alphabet, padding and line length of `outside`."""
    digits = outside.strip()
    text = pybase64.b64encode(inside, b"-_" if re.search(rb"[-_]", digits) else None)
    if len(digits.translate(None, _SPACE)) % 4:
        text = text.rstrip(b"=")
    if line := re.match(rb"(\S+)(\r?\n)", digits):
        width = len(line[1])
        text = line[2].join(text[at : at + width] for at in range(0, len(text), width))
    return text + outside[len(outside.rstrip()) :]


BASE64 = Layer("base64", "base64", ("*/base64", "*/x-base64"), _sniff, _unwrap, _wrap)

"""WCF's binary XML, bare or framed, shown as the XML that it stands for."""

import re
from contextlib import suppress

from engine.bodies.builder import Builder
from engine.bodies.format import Format, Match, Source, Syntax, View
from engine.bodies.formats import xml
from engine.bodies.formats.dotnet import wcf_framing
from engine.bodies.formats.dotnet.primitives import Cursor
from engine.bodies.formats.dotnet.wcf_records import ELEMENTS, Transcriber, session_strings
from engine.bodies.outline import outline
from engine.bodies.problems import Cut, Damaged
from engine.bodies.text import charsets

_ENVELOPE = b"\x56\x02"  # s:Envelope
_SOAP_START = _ENVELOPE + b"\x0b\x01s"  # and its xmlns:s
_SPELLED_ROOT = re.compile(rb"@[\x01-\x7f][A-Za-z_]")
_TRIED_BYTES = 256


class _Reader:
    """Turns a body into XML texts, and adds their fields and those of its framing."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._transcriber = Transcriber()
        self._framing_fields: list[int] = []
        self._texts: list[str] = []  # of framed messages that are not binary

    def read(self, source: Source) -> None:
        cursor = Cursor(source.data)
        try:
            if wcf_framing.PREAMBLE.match(source.data):
                self._framed(cursor)
            else:
                self._transcriber.read(cursor, _has_strings(source))
        except Damaged:
            with suppress(Damaged):  # the first problem is the one with a place in the body
                self._show()
            raise
        self._show()
        if self._transcriber.unknown_string:
            raise self._transcriber.unknown_string

    def _framed(self, cursor: Cursor) -> None:
        framing = self._preamble(cursor)
        encoding = framing["encoding"].lower()
        for envelope in wcf_framing.envelopes(cursor, framing["mode"]):
            if encoding in (wcf_framing.BINARY, wcf_framing.BINARY_SESSION):
                self._transcriber.read(envelope, encoding == wcf_framing.BINARY_SESSION)
            elif encoding.startswith(("text/xml", "application/soap+xml")):
                self._texts.append(_decoded(envelope.take(envelope.left)))
            else:
                data = envelope.take(envelope.left)
                self._framing_fields.append(self._builder.value("envelope", data))

    def _preamble(self, cursor: Cursor) -> dict[str, str]:
        framing = {}
        self._framing_fields.append(self._builder.open("framing", ""))
        try:
            for name, value in wcf_framing.preamble(cursor):
                framing[name] = value
                self._builder.text(name, value)
        finally:
            self._builder.close()
        return framing

    def _show(self) -> None:
        builder, texts = self._builder, self._texts + self._transcriber.documents
        parts = [outline(builder.tree, each) for each in self._framing_fields]
        parts += (xml.indented(each).rstrip("\n") for each in texts)
        builder.readable = "\n\n".join(parts) + "\n"
        for each in texts:
            xml.read_text(each, builder)


def _read(source: Source, builder: Builder) -> None:
    _Reader(builder).read(source)


def _decoded(data: bytes) -> str:
    """Decodes SOAP that was sent as text: UTF-8, or UTF-16 in either order."""
    is_wide = b"\0" in data[:4]
    return Source(data, charset=charsets.codec_name("utf-16", data) if is_wide else "utf-8").text


def _has_strings(source: Source) -> bool:
    """Whether it starts with a session's table of strings."""
    if "msbinsession" in source.content_type.lower():
        return True
    return _has_envelope_after_strings(source.data)


def _has_envelope_after_strings(data: bytes) -> bool:
    cursor = Cursor(data)
    with suppress(Damaged):
        cursor.at_most(cursor.varint())
        if cursor.peek(len(_ENVELOPE)) == _ENVELOPE:
            session_strings(Cursor(data))
            return True
    return False


def _sniff(sample: Source) -> Match:
    data = sample.data
    if wcf_framing.PREAMBLE.match(data) or _has_envelope_after_strings(data):
        return Match.SURE
    if data.startswith(_SOAP_START):
        return Match.SURE
    if _has_strings(sample) or data[:1] in (b"\x02", b"\x03"):  # a comment or an array
        return Match.NO if data.isascii() and sample.is_text else Match.POSSIBLE
    return _try(sample) if data and data[0] in ELEMENTS else Match.NO


def _try(sample: Source) -> Match:
    """Sniffs by reading the start. Every letter is an element's code, so success proves little."""
    transcriber, problem = Transcriber(), None
    try:
        transcriber.read(Cursor(sample.data[:_TRIED_BYTES]))
    except Damaged as error:
        problem = error
    if transcriber.spells_namespace:
        return Match.SURE
    if not transcriber.documents or (problem and sample.is_text):
        return Match.NO
    is_sound = problem is None or isinstance(problem, Cut)
    return Match.SURE if is_sound and _SPELLED_ROOT.match(sample.data) else Match.POSSIBLE


WCF = Format(
    "wcf",
    "WCF binary XML",
    ("*msbin1", "*msbinsession1"),
    _sniff,
    _read,
    View.TEXT,
    Syntax.XML,
    is_guess=True,
)

"""XML, SOAP and the documents of MSMQ's XML formatter. Fields are named as XPath names them."""

import re
from collections.abc import Callable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from engine.bodies.builder import Builder, Name
from engine.bodies.format import Format, Match, Reader, Source, Syntax, View
from engine.bodies.formats.xml_markup import SPACE, indented
from engine.bodies.formats.xml_parsing import COMMENT, INSTRUCTION, PROLOG, parse
from engine.bodies.tree import Shape

__all__ = [
    "MSMQ_XML",
    "SOAP",
    "TEXT",
    "XML",
    "DocumentStart",
    "dialect",
    "indented",
    "read",
    "read_text",
]

TEXT = "text()"

_MEDIA_TYPES = ("*/xml", "*/x-xml", "*+xml")
# After a byte-order mark and white space, a "<" in any Unicode encoding or in EBCDIC.
_FIRST_BYTES = re.compile(rb"[\xef\xbb\xbf\xfe\xff\0\s\x40\x15\x25]*+[<\x4c]")
_NAME = r"[^\W\d][\w.:-]*+"
_ATTRIBUTE = re.compile(rf"""\s++({_NAME})\s*+=\s*+("[^"]*+"|'[^']*+')""")
_ROOT = re.compile(
    rf"<(?P<name>{_NAME})(?P<attributes>(?:{_ATTRIBUTE.pattern})*+)\s*+(?P<end>/?>)?"
)
_SOAP_NAMESPACES = (
    "http://schemas.xmlsoap.org/soap/envelope/",
    "http://www.w3.org/2003/05/soap-envelope",
)
# XmlSerializer declares these two on the root of every class, and nothing on a simple value.
_SERIALIZER_NAMESPACES = {
    "xmlns:xsd": "http://www.w3.org/2001/XMLSchema",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
}
_SIMPLE_VALUE = re.compile(
    "string|boolean|char|byte|short|int|long|unsigned(?:Byte|Short|Int|Long)"
    "|float|double|decimal|dateTime|guid|base64Binary"
)


class DocumentStart(NamedTuple):
    """How a document begins."""

    text: str
    is_declared: bool
    root: str
    attributes: dict[str, str]


def read(source: Source, builder: Builder) -> None:
    """Adds a document's fields to the builder, and gives it the indented text to show."""
    if source.whole:
        builder.readable = indented(source.text)
    read_text(source.text, builder)


def read_text(text: str, builder: Builder) -> None:
    """Adds the fields of an XML text. Raises `Damaged` after adding what could be read."""
    document, problem = parse(text)
    _add_branch(None, "document", document, builder, preserve=False)
    if problem:
        raise problem


def dialect(
    id: str,
    name: str,
    fits: Callable[[DocumentStart], bool],
    read: Reader = read,
    view: View = View.TEXT,
) -> Format:
    """Makes the format for a kind of XML that is known by how it begins."""

    def sniff(sample: Source) -> Match:
        start = _start(sample)
        return Match.SURE if start and fits(start) else Match.NO

    return Format(id, name, _MEDIA_TYPES, sniff, read, view, Syntax.XML, is_text=True)


def _add_branch(name: Name, kind: str, element: Element, builder: Builder, preserve: bool) -> None:
    builder.open(name, kind, Shape.ELEMENT)
    for key, value in element.items():
        builder.text(f"@{key}", value, "attribute")
    if (space := element.get("xml:space")) is not None:
        preserve = space == "preserve"
    # White space between children is layout, unless there is text beside it.
    texts = [element.text, *[child.tail for child in element]]
    has_text = preserve or not len(element) or "".join(filter(None, texts)).strip(SPACE)
    if has_text and element.text:
        builder.text(TEXT, element.text, "text")
    for child in element:
        if len(child) or child.keys():
            _add_branch(child.tag, "element", child, builder, preserve)
        else:
            builder.text(child.tag, child.text or "", _kind(child.tag))
        if has_text and child.tail:
            builder.text(TEXT, child.tail, "text")
    builder.close()


def _kind(tag: str) -> str:
    if not tag.endswith(")"):
        return "element"
    return "comment" if tag == COMMENT else INSTRUCTION


def _start(sample: Source) -> DocumentStart | None:
    """How the document begins, or None unless it is plainly XML. "<clerk> hello" is not."""
    if not _FIRST_BYTES.match(sample.data) or sample.content_type.lower().startswith("text/html"):
        return None
    text = sample.text.rstrip(SPACE + "\0")
    prolog = PROLOG.match(text)
    assert prolog  # all its parts are optional
    is_declared = bool(prolog["declaration"])
    root = _ROOT.match(text, prolog.end())
    if not root:
        return DocumentStart(text, is_declared, "", {}) if is_declared else None
    attributes = {name: value[1:-1] for name, value in _ATTRIBUTE.findall(root["attributes"])}
    rest = text[root.end() :].lstrip()
    if not root["end"]:
        is_plain = bool(attributes)
    elif root["end"] == "/>" or f"</{root['name']}>" in rest:
        is_plain = text.endswith(">") or rest.startswith("<")
    else:
        is_plain = rest.startswith("<") or bool(attributes) or not (sample.whole or "<" in rest)
    return (
        DocumentStart(text, is_declared, root["name"], attributes)
        if is_declared or is_plain
        else None
    )


def _sniff(sample: Source) -> Match:
    if _start(sample):
        return Match.SURE
    begins = _FIRST_BYTES.match(sample.data) and sample.text.lstrip().startswith("<")
    return Match.POSSIBLE if begins else Match.NO


def _is_soap(start: DocumentStart) -> bool:
    prefix, _, name = start.root.rpartition(":")
    namespace = start.attributes.get(f"xmlns:{prefix}" if prefix else "xmlns")
    return name == "Envelope" and namespace in _SOAP_NAMESPACES


def _is_serialized(start: DocumentStart) -> bool:
    if not start.is_declared or ":" in start.root or "xsi:schemaLocation" in start.attributes:
        return False
    if _SIMPLE_VALUE.fullmatch(start.root):
        return "xmlns" not in start.attributes
    return _SERIALIZER_NAMESPACES.items() <= start.attributes.items()


XML = Format("xml", "XML", _MEDIA_TYPES, _sniff, read, View.TEXT, Syntax.XML, is_text=True)
SOAP = dialect("soap", "SOAP", _is_soap)
MSMQ_XML = dialect("msmq-xml", "MSMQ XML formatter", _is_serialized)

"""XML to elements, by expat. It never sees a DOCTYPE, so it has nothing to expand or fetch."""

import re
from collections import deque
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat
from xml.parsers.expat import errors

from engine.bodies.formats.xml_markup import COMMENT_OR_INSTRUCTION, DOCTYPE
from engine.bodies.problems import Cut, Damaged, PastLimit
from engine.model.limits import MAX_DECODED_DEPTH, MAX_PARSED_FIELDS

COMMENT = "comment()"
INSTRUCTION = "processing-instruction"
PROLOG = re.compile(
    rf"\s*+(?P<declaration><\?xml\s[^<>]*+>)?+(?:\s++|{COMMENT_OR_INSTRUCTION})*+"
    rf"(?P<doctype>{DOCTYPE})?+(?:\s++|{COMMENT_OR_INSTRUCTION})*+",
    re.DOTALL,
)

_STEP_CHARACTERS = 2**18
_STAND_IN = "\ufffd"
# Invalid bytes, and the references to control characters that .NET writes though XML forbids them.
_REFUSED = re.compile(
    rf"[\ud800-\udfff{_STAND_IN}]"
    r"|&(?=#(?:x0*(?:1[0-9a-fA-F]|[0-8bcefBCEF])|0*(?:[0-8]|1[124-9]|2[0-9]|3[01]));)"
)
_REFUSED_OR_ENTITY = re.compile(
    rf"{_REFUSED.pattern}|&(?!#|(?:amp|lt|gt|quot|apos);)(?=[^\s&;<]++;)"
)
_CUTS = (
    errors.XML_ERROR_NO_ELEMENTS,
    errors.XML_ERROR_UNCLOSED_TOKEN,
    errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
)
_CLAUSES = {
    errors.XML_ERROR_BAD_CHAR_REF: "the reference is to a character that XML forbids",
    errors.XML_ERROR_DUPLICATE_ATTRIBUTE: "the attribute is given twice",
    errors.XML_ERROR_INVALID_TOKEN: "this character is not allowed here",
    errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT: "more follows the end of the root element",
    errors.XML_ERROR_MISPLACED_XML_PI: "an XML declaration belongs at the start",
    errors.XML_ERROR_UNDEFINED_ENTITY: "the entity is not declared",
}


def parse(text: str) -> tuple[Element, Damaged | None]:
    """The document as far as it can be read, and why not further.

    Names keep their prefixes. Comments and instructions are elements with their XPath names.
    """
    return _Parser().parse(text.rstrip("\0"))


class _Parser:
    """Builds elements with expat.

    What expat must not see is swapped for a stand-in, one for one so that columns stay true.
    """

    def __init__(self) -> None:
        self._swapped: deque[str] = deque()
        self._open: list[str] = []
        self._count = 0
        self._tree = TreeBuilder()
        self._expat = parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CommentHandler = lambda text: self._add_leaf(COMMENT, text)
        parser.ProcessingInstructionHandler = self._instruction
        parser.StartDoctypeDeclHandler = self._refuse_doctype

    def parse(self, text: str) -> tuple[Element, Damaged | None]:
        text = self._disarmed(text)
        self._expat.CharacterDataHandler = self._text if self._swapped else self._tree.data
        document = self._tree.start("", {})
        problem = None
        try:
            for start in range(0, len(text), _STEP_CHARACTERS):
                self._expat.Parse(text[start : start + _STEP_CHARACTERS])
            self._expat.Parse("", True)
        except expat.ExpatError as error:
            problem = self._explained(error)
        except Damaged as error:
            problem = error
        while self._open:
            self._end(self._open[-1])
        del self._expat  # its handlers refer back here, which would keep the elements in memory
        return document, problem

    def _disarmed(self, text: str) -> str:
        prolog = PROLOG.match(text)
        assert prolog  # all its parts are optional
        for part in ("declaration", "doctype"):
            if prolog[part]:
                start, end = prolog.span(part)
                text = text[:start] + re.sub(r"[^\r\n]", " ", prolog[part]) + text[end:]
        refused = _REFUSED_OR_ENTITY if prolog["doctype"] else _REFUSED
        self._swapped.extend(refused.findall(text))
        return refused.sub(_STAND_IN, text) if self._swapped else text

    def _restored(self, text: str) -> str:
        return re.sub(_STAND_IN, lambda _: self._swapped.popleft(), text)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._count += 1
        if len(self._open) == MAX_DECODED_DEPTH:
            why = f"it is nested more than {MAX_DECODED_DEPTH} levels deep"
            raise PastLimit(why, self._here())
        if self._count > MAX_PARSED_FIELDS:
            raise PastLimit(f"it has more than {MAX_PARSED_FIELDS:,} fields", self._here())
        if self._swapped:
            attributes = {key: self._restored(value) for key, value in attributes.items()}
        self._open.append(name)
        self._tree.start(name, attributes)

    def _end(self, name: str) -> None:
        self._open.pop()
        self._tree.end(name)

    def _text(self, text: str) -> None:
        self._tree.data(self._restored(text) if _STAND_IN in text else text)

    def _instruction(self, target: str, text: str) -> None:
        self._add_leaf(f"{INSTRUCTION}('{target}')", text)

    def _add_leaf(self, name: str, text: str) -> None:
        self._tree.start(name, {})
        self._text(text)
        self._tree.end(name)

    def _refuse_doctype(self, *_: object) -> None:
        raise Damaged("the DOCTYPE is cut short or not well-formed", self._here())

    def _explained(self, error: expat.ExpatError) -> Damaged:
        message = expat.ErrorString(error.code)
        if message in _CUTS:
            return Cut(self._here())
        if message == errors.XML_ERROR_TAG_MISMATCH:
            return Damaged(f"the end tag </{self._open[-1][:60]}> is expected", self._here())
        return Damaged(_CLAUSES.get(message, "it is not well-formed"), self._here())

    def _here(self) -> str:
        parser = self._expat
        return f"line {parser.CurrentLineNumber:,}, column {parser.CurrentColumnNumber + 1:,}"

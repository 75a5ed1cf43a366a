"""Finds where a body stops being well-formed, so that it is not sent by a slip."""

import json
from collections.abc import Callable
from fnmatch import fnmatchcase
from xml.parsers import expat

from engine.bodies import AUTOMATIC, Choice, Syntax, unwrap
from engine.bodies.builder import Builder
from engine.bodies.contents import parsed_part
from engine.bodies.format import SAMPLE_BYTES, Format, Match, Source
from engine.bodies.formats.json import JSON, JSON_LINES
from engine.bodies.formats.xml import XML
from engine.bodies.problems import Cut, Damaged, PastLimit
from engine.model.errors import InvalidMessage
from engine.model.message import Message

_Check = Callable[[Format, Source], Damaged | None]


class MalformedBody(InvalidMessage):
    """A body that is not well-formed was not sent. The text says where the fault is."""


def declared_fault(message: Message) -> str:
    """Why the body is not the JSON or XML that its content type declares. Empty if it is."""
    for format in (JSON_LINES, JSON, XML):
        if _declares(message, format):
            body = unwrap(message.body, message.body_type)
            problem = _standard_problem(format, body.inside)
            return _sentence(format, problem) if problem else ""
    return ""


def new_fault(old: Message, new: Message, choice: Choice = AUTOMATIC) -> str:
    """Where an edit has broken a well-formed body. Empty if it has not, or if that is unknown."""
    if (old.body, old.content_type) == (new.body, new.content_type):
        return ""
    if _media_type(new) not in ("", _media_type(old)):  # it is meant to be something else now
        return declared_fault(new)
    before, after = (unwrap(each.body, each.body_type, choice) for each in (old, new))
    format = before.format
    if before.damaged:
        return ""
    if after.damaged:
        return " ".join(after.notes)
    if format.is_guess and not (_declares(old, format) or choice.format == format.id):
        return ""
    # What only the lenient reader took, such as JSON with NaN, must still pass that reader.
    checks: tuple[_Check, ...] = (_standard_problem, _reader_problem)
    for check in checks:
        problem = check(format, after.inside)
        if problem is None:
            break
        if check(format, before.inside) is None:
            return _sentence(format, problem)
    return ""


def _media_type(message: Message) -> str:
    return (message.content_type or "").partition(";")[0].strip().lower()


def _declares(message: Message, format: Format) -> bool:
    return any(fnmatchcase(_media_type(message), each) for each in format.media_types)


def _sentence(format: Format, problem: Damaged) -> str:
    place = f"byte {problem.where:,}" if isinstance(problem.where, int) else problem.where
    at = f" at {place}" if place else ""
    return f"The body is not well-formed {format.name}{at}: {problem.why}."


def _reader_problem(format: Format, source: Source) -> Damaged | None:
    """What stops the inspector's reader, which forgives much and reads only the start."""
    if format.read is None:
        return None
    start = Source(source.data[:SAMPLE_BYTES], False, source.charset, source.content_type)
    if not (format.is_text or format.is_guess) and format.sniff(start) is Match.NO:
        return Damaged("it starts as something else", 0)
    part = parsed_part(source)
    try:
        format.read(part, Builder())
    except (PastLimit, RecursionError):
        return None
    except Damaged as problem:
        return None if isinstance(problem, Cut) and not part.whole else problem
    return None


def _standard_problem(format: Format, source: Source) -> Damaged | None:
    """What would stop a consumer's parser, in the reader's clearer words if it finds a fault."""
    if format.syntax not in (Syntax.JSON, Syntax.XML) or not format.is_text:
        return _reader_problem(format, source)
    text = source.text.rstrip("\0")
    try:
        if format.syntax is Syntax.XML:
            _parse_xml(text)
        elif format is JSON_LINES:
            for number, line in enumerate(text.split("\n")):
                if line.strip():
                    _parse_json(line, number)
        else:
            _parse_json(text, 0)
    except (PastLimit, RecursionError, UnicodeError):
        return _reader_problem(format, source)
    except Damaged as problem:
        return _reader_problem(format, source) or problem
    return None


def _parse_json(text: str, lines_before: int) -> None:
    def refuse(word: str) -> None:
        raise Damaged(f"“{word}” is not a number")

    try:
        json.loads(text, object_pairs_hook=len, parse_int=len, parse_constant=refuse)
    except json.JSONDecodeError as error:
        place = f"line {lines_before + error.lineno:,}, column {error.colno:,}"
        why = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        raise Damaged(why, place) from None


def _parse_xml(text: str) -> None:
    def stop(*_: object) -> None:
        raise PastLimit("its entities are not to be expanded")

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartDoctypeDeclHandler = stop
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        place = f"line {error.lineno:,}, column {error.offset + 1:,}"
        raise Damaged(expat.ErrorString(error.code), place) from None

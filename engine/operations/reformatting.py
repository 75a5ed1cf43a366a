"""Indents JSON and XML for an editor as the viewer does, and takes that indenting out again."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from engine.bodies import Syntax
from engine.bodies.editing import MOST_EDITED_BYTES
from engine.bodies.formats import xml_markup
from engine.bodies.indenting import Nesting, indent, unindent
from engine.model.errors import InvalidMessage
from engine.model.message import Message
from engine.operations.well_formed import declared_fault

INDENTABLE = {Syntax.JSON: "application/json", Syntax.XML: "application/xml"}

_SPACE = " \t\n"
_DECLARATION = re.compile(r"\A<\?xml\s[^>]*+>")


def _below_declaration(text: str) -> str:
    return _DECLARATION.sub("\\g<0>\n", xml_markup.unindented(text))


# The ways in which programs write a body on one line.
_STYLES: dict[Syntax, list[Callable[[str], str]]] = {
    Syntax.JSON: [unindent, partial(unindent, space=" ")],
    Syntax.XML: [xml_markup.unindented, _below_declaration],
}


def indented(text: str, syntax: Syntax) -> str:
    """A JSON or XML text, indented. Raises `InvalidMessage` unless it is well-formed.

    In a malformed one, there is no telling which white space is part of a value.
    """
    too_long = f"Indented, it would pass the editor's limit of {MOST_EDITED_BYTES // 2**20} MiB."
    if len(text) > MOST_EDITED_BYTES:
        raise InvalidMessage(too_long)
    if fault := declared_fault(Message(text, content_type=f"{INDENTABLE[syntax]}; charset=utf-8")):
        raise InvalidMessage(fault)
    result = indent(text, Nesting()) if syntax is Syntax.JSON else xml_markup.indented(text)
    if len(result) > MOST_EDITED_BYTES:
        raise InvalidMessage(too_long)
    return result.rstrip(_SPACE) + _ending(text)


class Unfolded(NamedTuple):
    """A text that came on one line, indented for editing."""

    text: str
    style: Callable[[str], str]
    ending: str

    def folded(self, typed: str) -> str:
        """What was typed, on one line in the original's style. For `text`, it is the original."""
        return self.style(typed).rstrip(_SPACE) + self.ending


def unfold(text: str, syntax: Syntax) -> Unfolded | None:
    """The text indented, or None unless that can be undone to the last character."""
    if syntax not in INDENTABLE:
        return None
    try:
        shown = indented(text, syntax)
    except InvalidMessage:
        return None
    ways = (Unfolded(shown, style, _ending(text)) for style in _STYLES[syntax] if shown != text)
    return next((each for each in ways if each.folded(shown) == text), None)


def _ending(text: str) -> str:
    return text[len(text.rstrip(_SPACE)) :]

"""One value of a message, to filter or sort by or to show as a column."""

from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import Struct

from engine.bodies import AUTOMATIC, Choice, parse, unwrap
from engine.bodies.outline import summary
from engine.bodies.tree import Path, Shape, Tree
from engine.model.message import Message
from engine.model.typed_text import type_name, value_text


class Origin(StrEnum):
    """The part of a message that a field is in."""

    HEADER = "header"
    PROPERTY = "property"
    BODY = "body"


class Field(Struct, frozen=True):
    """Names one header, property or field of the body."""

    origin: Origin
    name: str  # an attribute of `Message`, a property's name, or a body field's path as text
    path: Path = ()


class Value(NamedTuple):
    """A field's value, as its text and the name of its type."""

    text: str
    kind: str  # "1" and 1 are different values


class Values:
    """The fields of one message. Its body is decoded when first needed, and only once."""

    def __init__(self, message: Message, choice: Choice = AUTOMATIC) -> None:
        self._message = message
        self._choice = choice

    def get(self, field: Field) -> Value | None:
        """The value of a field, or None if the message does not have it."""
        if field.origin is Origin.BODY:
            found = self._tree.locate(field.path)
            return None if found is None else body_value(self._tree, found)
        if field.origin is Origin.HEADER:
            return typed_value(getattr(self._message, field.name))
        properties = self._message.properties
        return typed_value(properties[field.name]) if field.name in properties else None

    @cached_property
    def _tree(self) -> Tree:
        body = unwrap(self._message.body, self._message.body_type, self._choice)
        return parse(body, only_fields=True).tree


def typed_value(value: Any) -> Value:
    """The `Value` of a header or property."""
    return Value(value_text(value), type_name(value))


def body_value(tree: Tree, field: int) -> Value:
    """The `Value` of a field in a parsed body."""
    kind = {Shape.TEXT: "string", Shape.NUMBER: "number"}.get(tree.shape(field), "other")
    return Value(summary(tree, field), kind)

"""Named definitions that a node keeps as JSON. Anyone may have written them."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from engine.api.node import Node
from engine.model.errors import InvalidSetting, MessagingError


class Definition(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The field names and defaults of its subclasses are part of the file format."""


T = TypeVar("T", bound=Definition)


@dataclass(frozen=True)
class Stored(Generic[T]):
    name: str
    text: str
    value: T | None  # None if the text is malformed
    problem: str = ""


@dataclass(frozen=True)
class Kind(Generic[T]):
    name: str
    struct: type[T]

    def read(self, node: Node) -> list[Stored[T]]:
        return [self.parse(*each) for each in node.definitions(self.name).items()]

    def parse(self, name: str, text: str) -> Stored[T]:
        try:
            return Stored(name, text, msgspec.json.decode(text, type=self.struct))
        except (msgspec.DecodeError, MessagingError, ValueError, RecursionError) as error:
            return Stored(name, text, None, f"{str(error).rstrip('.')}.")

    def save(self, node: Node, name: str, value: T, replacing: str | None = None) -> Stored[T]:
        """`replacing` is the name that it has had so far. No other definition is overwritten."""
        if name != replacing and name in node.definitions(self.name):
            raise InvalidSetting(f"Another {self.name} is called “{name}”.")
        stored = Stored(name, msgspec.json.encode(value).decode(), value)
        node.define(self.name, name, stored.text)
        if replacing is not None and replacing != name:
            self.remove(node, replacing)
        return stored

    def remove(self, node: Node, name: str) -> None:
        node.define(self.name, name, None)

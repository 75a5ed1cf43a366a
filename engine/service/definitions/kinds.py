"""Named definitions that a node keeps as JSON. Anyone may have written them."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from engine.api.node import Node
from engine.model.errors import InvalidSetting, MessagingError


class Definition(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of what a node keeps as JSON.

    The field names and defaults of its subclasses are part of the file format.
    """


T = TypeVar("T", bound=Definition)


@dataclass(frozen=True)
class Stored(Generic[T]):
    """One definition as the node has it: its text, and its value or what is wrong with it."""

    name: str
    text: str
    value: T | None  # None if the text is malformed
    problem: str = ""


@dataclass(frozen=True)
class Kind(Generic[T]):
    """A kind of definition, such as triggers: the name it is stored under, and its type."""

    name: str
    struct: type[T]

    def read(self, node: Node) -> list[Stored[T]]:
        """All of the node's definitions of this kind, malformed ones included."""
        return [self.parse(*each) for each in node.definitions(self.name).items()]

    def parse(self, name: str, text: str) -> Stored[T]:
        """Reads one definition's text. A malformed one gets a `problem`, and raises nothing."""
        try:
            return Stored(name, text, msgspec.json.decode(text, type=self.struct))
        except (msgspec.DecodeError, MessagingError, ValueError, RecursionError) as error:
            return Stored(name, text, None, f"{str(error).rstrip('.')}.")

    def save(self, node: Node, name: str, value: T, replacing: str | None = None) -> Stored[T]:
        """Stores a definition, but never over another. `replacing` is its name so far."""
        if name != replacing and name in node.definitions(self.name):
            raise InvalidSetting(f"Another {self.name} is called “{name}”.")
        stored = Stored(name, msgspec.json.encode(value).decode(), value)
        node.define(self.name, name, stored.text)
        if replacing is not None and replacing != name:
            self.remove(node, replacing)
        return stored

    def remove(self, node: Node, name: str) -> None:
        """Removes a definition from the node."""
        node.define(self.name, name, None)

"""Definitions that services keep up themselves, such as statuses and routes. None is logged."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar, cast

import msgspec

from engine.api.node import Node
from engine.service.definitions.kinds import Definition, Kind

T = TypeVar("T", bound=Definition)


def read(node: Node, kind: Kind[T]) -> dict[str, T]:
    """The node's well-formed definitions of a kind, by name."""
    found = {name: _parsed(kind, text) for name, text in node.definitions(kind.name).items()}
    return {name: cast(T, value) for name, value in found.items() if value}


def write(node: Node, kind: Kind[T], name: str, value: T | None) -> None:
    """Stores a definition, or removes it for None, with no entry in the node's log."""
    text = None if value is None else msgspec.json.encode(value).decode()
    node.define(kind.name, name, text, logged=False)


def write_changes(
    node: Node, kind: Kind[T], before: Mapping[str, T], after: Mapping[str, T]
) -> None:
    """Writes those definitions in which `after` differs from `before`."""
    for name in {**after, **before}:
        if before.get(name) != after.get(name):
            write(node, kind, name, after.get(name))


@lru_cache(maxsize=256)
def _parsed(kind: Kind[Any], text: str) -> Definition | None:
    return kind.parse("", text).value

"""Definitions that the channels keep up themselves, and turns at changing them."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import Any, TypeVar, cast

import msgspec

from engine.api.node import Node
from engine.model.errors import MessagingError, NodeBusy
from engine.service.definitions.kinds import Definition, Kind

T = TypeVar("T", bound=Definition)

_PATIENCE_SECONDS = 30.0

# A claim belongs to a connection, so it does not keep that connection's threads apart.
_held: set[tuple[str, str]] = set()
_changing = threading.Lock()


def read(node: Node, kind: Kind[T]) -> dict[str, T]:
    """Those that are well formed, by name."""
    found = {name: _parsed(kind, text) for name, text in node.definitions(kind.name).items()}
    return {name: cast(T, value) for name, value in found.items() if value}


def keep(node: Node, kind: Kind[T], name: str, value: T | None) -> None:
    text = None if value is None else msgspec.json.encode(value).decode()
    node.define(kind.name, name, text, logged=False)


def keep_all(node: Node, kind: Kind[T], before: Mapping[str, T], after: Mapping[str, T]) -> None:
    for name in {**after, **before}:
        if before.get(name) != after.get(name):
            keep(node, kind, name, after.get(name))


@contextmanager
def holding(node: Node, duty: str) -> Iterator[bool]:
    """Whether this thread, of all in any process, has the duty until the block ends."""
    key = (node.location, duty)
    with ExitStack() as stack:
        with _changing:
            if is_free := key not in _held:
                _held.add(key)
                stack.callback(_held.discard, key)
        if is_ours := is_free and node.claim(duty):
            stack.callback(_give_up, node, duty)
        yield is_ours


@contextmanager
def turn(node: Node, duty: str) -> Iterator[None]:
    """Waits for a duty that others hold only for a moment."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with holding(node, duty) as is_ours:
            if is_ours:
                yield
                return
        time.sleep(0.005)
    raise NodeBusy(f"{node.claimant(duty) or 'Someone'} has been busy with {duty} for too long.")


def _give_up(node: Node, duty: str) -> None:
    with suppress(MessagingError):  # the claim then ends with the connection
        node.give_up(duty)


@lru_cache(maxsize=256)
def _parsed(kind: Kind[Any], text: str) -> Definition | None:
    return kind.parse("", text).value

"""An open queue of a remote node."""

import threading
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, Unpack

from msgspec import msgpack, structs

from engine.api.actions import STEP_MESSAGES
from engine.api.arguments import count_of
from engine.api.node import Node
from engine.api.queue import Queue, Where
from engine.api.transaction import Transaction
from engine.api.watcher import WATCHED_BODY_BYTES, Watcher
from engine.model.activity import Held, Opener
from engine.model.errors import AccessDenied, ConnectionLost, NodeClosed, QueueNotFound
from engine.model.message import Body, Message
from engine.model.queues import QueueInfo
from engine.model.values import read_extension
from engine.network.remote import traffic
from engine.network.remote.calling import Calls, Handle, readable, sendable, waiting
from engine.network.remote.connection import RemoteConnection
from engine.network.remote.methods import PORTION_KEYS, Opened
from engine.network.remote.packing import little_endian
from engine.network.remote.watcher import RemoteWatcher
from engine.query.derived import OF_FAILURES
from engine.query.fields import Field, Origin
from engine.query.selectors import Selector, compile_selector

_OF_FAILURES = {Field(Origin.HEADER, each.name) for each in OF_FAILURES}
_WHOLE_AT_A_TIME = 50
_HEADER_TYPES: dict[str, Any] = {each.name: each.type for each in structs.fields(Message)}


class RemoteQueue(Handle, Queue):
    """A `Queue` on a server. After a break, it is opened again on the new connection."""

    def __init__(
        self, calls: Calls, node: Node, method: str, on: Handle | None, arguments: dict[str, Any]
    ) -> None:
        """Opens it by calling `method` of `on`, or of the node."""
        super().__init__(calls)
        self.node = node
        self._connection = calls.client.connection()
        self._opened: Opened = calls(method, on, self, self._connection, **arguments)
        self.address = self._opened.address
        self._access = arguments.get("access")
        self._exclusive = arguments.get("exclusive", False)
        self._closed = False
        self._reopening = threading.Lock()

    def __repr__(self) -> str:
        return f"<Queue {self.node.name}\\{self.address}>"

    def attach(self, connection: RemoteConnection) -> None:
        with self._reopening:
            if connection is self._connection:
                return
            if self._closed:
                raise AccessDenied(f"This handle of “{self.address}” is closed.")
            how = {"address": self.address, "access": self._access, "exclusive": self._exclusive}
            if self.calls("Node.open", None, self, connection, **how) != self._opened:
                self.calls.client.forgotten.append(self.number)
                raise QueueNotFound(f"“{self.address}” has been deleted.")
            self._connection = connection

    def close(self) -> None:
        was_closed, self._closed = self._closed, True
        if self._connection.is_open and not was_closed:
            with suppress(ConnectionLost, NodeClosed):
                self.calls("Queue.close", self, None, self._connection)

    def info(self) -> QueueInfo:
        return self.calls("Queue.info", self)

    def depth(self) -> int:
        return self.calls("Queue.depth", self)

    def configure(self, **settings: Any) -> QueueInfo:
        return self.calls("Queue.configure", self, settings=settings)

    def purge(self) -> int:
        return self.calls("Queue.purge", self)

    def delete(self) -> None:
        self.calls("Queue.delete", self)

    def subscribe(self, name: str | None = None, *, selector: str | None = None) -> Queue:
        arguments = {"name": name, "selector": selector}
        return RemoteQueue(self.calls, self.node, "Queue.subscribe", self, arguments)

    def send_many(
        self, messages: Iterable[Message | Body], *, transaction: Transaction | None = None
    ) -> list[str]:
        call = partial(self.calls, "Queue.send_many", self)
        return traffic.send(self, call, messages, self.calls.own(transaction, "transaction"))

    def receive_many(
        self,
        count: int,
        timeout: float | None = 0,
        *,
        transaction: Transaction | None = None,
        **where: Unpack[Where],
    ) -> list[Message]:
        call = partial(self.calls, "Queue.receive_many", self, where=_checked(where))
        timeout = timeout if count else 0
        if transaction is None:
            return traffic.receive_for_good(self, call, count, timeout)
        return traffic.receive(call, count, timeout, self.calls.own(transaction, "transaction"))

    def peek(
        self, timeout: float | None = 0, *, max_body: int | None = None, **where: Unpack[Where]
    ) -> Message | None:
        call = partial(self.calls, "Queue.peek", self, max_body=max_body, where=_checked(where))
        return waiting(lambda seconds: call(timeout=seconds), timeout)

    def browse(
        self,
        selector: str | None = None,
        offset: int = 0,
        limit: int | None = None,
        *,
        max_body: int | None = None,
        id: str | None = None,
        correlation_id: str | None = None,
        after: int | None = None,
    ) -> Iterator[Message]:
        if selects := _run_here(selector):
            every = self.browse(
                max_body=None if selects.reads_body else max_body,
                id=id,
                correlation_id=correlation_id,
                after=after,
            )
            rest = islice(filter(selects, every), count_of(offset, "The offset"), None)
            return islice(rest, None if limit is None else count_of(limit, "The limit"))
        where = {"selector": selector, "id": id, "correlation_id": correlation_id, "after": after}
        span = {"offset": offset, "limit": limit, "max_body": max_body}
        return chain.from_iterable(self._pages("Queue.browse", list[Message], where | span))

    def keys(
        self,
        selector: str | None = None,
        *,
        words: Sequence[str] = (),
        since: float | None = None,
        until: float | None = None,
    ) -> Iterator["array[int]"]:
        if selects := _run_here(selector):
            pages = self.keys(words=words, since=since, until=until)
            return chain.from_iterable(self._selected(page, selects) for page in pages)
        arguments = {"selector": selector, "words": list(words), "since": since, "until": until}
        return (little_endian(page) for page in self._pages("Queue.keys", bytes, arguments))

    def fetch(self, keys: Iterable[int], *, max_body: int | None = None) -> list[Message]:
        wanted, start = list(map(int, keys)), 0
        found: list[Message] = []
        while start < len(wanted):
            some = wanted[start : start + PORTION_KEYS]
            portion: Any = self.calls("Queue.fetch", self, keys=some, max_body=max_body)
            start += portion[0]  # as many as it has looked at
            found += portion[1]
        return found

    def header_values(self, keys: Sequence[int], name: str) -> list[Any]:
        if name not in _HEADER_TYPES:
            return super().header_values(keys, name)
        values: list[Any] = []
        for start in range(0, len(keys), PORTION_KEYS):
            some = list(map(int, keys[start : start + PORTION_KEYS]))
            packed: bytes = self.calls("Queue.header_values", self, keys=some, name=name)
            values += _unpack(packed, list[_HEADER_TYPES[name] | None])  # type: ignore[valid-type]
        return values

    def watch(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher:
        return RemoteWatcher(self.calls, self.node, self, max_body)

    def openers(self) -> list[Opener]:
        return self.calls("Queue.openers", self)

    def held(self, limit: int = 1000) -> list[Held]:
        return self.calls("Queue.held", self, limit=limit)

    def _selected(self, keys: Sequence[int], selects: Selector) -> Iterator["array[int]"]:
        size, max_body = (_WHOLE_AT_A_TIME, None) if selects.reads_body else (STEP_MESSAGES, 0)
        for start in range(0, len(keys), size):
            messages = self.fetch(keys[start : start + size], max_body=max_body)
            yield array("q", (each.key for each in messages if selects(each)))

    def _pages(self, method: str, kind: Any, arguments: dict[str, Any]) -> Iterator[Any]:
        pages, connection = Handle(self.calls), self.calls.client.connection()
        self.calls(method, self, pages, connection, **arguments)

        def read() -> Iterator[Any]:
            page: tuple[bytes] | None
            while page := self.calls("Pages.next", pages, None, connection):
                yield _unpack(page[0], kind)

        return read()


def _run_here(selector: str | None) -> Selector | None:
    """The selector, if it asks about failures: the server may read those by other conventions."""
    selects = compile_selector(selector)
    return selects if selects and not _OF_FAILURES.isdisjoint(selects.fields) else None


def _unpack(packed: bytes, kind: Any) -> Any:
    with readable():
        return msgpack.decode(packed, type=kind, ext_hook=read_extension)


def _checked(where: Where) -> dict[str, object]:
    if unknown := where.keys() - Where.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return {name: sendable(value) for name, value in where.items()}

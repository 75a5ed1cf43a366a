"""The methods that the server does not just pass on, mostly so that their replies stay small."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, Unpack

from engine.api.actions import STEP_MESSAGES, Actions
from engine.api.progress import Progress
from engine.api.queue import Queue, Where
from engine.api.transaction import Transaction
from engine.model.errors import AccessDenied
from engine.model.message import Message
from engine.network.remote.methods import PORTION_BYTES, Pages
from engine.network.remote.packing import exact_properties, little_endian, pack_events

_PAGE_SECONDS = 0.05  # a selector that matches little still shows what it has found


def _fitting(messages: Iterable[Message], max_body: int | None = None) -> Iterator[Message]:
    """The first of the messages, until their bodies fill a portion."""
    size = 0
    for message in islice(messages, STEP_MESSAGES):
        yield message
        size += message.size if max_body is None or message.size <= max_body else 0
        if size >= PORTION_BYTES:
            return


def _receive_many(
    queue: Queue, count: int, timeout: float, transaction: Transaction, **where: Unpack[Where]
) -> list[Message]:
    if count > 1:
        count = _receivable(queue, min(count, STEP_MESSAGES), where)
    return queue.receive_many(count, timeout, transaction=transaction, **where)


def _receivable(queue: Queue, count: int, where: Where) -> int:
    with suppress(AccessDenied):  # who may not look ahead gets one at a time
        info = queue.info()
        if info.depth and info.size <= PORTION_BYTES:
            return count
        chosen: dict[str, Any] = {**where}
        if chosen.pop("key", None) is None:
            return len(list(_fitting(queue.browse(limit=count, max_body=0, **chosen)))) or 1
    return 1


def _fetch(queue: Queue, keys: list[int], max_body: int | None) -> tuple[int, list[Message]]:
    """How many of the keys fit in one reply, and their messages."""
    keys = keys[:STEP_MESSAGES]
    if len(keys) > 1 and (max_body is None or max_body * len(keys) > PORTION_BYTES):
        found = {each.key: each for each in queue.fetch(keys, max_body=0)}
        fitting = list(_fitting((found[key] for key in keys if key in found), max_body))
        if len(fitting) < len(found):
            keys = keys[: keys.index(fitting[-1].key) + 1]
    return len(keys), queue.fetch(keys, max_body=max_body)


def _browse(queue: Queue, **arguments: Any) -> Pages:
    messages = queue.browse(**arguments)

    def page() -> list[Message]:
        found, enough = [], time.monotonic() + _PAGE_SECONDS
        for message in _fitting(messages, arguments["max_body"]):
            found.append(message)
            if time.monotonic() > enough:
                break
        return found

    return Pages(iter(page, []))


def _keys(queue: Queue, **arguments: Any) -> Pages:
    return Pages(little_endian(page).tobytes() for page in queue.keys(**arguments))


def _header_values(queue: Queue, keys: list[int], name: str) -> list[Any]:
    values = queue.header_values(keys, name)
    if name != "properties":
        return values
    return [exact_properties(each) if each else each for each in values]


def _follow(progress: Progress, cancel: bool) -> tuple[object, ...]:
    if cancel:
        progress.cancel()
    return progress.total, progress.done, progress.skipped, progress.share


def _named(keys: list[int] | None) -> list[Message] | None:
    return None if keys is None else [Message(key=key) for key in keys]


def _commit_undoably(transaction: Any, only: list[int] | None) -> None:
    transaction.undoable = True  # a served node is a local one
    transaction.commit(_named(only))


def _undo_or_redo(actions: Actions, action: int, back: bool, progress: Progress) -> None:
    actions.undo_or_redo(action, back, progress)


def _reverse_batch(
    actions: Actions, action: int, batch: int, back: bool, only: list[int] | None, dry: bool
) -> list[int]:
    return actions.reverse_batch(action, batch, back, only, dry)


def _conclude(actions: Actions, action: int, back: bool, count: int, whole: bool) -> None:
    actions.conclude(action, back, count, whole)


ADAPTERS: dict[str, Callable[..., object]] = {
    "Queue.receive_many": _receive_many,
    "Queue.fetch": _fetch,
    "Queue.browse": _browse,
    "Queue.keys": _keys,
    "Queue.header_values": _header_values,
    "Transaction.commit": lambda transaction, only: transaction.commit(_named(only)),
    "Transaction.commit_undoably": _commit_undoably,
    "Transaction.rollback": lambda transaction, only: transaction.rollback(_named(only)),
    "Transaction.reject": lambda held, key, reason: held.reject(Message(key=key), reason),
    # These have other names on the wire than in the code.
    "Actions.revive": lambda actions, **arguments: actions.relay(**arguments),
    "Actions.turn": _undo_or_redo,
    "Actions.swap": _reverse_batch,
    "Actions.conclude": _conclude,
    "Watcher.poll": lambda watcher, timeout: pack_events(watcher.poll(timeout)),
    "Progress.follow": _follow,
}

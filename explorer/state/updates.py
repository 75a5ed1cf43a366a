"""Boils a node's events down to what the window needs to repaint. Runs on a thread of its own."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from engine import (
    Arrived,
    Change,
    Departed,
    Event,
    Message,
    Missed,
    Node,
    QueueChanged,
    QueueInfo,
    QueueNotFound,
    Returned,
    Watcher,
)

PREVIEW_BYTES = 4096  # longer bodies are not read for a list's preview
RECENT_ARRIVALS = 10_000
_GATHER_SECONDS = 0.03


@dataclass
class Update:
    infos: list[QueueInfo] = field(default_factory=list)
    complete: bool = False  # `infos` is all there is
    configured: bool = False  # some queue's settings changed
    deleted: set[str] = field(default_factory=set)
    emptied: set[str] = field(default_factory=set)
    # For each queue: the messages that became ready, and None for those that no longer are.
    moves: dict[str, dict[int, Message | None]] = field(default_factory=lambda: defaultdict(dict))
    arrivals: deque[Arrived] = field(default_factory=lambda: deque(maxlen=RECENT_ARRIVALS))
    arrived: int = 0
    missed: int = 0


def updates(node: Node, watcher: Watcher) -> Iterator[Update]:
    """Ends when the watcher or the node is closed."""
    yield Update(node.describe(), complete=True)
    while events := watcher.poll(None):
        update, changed = Update(), set[str]()
        enough = time.monotonic() + _GATHER_SECONDS
        while events:
            for event in events:
                _note(node, update, changed, event)
            events = watcher.poll() if time.monotonic() < enough else []
        update.infos = node.describe(None if update.complete else changed)
        yield update


def _note(node: Node, update: Update, changed: set[str], event: Event) -> None:
    if isinstance(event, Missed):
        update.missed += event.count
        update.complete = update.configured = True
        return
    changed.add(event.queue)
    match event:
        case Arrived():
            update.moves[event.queue][event.message.key] = event.message
            update.arrivals.append(event)
            update.arrived += 1
        case Departed():
            update.moves[event.queue].update(dict.fromkeys(event.keys))
        case Returned():
            with suppress(QueueNotFound):
                back = node.open(event.queue).fetch(event.keys, max_body=PREVIEW_BYTES)
                update.moves[event.queue].update({message.key: message for message in back})
        case QueueChanged(change=Change.CONFIGURED):
            update.configured = True
        case QueueChanged(change=Change.PURGED | Change.DELETED):
            update.moves.pop(event.queue, None)
            update.emptied.add(event.queue)
            if event.change is Change.DELETED:
                update.deleted.add(event.queue)

"""Boils a node's events down to what the window needs to repaint. Runs on a thread of its own."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from engine import (
    AccessDenied,
    Action,
    Arrived,
    Change,
    Departed,
    Departure,
    Event,
    Message,
    Missed,
    Node,
    NodeSettings,
    QueueChanged,
    QueueInfo,
    QueueNotFound,
    Returned,
    Watcher,
)

PREVIEW_BYTES = 4096  # longer bodies are not read for a list's preview
RECENT_ARRIVALS = 10_000
_BEAT_SECONDS = 1.0
_GATHER_SECONDS = 0.03
_MOST_UPDATES_BEHIND = 30
_THE_NODE = "system$;journal"  # whose changes stand for those of the node as a whole


@dataclass
class Update:
    """All that has changed on a node since the last update."""

    infos: list[QueueInfo] = field(default_factory=list)
    complete: bool = False  # `infos` is all there is
    configured: bool = False  # some queue's settings changed
    deleted: set[str] = field(default_factory=set)
    emptied: set[str] = field(default_factory=set)
    refilled: set[str] = field(default_factory=set)
    administered: tuple[NodeSettings, list[Action]] | None = None  # if they may have changed
    # For each queue: the messages that became ready, and None for those that no longer are.
    moves: dict[str, dict[int, Message | None]] = field(default_factory=lambda: defaultdict(dict))
    arrivals: deque[Arrived] = field(default_factory=lambda: deque(maxlen=RECENT_ARRIVALS))
    arrived: int = 0
    missed: int = 0


def updates(node: Node, watcher: Watcher) -> Iterator[Update | None]:
    """Yields the node's whole state, and then its changes in batches.

    Gives None each second that the node answers with no news.

    Ends when the watcher or the node is closed, or when starting anew beats catching up.
    """
    yield Update(node.describe(), True, True, administered=administered(node))
    behind = 0
    while behind < _MOST_UPDATES_BEHIND:
        asked_at = time.monotonic()
        events = watcher.poll(_BEAT_SECONDS)
        if not events and time.monotonic() - asked_at < _BEAT_SECONDS / 2:
            return
        if not events:
            yield None
            continue
        update, changed = Update(), set[str]()
        enough = time.monotonic() + _GATHER_SECONDS
        while events:
            for event in events:
                _note(node, update, changed, event)
            is_late = time.monotonic() > enough
            events = [] if is_late else watcher.poll()
        behind = behind + 1 if is_late else 0
        update.infos = node.describe(None if update.complete else changed)
        if update.complete or _THE_NODE in changed:
            update.administered = administered(node)
        yield update


def administered(node: Node) -> tuple[NodeSettings, list[Action]]:
    """The node's settings, and the actions that can be undone or redone."""
    return node.settings(), node.actions.reversible()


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
            if event.cause is Departure.REMOVED:
                changed.add(_THE_NODE)
        case Returned():
            with suppress(QueueNotFound, AccessDenied):
                back = node.open(event.queue).fetch(event.keys, max_body=PREVIEW_BYTES)
                update.moves[event.queue].update({message.key: message for message in back})
        case QueueChanged(change=Change.CONFIGURED):
            update.configured = True
        case QueueChanged(change=Change.REFILLED):
            update.refilled.add(event.queue)
        case QueueChanged(change=Change.PURGED | Change.DELETED):
            changed.add(_THE_NODE)
            update.moves.pop(event.queue, None)
            update.emptied.add(event.queue)
            if event.change is Change.DELETED:
                update.deleted.add(event.queue)

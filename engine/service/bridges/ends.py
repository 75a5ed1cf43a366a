"""The way to one end of a bridge, and what two ends must be like."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from engine.api.actions import STEP_MESSAGES
from engine.api.node import Node
from engine.api.queue import Queue
from engine.api.resource import Resource
from engine.model.capabilities import Capability
from engine.model.errors import (
    InvalidSetting,
    MessagingError,
    NodeError,
    QueueFull,
    QueuePaused,
    UnsafeLook,
)
from engine.model.queues import Access, QueueInfo, QueueKind
from engine.service.bridges.model import Bridge, End
from engine.urls import connect, given_password

_CONNECT_SECONDS = 5.0


class EndConnection(Resource):
    """The connection to one end of a bridge.

    It opens its queue when that is needed, and anew after a failure. It creates nothing.
    """

    def __init__(self, own: Node, end: End, access: Access) -> None:
        self._own = own
        self._end = end
        self._access = access
        self._far: Node | None = None
        self._queue: Queue | None = None

    @contextmanager
    def opened(self) -> Iterator[Queue]:
        """Lends the open queue. An error in the block closes what it may have spoilt."""
        try:
            self._queue = self._queue or self._node().open(self._end.queue, access=self._access)
            yield self._queue
        except NodeError:
            self.close()  # it may need another password, or come back as another node
            raise
        except MessagingError:
            self._close_queue()  # it may come back as another queue of that name
            raise

    def hang_up(self) -> None:
        """Closes the far node from any thread, which fails a call that waits for it."""
        if far := self._far:
            far.close()

    def close(self) -> None:
        self._close_queue()
        self.hang_up()
        self._far = None

    def _node(self) -> Node:
        if not (location := self._end.node):
            return self._own
        self._far = self._far or connect(
            location, create=False, password=given_password(location), timeout=_CONNECT_SECONDS
        )
        return self._far

    def _close_queue(self) -> None:
        queue, self._queue = self._queue, None
        if queue:
            with suppress(MessagingError):
                queue.close()


def check_source(source: Queue, selector: str | None) -> None:
    """Raises unless a bridge with that selector can take messages from the queue."""
    info = _unaliased(source)
    if info.kind is QueueKind.TOPIC:
        raise InvalidSetting(f"“{info.address}” keeps no messages. Use one of its subscriptions.")
    if info.kind is QueueKind.OUTGOING:
        raise InvalidSetting(f"“{info.address}” is on another node; name that node instead.")
    if selector and (reason := source.why_unsafe_to_load()):
        raise UnsafeLook(f"A selector has to look at the messages. {reason}")


def check_pair(source: Queue, target: Queue) -> None:
    """Raises if the target takes no messages, or leads straight back to the source.

    It compares the queues themselves, since a node may have many locations, and a queue many
    addresses.
    """
    near, far = _unaliased(source), _unaliased(target)
    if far.kind.is_part:
        raise InvalidSetting(f"“{far.address}” takes no messages; only the node fills it.")
    feeder = near.parent if near.kind is QueueKind.SUBSCRIPTION else None
    if source.node.guid == target.node.guid and far.address in (near.address, feeder):
        raise InvalidSetting(f"A bridge cannot lead from “{near.address}” to itself.")


def check_ends(own: Node, bridge: Bridge) -> str:
    """Raises unless both ends can be used now. Returns what its user should know, if anything."""
    with ExitStack() as stack:
        near, far = (
            stack.enter_context(stack.enter_context(EndConnection(own, end, access)).opened())
            for end, access in ((bridge.source, Access.RECEIVE), (bridge.target, Access.SEND))
        )
        check_source(near, bridge.selector)
        check_pair(near, far)
        return caution(near.node, bridge.selector)


def caution(source: Node, selector: str | None) -> str:
    """A warning if a selector would leave marks on this node's messages, or else ""."""
    if not selector or Capability.HARMLESS_LOOKS in source.capabilities:
        return ""
    reason = source.why_not(Capability.HARMLESS_LOOKS)
    return f"{reason} With a selector, the bridge looks at the whole queue whenever it has changed."


def room_in(target: Queue) -> int:
    """How many messages to take for a target. Raises if it would plainly take none."""
    info = _unaliased(target)
    if info.settings.send_paused:
        raise QueuePaused(f"Sending to “{info.address}” is paused.")
    most, most_bytes = info.settings.max_messages, info.settings.max_bytes
    room = most - (info.depth + info.locked + info.staged + info.delayed) if most else STEP_MESSAGES
    if room <= 0 or (most_bytes and info.size >= most_bytes):
        raise QueueFull(f"“{info.address}” is full.")
    return min(room, STEP_MESSAGES)


def _unaliased(queue: Queue) -> QueueInfo:
    """The queue itself, or an alias's target."""
    info = queue.info()
    if target := info.settings.target:
        return next(iter(queue.node.describe([target])), info)
    return info

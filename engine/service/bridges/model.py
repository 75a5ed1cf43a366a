"""What a bridge is, and what its runner says of it."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from engine.backends import is_broker, is_remote, parse_url
from engine.model.address import parse_address
from engine.model.errors import InvalidSetting
from engine.query.selectors import compile_selector
from engine.service.definitions.kinds import Definition, Kind
from engine.service.definitions.supervisor import Runnable

_Moment = Annotated[float, Meta(ge=0, le=2**34)]
_Count = Annotated[int, Meta(ge=0, le=2**62)]


class End(Definition, frozen=True):
    """A queue at one end of a bridge, and its node."""

    queue: str
    node: str = ""  # a URL or a file; empty for the node that keeps the bridge

    def __post_init__(self) -> None:
        # Whoever approves it must be able to see where it leads, wherever the runner was started.
        if not self.node.isprintable():
            raise InvalidSetting("A node's location cannot hold invisible characters.")
        if is_remote(self.node):
            parse_url(self.node)
        elif self.node and not Path(self.node).is_absolute():
            raise InvalidSetting("A bridge names a node by its URL, or by its file's whole path.")
        if not is_broker(self.node):  # a broker has its own rules for names
            parse_address(self.queue)

    @property
    def node_name(self) -> str:
        """The name of its node, as far as the location tells it."""
        return parse_url(self.node).name if is_remote(self.node) else Path(self.node).name


class Bridge(Runnable, frozen=True):
    """A standing order to move messages from one queue to another."""

    source: End
    target: End
    selector: str | None = None

    def __post_init__(self) -> None:
        compile_selector(self.selector)

    def uses(self, node_name: str) -> bool:
        """Whether either end is on the node of that name."""
        return node_name in (self.source.node_name, self.target.node_name)


class BridgeState(StrEnum):
    """How a bridge fares."""

    STARTING = "starting"
    RUNNING = "running"
    WAITING = "waiting"  # for one of its ends, which it tries again by itself
    STUCK = "stuck"  # at a message that the target can never take
    STOPPED = "not running"
    PAUSED = "paused"
    UNAPPROVED = "awaits approval"
    MALFORMED = "malformed"

    @property
    def is_failing(self) -> bool:
        """Whether an error keeps the bridge from carrying messages."""
        return self in (BridgeState.WAITING, BridgeState.STUCK)


class Status(Definition, frozen=True):
    """What a bridge's runner says of it. The node keeps it, so any process can see it."""

    state: BridgeState = BridgeState.STARTING
    carried: _Count = 0
    backlog: _Count | None = None  # with a selector, not all of these may match
    error: str = ""  # the last one, even if it is over
    error_at: _Moment = 0.0
    retry_at: _Moment | None = None


BRIDGES = Kind("bridge", Bridge)
STATUSES = Kind("bridge status", Status)

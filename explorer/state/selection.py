"""Messages that the user has picked, as they were at that moment."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine import QueueInfo
from explorer.state.open_node import OpenNode


@dataclass(frozen=True)
class Selection:
    """The keys of some messages, and their queue."""

    open_node: OpenNode
    info: QueueInfo
    keys: Sequence[int]

"""Where this user's settings and own node are kept."""

import os
import platform
from pathlib import Path
from typing import Any

from engine import Node, NodeError, connect
from engine.home import home
from engine.model.address import usable_name

__all__ = ["connect_to", "home", "own_node_path", "templates_path"]


def own_node_path() -> Path:
    """The file of the node that is used when no other is named."""
    return home() / "node.mq"


def templates_path() -> Path:
    """The folder of this user's message templates."""
    return home() / "templates"


def _connect_own_node() -> Node:
    """Opens the user's own node, which is made on first use and named after the host."""
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise NodeError(f"Cannot create {home()}: {error.strerror}.") from None
    return connect(own_node_path(), name=usable_name(platform.node().partition(".")[0]))


def connect_to(location: str | None, create: bool = False, **options: Any) -> Node:
    """Opens the node at a location, or the user's own for None."""
    if location is None or os.path.realpath(location) == str(own_node_path()):
        return _connect_own_node()
    return connect(location, create=create, **options)

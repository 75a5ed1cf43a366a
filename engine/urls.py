"""From a location to a node."""

import os
import re
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path

from engine.api.node import Node
from engine.api.progress import Progress
from engine.backends import backend_of, parse_url, reasons_of
from engine.model.address import check_name, usable_name
from engine.model.errors import NodeError, NodeNotFound

# Each with the password that it was given.
_connected: weakref.WeakKeyDictionary[Node, str | None] = weakref.WeakKeyDictionary()
_connecting = threading.Lock()


def connect(
    location: str | os.PathLike[str],
    *,
    create: bool = True,
    name: str | None = None,
    clock: Callable[[], float] = time.time,
    password: str | None = None,
    timeout: float | None = None,
    spend_delivery: bool = False,
) -> Node:
    """Opens the node in a file, or at a URL. A new one is called `name`, or else after the file.

    `password` is for a URL, as is `timeout`: how long the node may be silent before the login.
    `spend_delivery` agrees to looks that a broker counts towards a queue's delivery limit.
    """
    node: Node
    text = os.fspath(location)
    if backend := backend_of(text):
        node = backend.open(parse_url(text), password, timeout, clock)
    else:
        path = _node_path(text)
        from engine.local.node import LocalNode  # SQLAlchemy takes a while to import

        name = usable_name(path.stem) if name is None else check_name(name)
        node = LocalNode(path, name, create, clock)
    node.reasons, node.spend_delivery = reasons_of(backend), spend_delivery
    with _connecting:
        _connected[node] = password
    return node


def connections() -> list[Node]:
    """Those that this program has made, and still refers to. Some may be closed."""
    with _connecting:
        return list(_connected)


def given_password(location: str) -> str | None:
    """The latest with which one of `connections` logged in at exactly that location."""
    with _connecting:
        given = [each for node, each in _connected.items() if each and node.location == location]
    return given[-1] if given else None


def restore(
    backup: str | os.PathLike[str],
    location: str | os.PathLike[str],
    progress: Progress | None = None,
    *,
    replace: bool = False,
) -> Path | None:
    """Makes a node of a backup. Returns where the file that it replaced is kept, if any."""
    path = _node_path(location)
    from engine.local.runtime import backup as backups

    return backups.restore(Path(backup), path, progress or Progress(), replace)


def forget_log(location: str | os.PathLike[str]) -> None:
    """Gives up the changes in a node file's lost log, so that the file opens again."""
    from engine.local.runtime import backup as backups

    backups.forget_log(_node_path(location))


def _node_path(location: str | os.PathLike[str]) -> Path:
    text = os.fspath(location)
    if url := re.match(r"([a-zA-Z][a-zA-Z0-9+.-]+)://", text):
        raise NodeError(f"A node's file is needed here, not {url[1]}:// addresses.")
    if not text or "\0" in text:
        raise NodeNotFound("That is not the name of a file.")
    return Path(os.path.realpath(os.path.expanduser(text)))  # noqa: PTH111 (never raises)

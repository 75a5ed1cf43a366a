"""From a location to a node."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from engine.api.node import Node
from engine.api.progress import Progress
from engine.model.address import check_name, usable_name
from engine.model.errors import NodeError, NodeNotFound


def connect(
    location: str | os.PathLike[str],
    *,
    create: bool = True,
    name: str | None = None,
    clock: Callable[[], float] = time.time,
) -> Node:
    """Opens the node in a file. A new one is called `name`, or else after the file."""
    path = _node_path(location)
    from engine.local.node import LocalNode  # SQLAlchemy takes a while to import

    return LocalNode(
        path, usable_name(path.stem) if name is None else check_name(name), create, clock
    )


def restore(
    backup: str | os.PathLike[str],
    location: str | os.PathLike[str],
    progress: Progress | None = None,
    *,
    replace: bool = False,
) -> Path | None:
    """Makes a node of a backup. Returns where the file that it replaced is kept, if any."""
    path = _node_path(location)
    from engine.local import backup as backups

    return backups.restore(Path(backup), path, progress or Progress(), replace)


def _node_path(location: str | os.PathLike[str]) -> Path:
    text = os.fspath(location)
    if url := re.match(r"([a-zA-Z][a-zA-Z0-9+.-]+)://", text):
        raise NodeError(f"This release opens node files, not {url[1]}:// addresses.")
    if not text or "\0" in text:
        raise NodeNotFound("That is not the name of a file.")
    return Path(os.path.realpath(os.path.expanduser(text)))  # noqa: PTH111 (never raises)

"""Message ids. They are reserved on disk before use, so not even a power cut repeats one."""

import uuid

from sqlalchemy import select, update

from engine.local.schema import node
from engine.local.session import Session
from engine.local.statement import Statement

_RESERVE = Statement(lambda count: update(node).values(ids_reserved=node.c.ids_reserved + count))
_RESERVED = Statement(lambda: select(node.c.ids_reserved))
_INODE = Statement(lambda: select(node.c.inode))
_NEW_EPOCH = Statement(lambda guid, inode: update(node).values(guid=guid, inode=inode))


def reserve(session: Session, count: int) -> tuple[str, range]:
    """What the ids begin with, and their numbers."""
    session.require_sync()
    _RESERVE(session.cursor, count)
    last = _RESERVED.one(session.cursor)
    return f"{session.node_guid}\\", range(last - count + 1, last + 1)


def is_copy(session: Session, inode: int) -> bool:
    return bool(_INODE.one(session.cursor) != str(inode))


def start_epoch(session: Session, inode: int) -> None:
    """A copy would repeat the ids of its original, so it takes a GUID of its own."""
    if is_copy(session, inode):
        _NEW_EPOCH(session.cursor, str(uuid.uuid4()), str(inode))
        session.revise()

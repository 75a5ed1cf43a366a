"""Message ids. They are reserved on disk before use, so not even a power cut repeats one."""

import os
import time
import uuid

from sqlalchemy import func, select, update

from engine.local.storage.schema import node, queues
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement
from engine.model.limits import ID_COUNTER_DIGITS, MAX_SECONDS

_COUNTED = 10**ID_COUNTER_DIGITS
_SO_FAR = node.c.ids_reserved
_RESERVE = Statement(
    lambda floor, count: update(node).values(
        ids_reserved=func.max(_SO_FAR, floor + _SO_FAR % _COUNTED) + count
    )
)
_RESERVED = Statement(lambda: select(node.c.ids_reserved))
_CREATED_AT = Statement(lambda: select(queues.c.created_at).order_by(queues.c.id).limit(1))
_INODE = Statement(lambda: select(node.c.inode))
_NEW_EPOCH = Statement(lambda guid, inode: update(node).values(guid=guid, inode=inode))


def reserve(session: Session, count: int) -> tuple[str, range]:
    """Reserves `count` ids, and returns what they begin with and their numbers.

    An older copy can be put back unnoticed whenever a file is closed. So once it has been, the
    digits before those that count on are the node's age in milliseconds.
    """
    session.require_sync()
    age = 0.0 if session.is_new_node else time.time() - _CREATED_AT.one(session.cursor)
    _RESERVE(session.cursor, int(min(age, MAX_SECONDS) * 1000) * _COUNTED, count)
    last = _RESERVED.one(session.cursor)
    return f"{session.node_guid}\\", range(last - count + 1, last + 1)


def guid_for(session: Session, file: os.stat_result) -> str:
    """The node's GUID. A copy has one of its own, even before it can be written there."""
    if _INODE.one(session.cursor) == str(file.st_ino):
        return session.node_guid
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{session.node_guid} {file.st_ino} {file.st_ctime}"))


def start_epoch(session: Session, file: os.stat_result) -> bool:
    """Stores a copy's own GUID, and says whether it is a copy."""
    guid = guid_for(session, file)
    if is_copy := guid != session.node_guid:
        _NEW_EPOCH(session.cursor, guid, str(file.st_ino))
        session.revise()
    return is_copy

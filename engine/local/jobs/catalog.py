"""Jobs that create, change, purge and delete queues, topics and subscriptions."""

import uuid
from typing import Any

from msgspec import json
from msgspec.structs import asdict, replace
from sqlalchemy import delete, select, update

from engine.local.jobs import actionlog, shelves
from engine.local.storage import counters
from engine.local.storage.schema import openings, queues
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement
from engine.model.actions import Verb
from engine.model.address import PRIVATE, SYSTEM, TOPIC, Part, check_name, fold, parse_address
from engine.model.classes import MessageClass
from engine.model.errors import (
    AccessDenied,
    InvalidAddress,
    InvalidSetting,
    QueueExists,
    QueueNotFound,
)
from engine.model.events import Change
from engine.model.queues import QueueKind, QueueSettings
from engine.model.roles import Role
from engine.query.selectors import compile_selector

_INSERT = Statement.insert(
    queues,
    "lookup",
    "address",
    "kind",
    "parent",
    "shelf",
    "owner",
    "guid",
    "settings",
    "created_at",
    "modified_at",
)
_CONFIGURE = Statement(
    lambda settings, now, id: (
        update(queues).where(queues.c.id == id).values(settings=settings, modified_at=now)
    )
)
_PURGEABLE = Statement(
    lambda id: select(queues.c.depth + queues.c.delayed).where(queues.c.id == id)
)
_UNNAME = Statement(
    lambda id: update(queues).where(queues.c.id == id).values(lookup=None, owner=None)
)
_RENAME = Statement(
    lambda lookup, id: update(queues).where(queues.c.id == id).values(lookup=lookup)
)
_CLOSE_OPENINGS = Statement(lambda id: delete(openings).where(openings.c.queue == id))


def create_system_queues(session: Session) -> None:
    """Gives a new node its own journal and dead-letter queue."""
    for part in Part:
        _insert(session, f"{SYSTEM};{part}", QueueKind(part.value), QueueSettings())


def create_queue(session: Session, text: str, given: dict[str, Any], owner: int | None) -> Record:
    """Creates a queue from its address and settings. With an owner, it is temporary."""
    address = parse_address(text)
    if not address.path or address.part or address.path.startswith(f"{TOPIC}\\"):
        raise InvalidAddress(rf"A new queue's address is a name or {PRIVATE}\name, not “{text}”.")
    if not session.is_here(address):
        raise InvalidAddress(f"A name cannot contain “\\”, and “{address.node}” is not this node.")
    kind = QueueKind.PRIVATE if "\\" in address.path else QueueKind.PUBLIC
    return _create(session, address.path, kind, given, None, owner)


def addressed(session: Session, text: str) -> Record:
    """Finds a queue, or makes the outgoing queue for one on a known node."""
    address = parse_address(text)
    if session.knows(address) and not session.find(text):
        _insert(session, session.far_path(address) or "", QueueKind.OUTGOING, QueueSettings())
    return session.require(text)


def create_topic(session: Session, name: str, given: dict[str, Any], owner: int | None) -> Record:
    """Creates a topic. With an owner, it is temporary."""
    return _create(session, f"{TOPIC}\\{check_name(name)}", QueueKind.TOPIC, given, None, owner)


def subscribe(
    session: Session, topic_id: int, name: str, selector: str | None, owner: int, durable: bool
) -> Record:
    """Creates a subscription, or gives one of that name the selector and keeps its backlog."""
    topic = session.target(session.live(topic_id))
    if topic.kind is not QueueKind.TOPIC:
        raise AccessDenied(f"“{topic.address}” is not a topic, so it has no subscriptions.")
    if topic.owner not in (None, owner):
        raise AccessDenied(f"“{topic.address}” is temporary; only its creator may subscribe.")
    path, given = f"{topic.address}\\{check_name(name)}", {"selector": selector}
    if existing := session.at_path(path):
        return configure(session, existing.id, given)
    return _create(
        session, path, QueueKind.SUBSCRIPTION, given, topic.id, None if durable else owner
    )


def configure(session: Session, queue_id: int, changes: dict[str, Any]) -> Record:
    """Changes some of a queue's settings, and returns its new record."""
    queue = session.live(queue_id)
    settings = queue.settings.changed(changes)
    if settings.transactional != queue.settings.transactional:
        raise InvalidSetting("Whether a queue is transactional is fixed when it is created.")
    if (settings.target is None) != (queue.settings.target is None):
        raise InvalidSetting("Whether a queue is an alias is fixed when it is created.")
    if settings == queue.settings:
        return queue
    if settings.target != queue.settings.target:
        settings = _with_checked_target(session, settings)
    _check_applicable(queue.address, queue.kind, settings, queue.owner)
    _CONFIGURE(session.cursor, json.encode(settings).decode(), session.now, queue.id)
    session.revise()
    counters.log(session, queue.id, Change.CONFIGURED)
    if queue.owner is None:
        actionlog.note_settings(session, queue.address, queue.settings, settings)
    return session.live(queue_id)


def purge(session: Session, queue_id: int) -> int:
    """Puts a queue's ready and delayed messages in the Trash, and counts them."""
    queue = session.live(queue_id)
    if queue.settings.target is not None or queue.kind is QueueKind.TOPIC:
        raise AccessDenied(f"“{queue.address}” holds no messages of its own to purge.")
    shelves.finish_merging(session)
    if count := int(_PURGEABLE.one(session.cursor, queue.id)):
        action = (
            None
            if queue.owner
            else actionlog.begin(session, Verb.PURGE, queue.address, count=count)
        )
        shelf = shelves.shelf_for(session, action, queue, MessageClass.NACK_Q_PURGED)
        shelves.take_off_all(session, queue, shelf)
        counters.log(session, queue.id, Change.PURGED)
    return count


def delete_queue(session: Session, queue_id: int) -> None:
    """Deletes a queue or topic, undoably unless it is temporary."""
    queue = session.live(queue_id)
    if queue.is_part:
        raise AccessDenied(f"“{queue.address}” cannot be deleted, only purged.")
    action = None if queue.owner else actionlog.begin(session, Verb.DELETE_QUEUE, queue.address)
    count = take_away(session, queue, action)
    if action:
        actionlog.count(session, action, count)


def take_away(session: Session, queue: Record, action: int | None) -> int:
    """Deletes a queue with its parts and subscriptions, and counts their messages."""
    shelves.finish_merging(session)
    count = sum(take_away(session, child, action) for child in session.children(queue))
    _UNNAME(session.cursor, queue.id)
    _CLOSE_OPENINGS(session.cursor, queue.id)
    lasting = action if queue.owner is None else None
    shelf = shelves.shelf_for(session, lasting, queue, MessageClass.NACK_Q_DELETED)
    count += shelves.take_off_all(session, queue, shelf)
    counters.log(session, queue.id, Change.DELETED)
    return count


def bring_back(session: Session, queue: Record) -> None:
    """Restores a deleted queue, without its messages. Its parent must be back already."""
    if session.at_path(queue.address):
        raise QueueExists(
            f"There is a new “{queue.address}”. Delete it, and then undo the older deletion by its "
            "entry in the Trash."
        )
    if queue.parent and ((parent := session.record(queue.parent)) is None or parent.deleted):
        raise QueueNotFound(f"The topic of “{queue.address}” has been deleted.")
    _RENAME(session.cursor, fold(queue.address), queue.id)
    session.revise()
    counters.log(session, queue.id, Change.CREATED)


def _create(
    session: Session,
    path: str,
    kind: QueueKind,
    given: dict[str, Any],
    parent: int | None,
    owner: int | None,
) -> Record:
    settings = _with_checked_target(session, QueueSettings().changed(given))
    _check_applicable(path, kind, settings, owner)
    if existing := session.at_path(path):
        raise QueueExists(f"Node “{session.node_name}” already has “{existing.address}”.")
    queue_id = _insert(session, path, kind, settings, parent, owner)
    if owner is None:
        actionlog.begin(session, Verb.CREATE, path, count=0)
    # Dead letters of a temporary queue go to the node's, so that they outlast it.
    if owner is None and kind is not QueueKind.TOPIC and settings.target is None:
        for part in Part:
            _insert(session, f"{path};{part}", QueueKind(part.value), QueueSettings(), queue_id)
    return session.live(queue_id)


def _insert(
    session: Session,
    path: str,
    kind: QueueKind,
    settings: QueueSettings,
    parent: int | None = None,
    owner: int | None = None,
) -> int:
    shelf, guid = shelves.new_shelf(session), str(uuid.uuid4())
    encoded = json.encode(settings).decode()
    row = (fold(path), path, kind.value, parent, shelf, owner, guid, encoded)
    queue_id = _INSERT(session.cursor, *row, session.now, session.now).lastrowid or 0
    session.revise()
    counters.log(session, queue_id, Change.CREATED)
    return queue_id


def _with_checked_target(session: Session, settings: QueueSettings) -> QueueSettings:
    """Checks an alias's target, and spells it the one way."""
    if settings.target is None:
        return settings
    if not settings.target:
        raise InvalidSetting("An alias needs the address of the queue or topic that it stands for.")
    target = addressed(session, settings.target)
    if target.settings.target is not None:
        raise InvalidSetting(f"“{target.address}” is an alias itself; name its target instead.")
    return replace(settings, target=target.address)


def _check_applicable(
    path: str, kind: QueueKind, settings: QueueSettings, owner: int | None
) -> None:
    role = Role.of(path, kind, settings, temporary=owner is not None)
    given = {name for name, _ in asdict(settings).items() - asdict(QueueSettings()).items()}
    if foreign := given - role.settings:
        raise InvalidSetting(f"The setting “{min(foreign)}” does not apply to {role}.")
    compile_selector(settings.selector)

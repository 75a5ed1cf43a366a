"""Jobs on the steps of moves between nodes whose copies may or may not have arrived."""

from msgspec import Struct, json
from sqlalchemy import delete, select

from engine.local.jobs import actionlog, reading, relaying
from engine.local.storage.schema import definitions, holders
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement
from engine.model.actions import Arrivals, Doubt, Settlement, Verb

_KIND = "step in doubt"

_ALL = Statement(lambda kind: select(definitions.c.definition).where(definitions.c.kind == kind))
_FORGET = Statement(
    lambda kind, name: delete(definitions).where(
        definitions.c.kind == kind, definitions.c.name == name
    )
)
_NOTE = Statement.insert(definitions, "kind", "name", "definition")
_IS_OPEN = Statement(lambda holder: select(holders.c.id).where(holders.c.id == holder))


class _Note(Struct, frozen=True):
    queue: int
    holder: int  # the step is under way for as long as this transaction is open
    doubt: Doubt


def note(session: Session, action: int, queue_id: int, doubt: Doubt | None, holder: int) -> None:
    """Notes a step in place of the action's last one."""
    _forget(session, action)
    if doubt:
        actionlog.require_open(session, action)
        actionlog.count(session, action, 0)  # so that even a first step can be undone
        noted = _Note(reading.source(session, queue_id).id, holder, doubt)
        _NOTE(session.cursor, _KIND, str(action), json.encode(noted).decode())


def remove_held(session: Session, action: int, queue_id: int, keys: list[int], holder: int) -> int:
    """Puts held messages in the Trash, which ends any doubt about them."""
    count = relaying.remove(session, action, queue_id, keys, holder)
    _forget(session, action)
    return count


def abandoned(session: Session, queue_id: int) -> list[Doubt]:
    """The queue's steps whose transactions have ended."""
    queue = session.target(session.live(queue_id))
    notes = [json.decode(each, type=_Note) for each in _ALL.column(session.cursor, _KIND)]
    return [
        each.doubt
        for each in notes
        if each.queue == queue.id and not _IS_OPEN.one(session.cursor, each.holder)
    ]


def arrivals(session: Session, action: int, address: str, before: int, count: int) -> Arrivals:
    """Which copies of a step arrived. It is stored whole or not at all, so the count tells."""
    stored, positions = actionlog.close_move_in(session, action, address), list(range(count))
    if stored is None:
        return Arrivals(unknown=positions)
    return Arrivals(positions if stored > before else [])


def settle(
    session: Session, action: int, queue_id: int, batch: int, stored: list[int]
) -> Settlement:
    """Finishes the step for the messages that arrived."""
    doubts = abandoned(session, queue_id)
    doubt = next((each for each in doubts if (each.action, each.batch) == (action, batch)), None)
    if doubt is None:
        return Settlement()
    _forget(session, action)
    queue, keys = reading.source(session, queue_id), [doubt.keys[at] for at in stored]
    if keys and not actionlog.is_open(session, action):
        action = actionlog.begin(session, Verb.DELETE, queue.address)
    gone = relaying.remove_copied(session, action, queue, keys)
    return Settlement(len(gone), [at for at, key in enumerate(keys) if key not in gone])


def _forget(session: Session, action: int) -> None:
    if _FORGET(session.cursor, _KIND, str(action)).rowcount:
        actionlog.unlist_if_idle(session, action)

"""Jobs on the log of what administrators did."""

from collections.abc import Iterable
from typing import Any

from msgspec import convert, json
from sqlalchemy import Select, delete, func, or_, select, update

from engine.local.jobs import retention
from engine.local.storage import counters
from engine.local.storage.schema import NEVER, actions, batches, node, trash
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement
from engine.model import identity
from engine.model.actions import OVERTAKEN, Action, ActionState, NodeSettings, Peer, Verb
from engine.model.errors import NothingToUndo, TransactionAborted
from engine.model.events import Change
from engine.model.retention import term_of

LOG_ENTRIES = 100_000
_FINAL_AT_ONCE = 100


def _kept(column: Any) -> Any:
    held = (trash.c.action == actions.c.id, trash.c.at + 0 == NEVER)  # the sum picks the index
    return select(func.coalesce(func.sum(column), 0)).where(*held).scalar_subquery()


def _listed() -> Select[Any]:
    return select(
        *actions.c["id", "at", "user", "who", "verb", "queue", "detail", "count", "state"],
        _kept(trash.c.depth + trash.c.delayed),
        _kept(trash.c.size),
        *actions.c["turned_at", "peer", "undone"],
    ).where(actions.c["count"].is_not(None))


_BEGIN = Statement.insert(actions, *actions.c.keys()[1:-1])
_TRIM = Statement(
    lambda id: delete(actions).where(
        actions.c.id == id - LOG_ENTRIES, actions.c.turned_at.is_(None)
    )
)
_COUNT = Statement(
    lambda more, id: (
        update(actions)
        .where(actions.c.id == id)
        .values(count=func.coalesce(actions.c["count"], 0) + more)
    )
)
_TURN = Statement(
    lambda state, at, turn, id: (
        update(actions).where(actions.c.id == id).values(state=state, turned_at=at, turn=turn)
    )
)
_UNDONE = Statement(
    lambda count, id: update(actions).where(actions.c.id == id).values(undone=count)
)
_PROLONG = Statement(
    lambda now, id, queue: (
        update(actions)
        .where(actions.c.id == id, actions.c.queue == queue, actions.c.turned_at.is_not(None))
        .where(actions.c.verb == Verb.RECEIVE.value)
        .values(turned_at=now)
    )
)
_UNLIST = Statement(
    lambda id: update(actions).where(actions.c.id == id, actions.c["count"] == 0).values(count=None)
)
_MOVE_IN = Statement(
    lambda id, queue: select(actions.c["count"]).where(
        actions.c.id == id, actions.c.queue == queue, actions.c.verb == Verb.MOVE_IN.value
    )
)
_CLOSE = Statement(
    lambda id: update(actions).where(actions.c.id == id, actions.c.turn == 0).values(turn=id)
)
_LAST_TURN = Statement(lambda id: select(actions.c.turn).where(actions.c.id == id))
_LOG = Statement(lambda limit: _listed().order_by(actions.c.id.desc()).limit(limit))
_ONE = Statement(lambda id: _listed().where(actions.c.id == id))
_REVERSIBLE = Statement(
    lambda: (
        _listed()
        .where(actions.c.turned_at > -NEVER)
        .order_by(func.max(actions.c.turn, actions.c.id).desc())
    )
)
_STATE = Statement(lambda id: select(actions.c.state).where(actions.c.id == id))
_LAST_ARRIVAL = Statement(lambda id: select(actions.c.last_arrival).where(actions.c.id == id))
_LET_SHELVES_GO = Statement(
    lambda at, id: update(trash).where(trash.c.action == id).values(at=at, owner=None)
)
_DROP_BATCHES = Statement(lambda id: delete(batches).where(batches.c.action == id))
_DROP_UNUSED = Statement(
    lambda id, old: delete(actions).where(
        actions.c.id == id, or_(actions.c["count"].is_(None), actions.c.id <= old)
    )
)
_NEWEST = Statement(lambda: select(func.max(actions.c.id)))
_SETTINGS = Statement(lambda: select(node.c.settings))
_CONFIGURE = Statement(lambda settings: update(node).values(settings=settings))


def begin(
    session: Session,
    verb: Verb,
    queue: str,
    detail: str = "",
    peer: Peer | None = None,
    count: int | None = None,
) -> int:
    """Adds an action to the log, and returns its id. It is listed once it has a count."""
    state = ActionState.DONE if verb.is_reversible else ActionState.FINAL
    turned_at = session.now if verb.is_reversible else None
    what = (verb.value, queue, identity.printable(detail[:1000]), count, state.value, turned_at, 0)
    stored_peer = json.encode(peer).decode() if peer else None
    row = (session.now, identity.user(), identity.who(), *what, session.last_arrival, stored_peer)
    id = _BEGIN(session.cursor, *row).lastrowid
    _TRIM(session.cursor, id)
    return id or 0


def count(session: Session, action: int, more: int) -> None:
    """Adds to the number of messages that an action has touched."""
    _COUNT(session.cursor, more, action)


def prolong(session: Session, action: int | None, queue: str) -> bool:
    """Lets a receive action go on as of now, if nothing was logged since. Says whether it can."""
    cursor = session.cursor
    return (
        action == _NEWEST.one(cursor) and _PROLONG(cursor, session.now, action, queue).rowcount > 0
    )


def unlist_if_idle(session: Session, action: int) -> None:
    """Takes an action that has touched no message off the lists again."""
    _UNLIST(session.cursor, action)


def close_move_in(session: Session, action: int, queue: str) -> int | None:
    """Stops a move into the queue. Returns its count, unless the log has forgotten it."""
    if row := _MOVE_IN(session.cursor, action, queue).fetchone():
        _CLOSE(session.cursor, action)
        return int(row[0] or 0)
    # One that has stored nothing is dropped as it becomes final.
    return 0 if action > (_NEWEST.one(session.cursor) or 0) - LOG_ENTRIES else None


def require_unclosed(session: Session, action: int) -> None:
    """Refuses a step of a move that has been settled or undone meanwhile."""
    if _LAST_TURN.one(session.cursor, action):
        raise TransactionAborted(OVERTAKEN)


def is_open(session: Session, action: int) -> bool:
    """Whether an action can still be undone or redone."""
    return _STATE.one(session.cursor, action) not in (None, ActionState.FINAL)


def require_open(session: Session, action: int) -> None:
    """Raises `NothingToUndo` if an action has become final."""
    if not is_open(session, action):
        raise NothingToUndo("That action has become final: its part of the Trash was emptied.")


def last_arrival(session: Session, action: int) -> int:
    """The node's last arrival number at the time when the action began."""
    return int(_LAST_ARRIVAL.one(session.cursor, action))


def one(session: Session, action: int) -> Action:
    """The action with that id. Raises `NothingToUndo` if it has become final."""
    require_open(session, action)
    return _actions(session, _ONE(session.cursor, action))[0]


def log(session: Session, limit: int) -> list[Action]:
    """The latest actions, newest first."""
    return _actions(session, _LOG(session.cursor, limit))


def reversible(session: Session) -> list[Action]:
    """The actions that are not final, beginning with the one last done or undone."""
    return _actions(session, _REVERSIBLE(session.cursor))


def conclude(session: Session, id: int, verb: Verb, count: int, whole: bool) -> None:
    """Logs an undo, a redo or a restoring of copies."""
    action, undo = one(session, id), verb is not Verb.REDO
    turn = begin(session, verb, action.queue, action.summary, None, count)
    undone = action.undone + count if undo else action.undone - count
    if whole and action.verb is Verb.DELETE_QUEUE:  # it is all or none
        undone = action.count if undo else 0
    _UNDONE(session.cursor, max(0, undone), id)
    if whole:
        state = ActionState.UNDONE if undo else ActionState.DONE
        _TURN(session.cursor, state.value, session.now, turn, id)
    counters.announce(session)


def needs_review(session: Session) -> bool:
    """Whether `review` has anything to do."""
    overdue, terms = retention.review(session, settings(session))
    return bool(overdue) or terms != retention.noted(session)


def review(session: Session) -> None:
    """Makes final some of the actions that the Trash is to keep no longer."""
    overdue, terms = retention.review(session, settings(session))
    retention.note(session, terms)
    for action in overdue[:_FINAL_AT_ONCE]:
        make_final(session, action)


def make_final(session: Session, action: int, at: float = 0.0) -> None:
    """Ends the chance to undo an action. The reaper takes its shelves a minute after `at`."""
    cursor = session.cursor
    _TURN(cursor, ActionState.FINAL.value, None, 0, action)
    _LET_SHELVES_GO(cursor, at, action)
    _DROP_BATCHES(cursor, action)
    _DROP_UNUSED(cursor, action, (_NEWEST.one(cursor) or 0) - LOG_ENTRIES)
    counters.announce(session)


def empty_trash(session: Session, ids: list[int] | None) -> None:
    """Makes these actions final, or with None all of them."""
    chosen = [each for each in reversible(session) if ids is None or each.id in ids]
    for action in chosen:
        make_final(session, action.id)
    if chosen:
        begin(session, Verb.EMPTY_TRASH, "", count=sum(each.trashed for each in chosen))


def settings(session: Session) -> NodeSettings:
    """The node's own settings."""
    return json.decode(_SETTINGS.one(session.cursor), type=NodeSettings)


def configure(session: Session, changes: dict[str, Any]) -> NodeSettings:
    """Changes some of the node's settings, and returns them all."""
    before = settings(session)
    if (after := before.changed(changes)) != before:
        _CONFIGURE(session.cursor, json.encode(after).decode())
        note_settings(session, session.node_name, before, after)
        counters.announce(session, Change.CONFIGURED)
    return after


def note_settings(session: Session, subject: str, before: Any, after: Any) -> None:
    """Logs which settings of a node or queue have changed."""
    changed = [
        name for name in after.__struct_fields__ if getattr(before, name) != getattr(after, name)
    ]
    detail = ", ".join(f"{name} = {json.encode(getattr(after, name)).decode()}" for name in changed)
    begin(session, Verb.CONFIGURE, subject, detail, count=0)


def _actions(session: Session, found: Iterable[Any]) -> list[Action]:
    rows = list(found)  # before the cursor is used again
    period, noted = settings(session).trash_seconds, retention.noted(session)

    def action(row: Any) -> Action:
        *plain, turned_at, peer, undone = row
        final_at = None
        if turned_at is not None:
            final_at = term_of(turned_at, noted.get(row[0]), period, session.now).end(period)
        values = (*plain, final_at, json.decode(peer) if peer else None, undone)
        return convert(dict(zip(Action.__struct_fields__, values, strict=True)), Action)

    return list(map(action, rows))

"""Jobs that tell which actions the Trash is to keep no longer."""

from msgspec import json
from sqlalchemy import delete, func, select, union

from engine.local.storage.schema import NEVER, actions, definitions, trash
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement, each
from engine.model.actions import NodeSettings, Verb
from engine.model.retention import DRIFT_SECONDS, Term, surplus, term_of

_KIND = "trash terms"

_TIMES = select(actions.c.id, actions.c.turned_at)
_UNUSUAL = Statement(
    lambda old, future, ids: union(
        _TIMES.where(actions.c.turned_at <= old),
        _TIMES.where(actions.c.turned_at > future),
        _TIMES.where(actions.c.id.in_(each(ids)), actions.c.turned_at.is_not(None)),
    )
)
_NOTED = Statement(lambda kind: select(definitions.c.definition).where(definitions.c.kind == kind))
_FORGET = Statement(lambda kind: delete(definitions).where(definitions.c.kind == kind))
_NOTE = Statement.insert(definitions, "kind", "name", "definition")
_FILLED = (trash.c.at == NEVER, trash.c.size > 0, trash.c.owner.is_(None))
_SIZE = Statement(lambda: select(func.total(trash.c.size)).where(*_FILLED))
_SIZES = Statement(
    lambda: (
        select(actions.c.id, actions.c.verb, func.sum(trash.c.size))
        .where(*_FILLED, trash.c.action == actions.c.id)
        .group_by(actions.c.id)
        .order_by(func.max(actions.c.turn, actions.c.id))
    )
)


def noted(session: Session) -> dict[int, Term]:
    """The stored terms, by action."""
    return json.decode(_NOTED.one(session.cursor, _KIND) or "{}", type=dict[int, Term])


def note(session: Session, terms: dict[int, Term]) -> None:
    """Stores these terms in place of the earlier ones."""
    if terms != noted(session):
        _FORGET(session.cursor, _KIND)
        if terms:
            _NOTE(session.cursor, _KIND, _KIND, json.encode(terms).decode())


def review(session: Session, limits: NodeSettings) -> tuple[list[int], dict[int, Term]]:
    """The actions that are to become final, and the terms that are to be stored."""
    now, period, before = session.now, limits.trash_seconds, noted(session)
    ids = json.encode(list(before)).decode()
    overdue, terms = [], {}
    for id, turned_at in _UNUSUAL(session.cursor, now - period, now + DRIFT_SECONDS, ids):
        term = term_of(turned_at, before.get(id), period, now)
        if term.end(period) <= now:
            overdue.append(id)
        if term != Term(turned_at):
            terms[id] = term
    return overdue or _surplus(session, limits.trash_max_bytes), terms


def _surplus(session: Session, most: int | None) -> list[int]:
    if most is None or _SIZE.one(session.cursor) <= most:
        return []
    rows = _SIZES(session.cursor).fetchall()
    unread = {id for id, verb, _ in rows if verb == Verb.UNREAD}
    return surplus({id: size for id, _, size in rows}, unread, most)

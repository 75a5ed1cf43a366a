"""Jobs on what the node's services keep in it: definitions, and who is running them."""

from sqlalchemy import delete, select

from engine.local.jobs import actionlog
from engine.local.storage import counters
from engine.local.storage.schema import claims, definitions, owners
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement
from engine.model.actions import Verb
from engine.model.events import Change

_ALL = Statement(
    lambda kind: (
        select(definitions.c.name, definitions.c.definition)
        .where(definitions.c.kind == kind)
        .order_by(definitions.c.name)
    )
)
_FORGET = Statement(
    lambda kind, name: delete(definitions).where(
        definitions.c.kind == kind, definitions.c.name == name
    )
)
_DEFINE = Statement.insert(definitions, "kind", "name", "definition")
_CLAIMANT = Statement(
    lambda duty: (
        select(owners.c.who, owners.c.id)
        .join(claims, claims.c.owner == owners.c.id)
        .where(claims.c.duty == duty)
    )
)
_CLAIM = Statement.insert(claims, "duty", "owner")
_GIVE_UP = Statement(
    lambda duty, owner: delete(claims).where(claims.c.duty == duty, claims.c.owner == owner)
)


def defined(session: Session, kind: str) -> dict[str, str]:
    """The stored definitions of one kind, by name."""
    return dict(_ALL(session.cursor, kind))


def define(session: Session, kind: str, name: str, definition: str | None, logged: bool) -> None:
    """Stores a definition, or with None removes it."""
    _FORGET(session.cursor, kind, name)
    if definition is not None:
        _DEFINE(session.cursor, kind, name, definition)
    if logged:
        verb = Verb.REMOVE if definition is None else Verb.CONFIGURE
        actionlog.begin(session, verb, session.node_name, f"{kind} “{name}”", count=0)
    counters.announce(session, Change.CONFIGURED)


def claimant(session: Session, duty: str) -> str | None:
    """Who has claimed that work, if anyone has."""
    who: str | None = _CLAIMANT.one(session.cursor, duty)
    return who


def claim(session: Session, duty: str, owner: int) -> bool:
    """Claims work for an owner, and says whether it is now that owner's."""
    if row := _CLAIMANT(session.cursor, duty).fetchone():
        return bool(row[1] == owner)
    _CLAIM(session.cursor, duty, owner)
    counters.announce(session)
    return True


def give_up(session: Session, duty: str, owner: int) -> None:
    """Ends an owner's claim, if it has one."""
    if _GIVE_UP(session.cursor, duty, owner).rowcount:
        counters.announce(session)

"""Jobs that report the definitions and counts of queues."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from msgspec import convert, json
from sqlalchemy import Select, func, select

from engine.local.jobs import reading
from engine.local.storage.schema import messages, openings, queues, tickets
from engine.local.storage.session import Session, decode_kind, decode_settings
from engine.local.storage.statement import Statement, each
from engine.model.activity import Vitals
from engine.model.limits import ARRIVAL_MASK, MAX_PRIORITY, RANK_SHIFT
from engine.model.queues import Access, QueueInfo, QueueKind


def _described() -> Select[Any]:
    parent = queues.alias("parent")
    return (
        select(
            *queues.c["id", "shelf", "address", "kind", "guid", "settings", "owner"],
            *parent.c["address", "id", "kind", "guid"],
            *queues.c["created_at", "modified_at", "depth", "locked", "staged", "delayed"],
            *queues.c["size", "arrived", "departed"],
        )
        .outerjoin(parent, parent.c.id == queues.c.parent)
        .where(queues.c.lookup.is_not(None))
        .order_by(queues.c.lookup)
    )


_ALL = Statement(lambda: _described())
_SOME = Statement(lambda ids: _described().where(queues.c.id.in_(each(ids))).order_by(None))


def _first_of_rank(rank: int) -> Any:
    within = tickets.c.key.between(rank << RANK_SHIFT, rank << RANK_SHIFT | ARRIVAL_MASK)
    first = select(func.min(tickets.c.key)).where(tickets.c.shelf == queues.c.shelf, within)
    return func.coalesce(
        first.correlate(queues).scalar_subquery().op("&")(ARRIVAL_MASK), ARRIVAL_MASK
    )


_OLDEST = Statement(
    lambda: select(
        queues.c.address,
        select(messages.c.arrived_at)
        .where(messages.c.arrival == func.min(*map(_first_of_rank, range(MAX_PRIORITY + 1))))
        .scalar_subquery(),
    ).where(queues.c.depth > 0)
)
_RECEIVERS = Statement(
    lambda: (
        select(queues.c.address, func.count(openings.c.owner.distinct()))
        .join(openings, openings.c.queue == queues.c.id)
        .where(openings.c.access.op("&")(Access.RECEIVE.value) == Access.RECEIVE.value)
        .group_by(queues.c.id)
    )
)


def vitals(session: Session) -> dict[str, Vitals]:
    """The oldest arrival and the number of receivers, for each queue that has either."""
    session.require_settled()
    oldest, receivers = dict(_OLDEST(session.cursor)), dict(_RECEIVERS(session.cursor))
    return {each: Vitals(oldest.get(each), receivers.get(each, 0)) for each in oldest | receivers}


def describe(session: Session, addresses: list[str] | None) -> list[QueueInfo]:
    """Describes the queues that exist at these addresses, or with None all queues."""
    session.require_settled()
    if addresses is None:
        return _infos(session, _ALL(session.cursor).fetchall())
    ids = [queue.id for queue in map(session.find, addresses) if queue]
    return _infos(session, _SOME(session.cursor, json.encode(ids).decode()).fetchall())


def info(session: Session, queue_id: int) -> QueueInfo:
    """Describes one queue."""
    session.require_settled()
    return _infos(session, _SOME(session.cursor, f"[{session.live(queue_id).id}]").fetchall())[0]


def _infos(session: Session, rows: Iterable[Any]) -> list[QueueInfo]:
    expired = reading.expired_by_shelf(session)
    infos = []
    for id, shelf, address, kind, guid, settings, owner, parent, *rest in rows:
        parent_id, parent_kind, parent_guid, created_at, modified_at, depth, *counts = rest
        (kind, is_part), uuid = decode_kind(kind), convert(guid, UUID)
        if is_part:
            format_name = (
                f"{_format_name(session, parent_id, parent_kind, parent_guid)};{kind.upper()}"
            )
        else:
            format_name = _format_name(session, id, kind, guid)
        naming = (address, kind, parent, f"{session.node_name}\\{address}", format_name)
        if kind is QueueKind.OUTGOING:
            naming = (address, kind, parent, address, f"DIRECT=OS:{address}")
        definition = (uuid, decode_settings(settings), bool(owner), created_at, modified_at)
        infos.append(QueueInfo(*naming, *definition, depth - expired.get(shelf, 0), *counts))
    return infos


def _format_name(session: Session, id: int | None, kind: str | None, guid: str | None) -> str:
    if id is None:
        return f"MACHINE={session.node_guid}"
    return (
        f"PUBLIC={guid}" if kind == QueueKind.PUBLIC else f"PRIVATE={session.node_guid}\\{id:08x}"
    )

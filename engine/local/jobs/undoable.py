"""The commit of a receive by hand, which leaves the messages in the Trash."""

from collections import defaultdict
from contextlib import ExitStack

from sqlalchemy import func, select

from engine.local.jobs import actionlog, holds, relaying, shelves
from engine.local.storage import counters
from engine.local.storage.schema import ARRIVAL_MASK, locks, messages, tickets
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement
from engine.model.actions import Verb

_HELD = Statement(
    lambda holder: (
        select(*locks.c["queue", "key", "deliveries"], messages.c.expires_at)
        .add_columns(func.length(messages.c.body))
        .where(locks.c.holder == holder, messages.c.arrival == locks.c.key.op("&")(ARRIVAL_MASK))
        .order_by(locks.c.key)
    )
)
_SHELVE = Statement.insert(tickets, "shelf", "key", "expires_at", "deliveries")


def commit(
    session: Session,
    holder: int,
    only: list[int] | None,
    rejected: dict[int, str | None],
    action: int | None,
) -> int | None:
    """As `holds.commit`. Goes on with `action` if it can, and returns the one used last."""
    received = defaultdict(list)
    for queue_id, key, deliveries, expires_at, size in _HELD(session.cursor, holder).fetchall():
        if key not in rejected and (only is None or key in only):
            # Expiry stops in the Trash, and an undo takes back the delivery too.
            received[queue_id].append(((key, -expires_at, max(0, deliveries - 1)), size))
    with ExitStack() as stack:
        for queue_id in received:
            stack.enter_context(counters.sparing(session, queue_id))
        holds.commit(session, holder, only, rejected)
    for queue_id, rows in received.items():
        queue = session.known(queue_id)
        if action is None or not actionlog.prolong(session, action, queue.address):
            action = actionlog.begin(session, Verb.RECEIVE, queue.address)
        shelf = shelves.shelf_for(session, action, queue)
        _SHELVE.many(session.cursor, [(shelf, *ticket) for ticket, _ in rows])
        shelves.add(session, shelf, len(rows), sum(size for _, size in rows))
        relaying.note_received(session, action, queue, [ticket[0] for ticket, _ in rows])
        counters.announce(session)
    return action

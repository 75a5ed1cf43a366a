"""Lets a plain send or receive commit only its own row. Tickets and counts follow in batches.

The rows that they have left make up the *tail*, and `unsettled` says where that begins. Every other
change settles the tail first, and so does a read that needs tickets or counts. A receive adds to
the tail only while no send is in it, so each has taken the head of its queue's shelf.
"""

from sqlalchemy import MetaData, Table, delete, func, insert, literal, select, update
from sqlalchemy.schema import CreateTable

from engine.local.storage.schema import changes, messages, queues, tickets, unsettled
from engine.local.storage.session import Session, Tail
from engine.local.storage.statement import DIALECT, Statement
from engine.model.limits import ARRIVAL_MASK

MOST_AT_ONCE = 100  # messages. A larger batch gains nothing by waiting
MOST_ROWS = 1000
LEAST_STREAK = 4  # of sends, or of receives. A shorter tail costs more than it saves
SEND, RECEIVE = 1, -1

LAST_TAKEN = func.json_extract(changes.c.message_keys, "$[#-1]")

_LAST_CHANGE = Statement(lambda: select(func.coalesce(func.max(changes.c.id), 0)))
_BEGIN = Statement.insert(unsettled, "after_arrival", "after_change")
_END = Statement(lambda: delete(unsettled))
_TAKEN_THROUGH = Statement(
    lambda after: (
        select(changes.c.queue, func.max(LAST_TAKEN))
        .where(changes.c.id > after)
        .group_by(changes.c.queue)
    )
)
_AMOUNT = (func.count(), func.coalesce(func.sum(func.length(messages.c.body)), 0))
_TAKEN = Statement(
    lambda shelf, key: select(*_AMOUNT).where(
        tickets.c.shelf == shelf,
        tickets.c.key <= key,
        messages.c.arrival == tickets.c.key.op("&")(ARRIVAL_MASK),
    )
)
DROP_HEAD = Statement(
    lambda shelf, key: delete(tickets).where(tickets.c.shelf == shelf, tickets.c.key <= key)
)
_ARRIVED = Statement(
    lambda after: (
        select(messages.c.queue, *_AMOUNT)
        .where(messages.c.arrival > after)
        .group_by(messages.c.queue)
    )
)
_ISSUE_TICKETS = Statement(
    lambda after: insert(tickets).from_select(
        tickets.c.keys(),
        select(queues.c.shelf, messages.c.key, messages.c.expires_at, literal(0)).where(
            messages.c.arrival > after, queues.c.id == messages.c.queue
        ),
    )
)
_COUNT = Statement(
    lambda arrived, departed, size, id: (
        update(queues)
        .where(queues.c.id == id)
        .values(
            depth=queues.c.depth + arrived - departed,
            size=queues.c.size + size,
            arrived=queues.c.arrived + arrived,
            departed=queues.c.departed + departed,
        )
    )
)


def pays(session: Session, work: int) -> bool:
    """Counts a `SEND` or `RECEIVE` towards its streak, and says whether it should join the tail."""
    session.streak = work + session.streak if work * session.streak > 0 else work
    return session.tail is not None or abs(session.streak) >= LEAST_STREAK


def begin_tail(session: Session) -> Tail:
    """Notes that the rows which come now are unsettled."""
    session.tail = Tail(session.last_arrival, _LAST_CHANGE.one(session.cursor))
    _BEGIN(session.cursor, *session.tail)
    return session.tail


def settle(session: Session) -> None:
    """Brings the tickets and counts up to date with the tail, if there is one."""
    if not (tail := session.tail):
        return
    cursor = session.cursor
    for queue_id, key in _TAKEN_THROUGH(cursor, tail.after_change).fetchall():
        shelf = session.known(queue_id).shelf
        count, size = _TAKEN(cursor, shelf, key).fetchone()
        DROP_HEAD(cursor, shelf, key)
        _COUNT(cursor, 0, count, -size, queue_id)
    if session.last_arrival > tail.after_arrival:
        _ISSUE_TICKETS(cursor, tail.after_arrival)
        for queue_id, count, size in _ARRIVED(cursor, tail.after_arrival).fetchall():
            _COUNT(cursor, count, 0, size, queue_id)
    _END(cursor)
    session.tail = None


def settle_privately(session: Session) -> None:
    """Settles for a read where nothing can be written, in copies that end with its transaction."""
    for table in (tickets, queues, unsettled):
        shadow(session, table)
        session.cursor.execute(f"INSERT INTO temp.{table.name} SELECT * FROM main.{table.name}")
    settle(session)


def shadow(session: Session, table: Table) -> None:
    """Makes an empty table that takes the place of the file's, for this connection alone."""
    copy = table.to_metadata(MetaData(), schema="temp")
    session.cursor.execute(str(CreateTable(copy).compile(dialect=DIALECT)))

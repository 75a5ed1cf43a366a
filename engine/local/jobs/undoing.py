"""Jobs that undo and redo, and the commit of a receive that can be undone.

A message's state is where its ticket lies, so each undo and redo can be repeated.
"""

from collections import defaultdict
from contextlib import ExitStack

from msgspec import json
from sqlalchemy import func, select

from engine.local.jobs import actionlog, catalog, holds, reading, relaying, shelves
from engine.local.storage import counters
from engine.local.storage.schema import batches, locks, messages, tickets
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement
from engine.model.actions import Verb
from engine.model.errors import QueueNotFound
from engine.model.limits import ARRIVAL_MASK

_SCANNED_KEYS = 5000

_BATCHES = Statement(lambda action: select(func.count()).where(batches.c.action == action))
_BATCH = Statement(
    lambda action, number: select(
        *batches.c["old_queue", "old_keys", "new_queue", "new_keys"]
    ).where(batches.c.action == action, batches.c.number == number)
)
_HELD = Statement(
    lambda holder: (
        select(*locks.c["queue", "key", "deliveries"], messages.c.expires_at)
        .add_columns(func.length(messages.c.body))
        .where(locks.c.holder == holder, messages.c.arrival == locks.c.key.op("&")(ARRIVAL_MASK))
        .order_by(locks.c.key)
    )
)
_SHELVE = Statement.insert(tickets, "shelf", "key", "expires_at", "deliveries")


def commit_undoably(
    session: Session,
    holder: int,
    only: list[int] | None,
    rejected: dict[int, str | None],
    action: int | None,
) -> int | None:
    """Commits as `holds.commit` does, but leaves what was received in the Trash.

    It goes on with `action` if it can, and returns the action used last.
    """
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


def batch_count(session: Session, action: int) -> int:
    """The number of steps that an action has recorded."""
    actionlog.require_open(session, action)
    return int(_BATCHES.one(session.cursor, action))


def reverse_batch(
    session: Session, action: int, number: int, undo: bool, only: list[int] | None, dry: bool
) -> list[int]:
    """Undoes or redoes one batch, and returns the positions for which that worked.

    One side of it comes back from the Trash, where the other can still be taken away. With `dry`,
    it only tells.
    """
    actionlog.require_open(session, action)
    row = _BATCH(session.cursor, action, number).fetchone()
    if row is None:
        return []
    old, new = (row[0], json.decode(row[1])), (row[2], json.decode(row[3]))
    (coming_id, coming), (going_id, going) = (old, new) if undo else (new, old)
    positions = list(range(len(coming or going))) if only is None else only
    sides = []
    for queue_id, keys, is_coming in ((coming_id, coming, True), (going_id, going, False)):
        if keys:
            queue = _usable(session, queue_id)
            shelf = shelves.shelf_for(session, action, queue)
            sizes = shelves.present(session, shelf if is_coming else queue.shelf, keys)
            positions = [each for each in positions if keys[each] in sizes]
            move = shelves.put_back if is_coming else shelves.take_off
            sides.append((move, queue, shelf, keys, sizes))
    if positions and not dry:
        for move, queue, shelf, keys, sizes in sides:
            move(session, queue, shelf, {keys[each]: sizes[keys[each]] for each in positions})
    return positions


def shelved(session: Session, action: int, number: int) -> list[int]:
    """The positions of a batch with one side whose messages lie in the Trash."""
    actionlog.require_open(session, action)
    row = _BATCH(session.cursor, action, number).fetchone()
    if row is None:
        return []
    keys = json.decode(row[1] if row[0] else row[3])
    shelf = shelves.shelf_for(session, action, session.known(row[0] or row[2]))
    present = shelves.present(session, shelf, keys)
    return [at for at, key in enumerate(keys) if key in present]


def restore_copies(session: Session, action: int, number: int) -> int:
    """Puts back the originals of one batch, and counts them."""
    actionlog.require_open(session, action)
    queue_id, keys, *_ = _BATCH(session.cursor, action, number).fetchone()
    if queue_id is None:
        return 0
    queue = _usable(session, queue_id)
    shelf = shelves.shelf_for(session, action, queue)
    if sizes := shelves.present(session, shelf, json.decode(keys)):
        shelves.put_back(session, queue, shelf, sizes)
    return len(sizes)


def restore(session: Session, action: int) -> int:
    """Undoes a purge or a deletion. What it counts may still have to be merged."""
    held = sorted(shelves.of_action(session, action), key=lambda shelf: shelf.queue)
    is_deletion = actionlog.one(session, action).verb is Verb.DELETE_QUEUE
    for shelf in held:  # a parent is older than its parts and subscriptions
        if is_deletion and session.known(shelf.queue).deleted:
            catalog.bring_back(session, session.known(shelf.queue))
        shelves.put_back_all(session, _usable(session, shelf.queue), shelf)
    return sum(shelf.depth + shelf.delayed for shelf in held)


def delete_again(session: Session, action: int) -> int:
    """Redoes the deletion of a queue, and counts its messages."""
    actionlog.require_open(session, action)
    top = min(shelf.queue for shelf in shelves.of_action(session, action))
    return catalog.take_away(session, session.live(top), action)


def purge_again(session: Session, action: int, after: int) -> tuple[int, int | None]:
    """Redoes a step of a purge, and spares what has arrived since.

    Returns a count, and where to go on, if anywhere.
    """
    began = actionlog.one(session, action).at
    (shelf,) = shelves.of_action(session, action)
    queue, newest = session.live(shelf.queue), actionlog.last_arrival(session, action)
    keys, onward = reading.scan(session, queue.id, reading.Filter(), after, _SCANNED_KEYS)
    old = [key for key in keys if key & ARRIVAL_MASK <= newest]
    if sizes := shelves.present(session, queue.shelf, old):
        shelves.take_off(session, queue, shelf.id, sizes)
    delayed = 0 if onward else shelves.take_off_delayed(session, queue, shelf.id, began)
    return len(sizes) + delayed, onward


def _usable(session: Session, queue_id: int) -> Record:
    queue = session.known(queue_id)
    if queue.deleted:
        raise QueueNotFound(f"“{queue.address}” has been deleted. Undo that first.")
    return queue

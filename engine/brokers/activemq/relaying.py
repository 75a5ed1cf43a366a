"""Moves within the broker, each step in one transaction.

Jolokia's own move is not used: it is slow, and a queue silently drops an id that it has met before.
"""

from collections.abc import Sequence

from engine.api.progress import Progress
from engine.brokers.activemq import head, reading
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.mapping import revived
from engine.brokers.activemq.pool import Pool
from engine.brokers.driver import MessageHold, RawMessage


def relay(
    jolokia: Jolokia,
    pool: Pool,
    hold: MessageHold,
    source: str,
    raw_messages: Sequence[RawMessage],
    to: str,
) -> list[bool]:
    """Moves messages through an empty hold, and says for each whether it went."""
    depth = reading.survey(jolokia, source).depth
    stays_dead = reading.survey(jolokia, to).has_dead_letters
    if source == to:
        return [False] * len(raw_messages)
    if any(raw.lacks for raw in raw_messages):
        raw_messages = _completed(jolokia, pool, source, raw_messages)
    if tags := _find(hold, source, raw_messages, depth):
        going = (raw_messages[at] for at in tags)
        hold.commit(list(tags.values()), [(to, x if stays_dead else revived(x)) for x in going])
    return [at in tags for at in range(len(raw_messages))]


def _find(
    hold: MessageHold, queue: str, raw_messages: Sequence[RawMessage], size: int
) -> dict[int, int]:
    tags: dict[int, int] = {}
    for depth in (0, size, None):  # at hand, further down, or published again by us
        if absent := [at for at, x in enumerate(raw_messages) if at not in tags and not x.lacks]:
            found = hold.find(queue, [raw_messages[at] for at in absent], depth, Progress())
            tags |= {at: tag for at, tag in zip(absent, found, strict=True) if tag is not None}
    return dict(sorted(tags.items()))


def _completed(
    jolokia: Jolokia, pool: Pool, queue: str, raw_messages: Sequence[RawMessage]
) -> list[RawMessage]:
    """The same, with the broker's whole message for each that an old Trash has only in part."""
    ids = [reading.id_of(head.unpack(raw)) if raw.lacks else "" for raw in raw_messages]
    with pool.lent() as connection:
        reading.page_in(jolokia, connection, queue, None, Progress())
        there = reading.with_ids(connection, queue, ids, Progress())
        whole = {reading.id_of(each): head.pack(each) for each in there}
    return [whole.get(id, raw) for id, raw in zip(ids, raw_messages, strict=True)]

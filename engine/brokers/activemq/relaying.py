"""Moves within the broker.

The broker's own move keeps a message's id, and a queue silently drops an id that it has met
before. Only a message that names an original destination can have been in another queue, or have
a twin there, as the copies of a virtual topic do. Such a one is published afresh if it can be.
"""

from collections.abc import Sequence
from itertools import groupby, islice

from engine.api.progress import Progress
from engine.brokers.activemq import names
from engine.brokers.activemq.head import ORIGIN, unpack, why_unsendable
from engine.brokers.activemq.hold import ActiveHold
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.mapping import revived
from engine.brokers.activemq.pool import StompPool
from engine.brokers.activemq.reading import StompReader, page_in
from engine.brokers.driver import RawMessage
from engine.model.errors import Unsupported

_AT_ONCE = 500
_MOVE = "moveMatchingMessagesTo(java.lang.String,java.lang.String,int)"


def relay(
    jolokia: Jolokia, pool: StompPool, source: str, raw_messages: Sequence[RawMessage], to: str
) -> list[bool]:
    """Moves messages, and says for each whether it went.

    They are held meanwhile, as the broker would move even what a consumer is working on.
    """
    depth, target = StompReader(source, jolokia, pool).depth, StompReader(to, jolokia, pool)
    if source == to:
        return [False] * len(raw_messages)
    with ActiveHold(jolokia, pool) as hold:
        tags = _find(hold, source, raw_messages, depth)
        ids = {at: hold.broker_id(tag) for at, tag in tags.items()}
        origins = {at: hold.origin(tag) for at, tag in tags.items()}
        risky = {at for at, origin in origins.items() if origin not in ("", names.QUEUE + to)}
        # The broker's move would also overwrite where a dead letter died.
        dead = (
            at for at in tags if unpack(raw_messages[at].head).headers.get(ORIGIN, source) != source
        )
        afresh = risky.union(dead if target.has_dead_letters else ())
        copied = {at for at in afresh if _is_exact(raw_messages[at])}
        doubts = [ids[at] for at in risky - copied]
        twins = _twins(jolokia, pool, doubts, to) if doubts else set()
        gone: set[str] = set()
        for is_copied, run in groupby(tags, copied.__contains__):
            rest = (at for at in run if ids[at] not in twins)
            while some := list(islice(rest, _AT_ONCE)):
                if is_copied:
                    new = (raw_messages[at] for at in some)
                    sends = [(to, x if target.has_dead_letters else revived(x)) for x in new]
                    hold.commit([tags[at] for at in some], sends)
                    gone.update(ids[at] for at in some)
                else:
                    gone |= _move(jolokia, source, [ids[at] for at in some], to)
    return [ids.get(at) in gone for at in range(len(raw_messages))]


def _find(
    hold: ActiveHold, queue: str, raw_messages: Sequence[RawMessage], size: int
) -> dict[int, int]:
    tags: dict[int, int] = {}
    for depth in (0, size, None):  # at hand, further down, or published again by us
        if absent := [at for at in range(len(raw_messages)) if at not in tags]:
            found = hold.find(queue, [raw_messages[at] for at in absent], depth, Progress())
            tags |= {at: tag for at, tag in zip(absent, found, strict=True) if tag is not None}
    return dict(sorted(tags.items()))


def _is_exact(raw: RawMessage) -> bool:
    head = unpack(raw.head)
    return not (raw.lacks or head.java_types or why_unsendable(head))


def _twins(jolokia: Jolokia, pool: StompPool, ids: list[str], to: str) -> set[str]:
    """The ids that the target holds already."""
    # A move or a death overwrites the origin, so any of them may be one of several copies.
    if jolokia.of_queue(to, "DequeueCount")["DequeueCount"]:
        raise Unsupported(
            f"A message may have been in several queues, and the broker would drop it if “{to}” "
            "was among them. Move it to a new queue, or to the one that it came from."
        )
    with pool.lent() as connection:
        page_in(jolokia, connection, to, None, Progress())
    told = jolokia.messages(to, ids)
    return {each for each in ids if told.get(each, True)}


def _move(jolokia: Jolokia, source: str, ids: list[str], to: str) -> set[str]:
    selector = names.among("JMSMessageID", ids)
    if jolokia.run(source, _MOVE, selector, f"queue://{to}", len(ids)) == len(ids):
        return set(ids)
    return {each for each, left in jolokia.messages(source, ids).items() if left is None}

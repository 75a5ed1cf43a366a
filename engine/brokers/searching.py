"""Finds out from a broker's queue how far a step had come when it broke off.

A broker keeps no record of what it was sent or told to remove. A message with an id of its own is
known by that. One without may be another's twin, and counts only if the depth bears it out.
"""

from collections import Counter, defaultdict
from contextlib import suppress

from msgspec import msgpack
from msgspec.structs import replace

from engine.api.progress import Progress
from engine.brokers.driver import Driver, MessageHold, RawMessage
from engine.brokers.queue import BrokerQueue
from engine.model.actions import Settlement
from engine.model.errors import UnsafeLook


def arrived(queue: BrokerQueue, raw_messages: list[RawMessage], depth: int) -> list[int]:
    """The positions of those that are surely there. The queue had `depth` before they were sent."""
    driver = queue.node.driver
    growth, distinct = queue.stats().ready - depth, _distinct(driver, raw_messages)
    with driver.hold(for_a_job=True) as hold, suppress(UnsafeLook):
        tags = hold.find(queue.address, raw_messages, None, Progress())
        return [at for at in _by_position(tags) if at in distinct or at < growth]
    return []


def returned(
    hold: MessageHold, queue: BrokerQueue, raw_messages: list[RawMessage], is_ours: bool
) -> dict[int, int]:
    """Holds those that the broker has put back, and gives their tags by position.

    With `is_ours` they are as this program published them, and not as they were delivered.
    """
    try:
        depth = None if is_ours else queue.stats().ready
        return _by_position(hold.find(queue.address, raw_messages, depth, Progress()))
    except UnsafeLook:  # a job takes from the front of such a queue, so that is where they are
        driver, wanted = queue.node.driver, defaultdict(list)
        for at, raw in enumerate(raw_messages):
            wanted[_essence(driver, raw, is_ours)].append(at)
        tags = {}
        for tag, raw in hold.take(queue.address, len(raw_messages), 0):
            if places := wanted[_essence(driver, raw, is_ours)]:
                tags[places.pop(0)] = tag
        return dict(sorted(tags.items()))


def finish_removing(
    queue: BrokerQueue, raw_messages: list[RawMessage], depth: int, is_ours: bool = False
) -> Settlement:
    """Removes them unless the broker has done so. The queue had `depth` with them in it."""
    driver, ready = queue.node.driver, queue.stats().ready
    are_back, are_gone = ready == depth, ready == depth - len(raw_messages)
    everything = set(range(len(raw_messages)))
    lingering = everything if driver.may_linger(queue.address, raw_messages) else set()
    if are_gone and driver.why_unsafe(queue.address):
        return Settlement(unknown=sorted(lingering))
    with driver.hold(for_a_job=True) as hold:
        tags = returned(hold, queue, raw_messages, is_ours)
        sure = set(tags) if are_back else tags.keys() & _distinct(driver, raw_messages)
        if sure:
            hold.commit([tags[at] for at in sorted(sure)])
    doubtful = set() if are_gone else everything if are_back else set(tags)
    return Settlement(len(sure), unknown=sorted((doubtful | lingering) - sure))


def _by_position(tags: list[int | None]) -> dict[int, int]:
    return {at: tag for at, tag in enumerate(tags) if tag is not None}


def _distinct(driver: Driver, raw_messages: list[RawMessage]) -> set[int]:
    ids = [driver.message(each).id for each in raw_messages]
    counts = Counter(ids)
    return {at for at, id in enumerate(ids) if id and counts[id] == 1}


def _essence(driver: Driver, raw: RawMessage, is_ours: bool) -> bytes:
    """What stays the same when a message is put back, or with `is_ours` when it is published."""
    message = driver.message(raw)
    properties = {k: v for k, v in message.properties.items() if k != "x-delivery-count"}
    if is_ours:
        message = replace(message, exchange=None, routing_key=None)
    return msgpack.encode(replace(message, extension=b"", properties=properties, delivery_count=0))

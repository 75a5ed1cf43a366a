"""What it takes to get at a queue's messages."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from engine.api.progress import Progress
from engine.brokers.activemq import head, names
from engine.brokers.activemq.connection import Connection
from engine.brokers.activemq.jolokia import Jolokia
from engine.protocols.openwire import commands as wire

_DEAD_LETTER_NAME = re.compile(r"(ActiveMQ\.)?DLQ(\..*)?|.*\.DLQ")


class Survey(NamedTuple):
    """What is asked of a queue before it is read."""

    depth: int
    has_dead_letters: bool


def survey(jolokia: Jolokia, queue: str) -> Survey:
    """Asks about a queue. Raises `QueueNotFound`, as a missing one would look empty."""
    told = jolokia.of_queue(queue, "DLQ")
    # The broker forgets which queues hold dead letters when it restarts.
    return Survey(
        told["QueueSize"], told["DLQ"] is True or bool(_DEAD_LETTER_NAME.fullmatch(queue))
    )


def page_in(
    jolokia: Jolokia, connection: Connection, queue: str, depth: int | None, progress: Progress
) -> None:
    """Brings messages within reach of selectors: that deep, or as the broker's memory allows."""
    reached = -1
    while depth != 0 and not progress.cancelled:
        size = jolokia.of_queue(queue)["QueueSize"]
        paged = size - jolokia.run(queue, "cursorSize")
        if paged <= reached or paged >= min(size, depth or size):
            return
        reached = paged
        connection.settle(queue)


def id_of(message: wire.Message) -> str:
    """The id that a message keeps when it is published again."""
    return head.own_id(message) or head.jms_id(message)


def with_ids(
    connection: Connection, queue: str, ids: Iterable[str], progress: Progress
) -> Iterator[wire.Message]:
    """Browses the messages that are paged in and have these ids, as `id_of` gives them."""
    for batch in names.batches(filter(None, dict.fromkeys(ids)), names.SELECTOR_BYTES // 2):
        if progress.cancelled:
            return
        selector = " OR ".join(names.among(field, batch) for field in (names.ID, "JMSMessageID"))
        yield from connection.browse(queue, selector)

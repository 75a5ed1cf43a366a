"""How a message is known again when it comes back, since RabbitMQ gives it no id."""

from collections import defaultdict, deque
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from engine.brokers.driver import RawMessage
from engine.brokers.rabbitmq import deaths
from engine.protocols.amqp.head import Head, harmless


class Mark(NamedTuple):
    """What is equal for a message as it was read or published, and as it comes back.

    The exchange stands apart, since a user with few rights publishes through another.
    """

    digest: bytes  # of the routing key, the properties and the body
    exchange: bytes


def mark_of(raw: RawMessage, queue: str, user: bytes) -> Mark:
    """The mark that a message has in that queue, once that user has published it.

    Since 3.13, every type of queue sorts the headers and keeps only one of a repeated name.
    """
    (exchange, key), head = deaths.address_in(queue, raw), raw.head
    with suppress(LookupError):  # an older broker passes on a malformed table as it is
        parsed = Head.parse(harmless(head, user))
        head = Head(parsed.native, list(dict(parsed.headers).items())).settled()
    digest = sha256(b"".join([bytes([len(key)]), key, head, raw.body])).digest()
    return Mark(digest, exchange or b"")


class Marked:
    """Numbers by mark, such as tags. Of those with one mark, the oldest comes out first."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, dict[bytes, deque[int]]] = defaultdict(dict)

    def add(self, mark: Mark, number: int) -> None:
        """Files a number under a mark."""
        self._numbers[mark.digest].setdefault(mark.exchange, deque()).append(number)

    def pop(self, mark: Mark, any_exchange: bool = False) -> int | None:
        """Takes out a number with that mark, or returns None."""
        by_exchange = self._numbers.get(mark.digest, {})
        for exchange in by_exchange if any_exchange else [mark.exchange]:
            if numbers := by_exchange.get(exchange):
                return numbers.popleft()
        return None

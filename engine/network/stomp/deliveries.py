"""The messages that a subscription has locked, until its client settles them."""

import secrets
import threading
from collections.abc import Iterable
from enum import Enum, auto
from itertools import count, takewhile

from engine.api.transaction import Transaction
from engine.model.message import Message

PREFETCH_BYTES = 64 * 2**20
_DECLINED = "A STOMP client sent NACK with requeue:false."

Numbered = dict[int, Message]  # by the number in the ack header, oldest first


class Outcome(Enum):
    """What becomes of a message that the client has answered."""

    CONSUMED = auto()
    REQUEUED = auto()
    DEAD = auto()


class Tags:
    """The values of one connection's ack headers. No message's id can be taken for one."""

    def __init__(self) -> None:
        self.numbers = count(1)
        self._prefix = f"ack-{secrets.token_hex(4)}-"

    def of(self, number: int) -> str:
        """The tag of the delivery with that number."""
        return f"{self._prefix}{number}"

    def is_own(self, text: str) -> bool:
        """Whether it has the form of these tags."""
        return text.startswith(self._prefix)

    def number(self, tag: str) -> int | None:
        """The number of the delivery, unless the tag was mangled."""
        digits = tag.removeprefix(self._prefix)
        return int(digits) if digits.isdecimal() and len(digits) < 20 else None


class Deliveries:
    """One subscription's messages that await an ACK or a NACK.

    The pump's thread adds to them, and the connection's thread does all else.
    """

    def __init__(self, transaction: Transaction, prefetch: int, cumulative: bool) -> None:
        self.transaction = transaction
        self.ended = False
        self._prefetch = prefetch
        self._cumulative = cumulative
        self._awaited: Numbered = {}
        self._bytes = 0
        self._undecided = 0  # answered, as in a transaction, but not settled yet
        self._room = threading.Condition()

    def await_room(self) -> tuple[int, int]:
        """Waits for room, and says for how many messages and bytes. After the end, for none."""
        with self._room:
            while not self.ended:
                most, size = self._prefetch - len(self._awaited), PREFETCH_BYTES - self._bytes
                if most > 0 and size > 0:
                    return most, size
                self._room.wait()
            return 0, 0

    def add(self, messages: Iterable[tuple[int, Message]]) -> None:
        """Notes messages that go to the client, each with its number."""
        with self._room:
            for number, message in messages:
                self._awaited[number] = Message(id=message.id, key=message.key, size=message.size)
                self._bytes += message.size

    def __contains__(self, number: int) -> bool:
        return number in self._awaited

    def number_of(self, message_id: str) -> int | None:
        """The number of the delivery of that message, if it awaits an answer."""
        with self._room:
            return next((n for n, each in self._awaited.items() if each.id == message_id), None)

    def answer(self, number: int) -> Numbered:
        """Takes out and returns what an ACK or NACK covers, to be settled or restored."""
        with self._room:
            earlier = takewhile(lambda each: each <= number, self._awaited)
            covered = list(earlier) if self._cumulative else [number]
            answered = {each: self._awaited.pop(each) for each in covered}
            self._bytes -= sum(message.size for message in answered.values())
            self._undecided += len(answered)
            self._room.notify()
        return answered

    def settle(
        self, answered: Numbered, outcome: Outcome, within: Transaction | None = None
    ) -> None:
        """Carries out the outcome. A removal is at once, or else with the commit of `within`."""
        messages, own = answered.values(), self.transaction
        if outcome is Outcome.REQUEUED:
            own.rollback(messages)
        else:
            if within:
                within.adopt(own, messages)
            if outcome is Outcome.DEAD:
                for message in messages:
                    (within or own).reject(message, _DECLINED)
            if not within:
                own.commit(messages)
        self._settled(answered)

    def restore(self, answered: Numbered) -> None:
        """Makes answered messages await an answer again."""
        if self.ended:
            self.settle(answered, Outcome.REQUEUED)
            return
        with self._room:
            self.add(answered.items())
            self._awaited = dict(sorted(self._awaited.items()))
        self._settled(answered)

    def end(self) -> None:
        """Ends the subscription, and wakes the pump if it waits for room."""
        with self._room:
            self.ended = True
            self._room.notify()

    def give_back(self) -> bool:
        """Requeues what has no answer, once the pump has stopped. Says if there was any."""
        awaited, self._awaited = self._awaited, {}
        self.transaction.rollback(awaited.values() if self._undecided else None)
        return bool(awaited)

    def _settled(self, answered: Numbered) -> None:
        self._undecided -= len(answered)
        if self.ended and not self._undecided:
            self.transaction.rollback()  # it holds nothing now, but would stay on record

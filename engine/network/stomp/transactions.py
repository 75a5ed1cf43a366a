"""One connection's open transactions, with their sends and their answers to messages."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from engine.api.node import Node
from engine.api.transaction import Transaction
from engine.model.errors import MessagingError, NodeBusy, ProtocolError
from engine.network.stomp.deliveries import Deliveries, Numbered, Outcome
from engine.network.stomp.headers import required
from engine.protocols.stomp.frames import Frame

MOST_TRANSACTIONS = 64
MOST_ANSWERS = 100_000  # in all of them
_LONGEST_NAME = 1000

_Named = Iterable[tuple[Deliveries, int]]  # each with the number of one of its messages


@dataclass
class _Unit:
    sends: Transaction
    answers: dict[tuple[Deliveries, Outcome], Numbered] = field(default_factory=dict)


class Transactions:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._units: dict[str, _Unit] = {}

    def begin(self, frame: Frame) -> None:
        name = required(frame, "transaction")
        if len(name) > _LONGEST_NAME:
            raise ProtocolError(f"A transaction's name has at most {_LONGEST_NAME:,} characters.")
        if name in self._units:
            raise ProtocolError(f"The transaction “{name}” has begun already.")
        if len(self._units) >= MOST_TRANSACTIONS:
            raise NodeBusy(f"A connection has at most {MOST_TRANSACTIONS} open transactions.")
        self._units[name] = _Unit(self._node.transaction())

    def of(self, frame: Frame) -> Transaction | None:
        return self._unit(frame).sends if "transaction" in frame.headers else None

    def answer(self, frame: Frame, named: _Named, outcome: Outcome) -> None:
        """They take effect at once, or else with the frame's transaction."""
        if "transaction" not in frame.headers:
            _settle(named, outcome)
            return
        units = self._units.values()
        for deliveries, number in named:
            answers = self._unit(frame).answers
            if sum(len(each) for unit in units for each in unit.answers.values()) >= MOST_ANSWERS:
                raise NodeBusy(f"Open transactions hold at most {MOST_ANSWERS:,} acknowledgements.")
            answers.setdefault((deliveries, outcome), {}).update(deliveries.answer(number))

    def commit(self, frame: Frame) -> None:
        unit = self._unit(frame)
        del self._units[frame.headers["transaction"]]
        with unit.sends:
            for (deliveries, outcome), answered in unit.answers.items():
                deliveries.settle(answered, outcome, unit.sends)

    def abort(self, frame: Frame) -> None:
        self._unit(frame)
        self._abort(frame.headers["transaction"])

    def abort_all(self) -> None:
        for name in list(self._units):
            self._abort(name)

    def _abort(self, name: str) -> None:
        unit = self._units.pop(name)
        unit.sends.rollback()
        for (deliveries, _), answered in unit.answers.items():
            deliveries.restore(answered)

    def _unit(self, frame: Frame) -> _Unit:
        name = required(frame, "transaction")
        if name not in self._units:
            raise ProtocolError(f"The transaction “{name[:200]}” has not begun.")
        return self._units[name]


def _settle(named: _Named, outcome: Outcome) -> None:
    """One commit for each subscription. After an error, the rest await an answer again."""
    answers: dict[Deliveries, Numbered] = {}
    try:
        for deliveries, number in named:
            answers.setdefault(deliveries, {}).update(deliveries.answer(number))
        for deliveries in list(answers):
            deliveries.settle(answers[deliveries], outcome)
            del answers[deliveries]
    except MessagingError:
        for deliveries, answered in answers.items():
            deliveries.restore(answered)
        raise

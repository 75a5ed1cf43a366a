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
class _OpenTransaction:
    sends: Transaction
    answers: dict[tuple[Deliveries, Outcome], Numbered] = field(default_factory=dict)


class Transactions:
    """One connection's open transactions, by the names that its client gave them."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._open: dict[str, _OpenTransaction] = {}

    def begin(self, frame: Frame) -> None:
        """Carries out a BEGIN frame."""
        name = required(frame, "transaction")
        if len(name) > _LONGEST_NAME:
            raise ProtocolError(f"A transaction's name has at most {_LONGEST_NAME:,} characters.")
        if name in self._open:
            raise ProtocolError(f"The transaction “{name}” has begun already.")
        if len(self._open) >= MOST_TRANSACTIONS:
            raise NodeBusy(f"A connection has at most {MOST_TRANSACTIONS} open transactions.")
        self._open[name] = _OpenTransaction(self._node.transaction())

    def of(self, frame: Frame) -> Transaction | None:
        """The transaction that a frame names, or None if it names none."""
        return self._named_by(frame).sends if "transaction" in frame.headers else None

    def answer(self, frame: Frame, named: _Named, outcome: Outcome) -> None:
        """Carries out ACKs or NACKs at once, or else keeps them for the frame's transaction."""
        if "transaction" not in frame.headers:
            _settle(named, outcome)
            return
        all_open = self._open.values()
        for deliveries, number in named:
            answers = self._named_by(frame).answers
            if (
                sum(len(each) for opened in all_open for each in opened.answers.values())
                >= MOST_ANSWERS
            ):
                raise NodeBusy(f"Open transactions hold at most {MOST_ANSWERS:,} acknowledgements.")
            answers.setdefault((deliveries, outcome), {}).update(deliveries.answer(number))

    def commit(self, frame: Frame) -> None:
        """Carries out a COMMIT frame: the sends and the answers take effect together."""
        opened = self._named_by(frame)
        del self._open[frame.headers["transaction"]]
        with opened.sends:
            for (deliveries, outcome), answered in opened.answers.items():
                deliveries.settle(answered, outcome, opened.sends)

    def abort(self, frame: Frame) -> None:
        """Carries out an ABORT frame: sends are dropped, and messages await an answer again."""
        self._named_by(frame)
        self._abort(frame.headers["transaction"])

    def abort_all(self) -> None:
        """Aborts every open transaction."""
        for name in list(self._open):
            self._abort(name)

    def _abort(self, name: str) -> None:
        opened = self._open.pop(name)
        opened.sends.rollback()
        for (deliveries, _), answered in opened.answers.items():
            deliveries.restore(answered)

    def _named_by(self, frame: Frame) -> _OpenTransaction:
        name = required(frame, "transaction")
        if name not in self._open:
            raise ProtocolError(f"The transaction “{name[:200]}” has not begun.")
        return self._open[name]


def _settle(named: _Named, outcome: Outcome) -> None:
    """Settles answers, in one commit for each subscription. After an error, restores the rest."""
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

"""Keeping exactly the chosen messages from other consumers.

STOMP gives a message back only by ending its subscription, and sends another for each that is
acknowledged. So messages are held by subscriptions whose selectors name their ids.
"""

import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from engine.brokers.activemq import names
from engine.brokers.activemq.connection import SELECTOR, StompConnection
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.reading import id_of
from engine.protocols.stomp.frames import Frame

_PAUSE_SECONDS = 0.02  # after so long a silence, the broker is asked whether more is to come
_TICK_SECONDS = 1.0
_FIRST_IN_TURN = "127"

Place = tuple[str, str]  # a queue, and the broker's id of a message in it


@dataclass
class _Subscription:
    queue: str
    acks: dict[str, str] = field(default_factory=dict)  # by the id of each message that it holds
    origins: dict[str, str] = field(default_factory=dict)

    def note(self, frame: Frame) -> None:
        self.acks[id_of(frame)] = frame.headers["ack"]
        self.origins[id_of(frame)] = frame.headers.get("original-destination", "")


class Holder:
    """The subscriptions by which one connection holds messages."""

    def __init__(self, connection: StompConnection, jolokia: Jolokia) -> None:
        self.connection, self._jolokia = connection, jolokia
        self._subscriptions: dict[str, _Subscription] = {}
        self._holding: dict[Place, str] = {}

    def __contains__(self, place: Place) -> bool:
        return place in self._holding

    def __len__(self) -> int:
        return len(self._holding)

    def take(self, queue: str, count: int, timeout: float, depth: int) -> list[Frame] | None:
        """Holds up to `count` from the front. None if some came, but none could be kept."""
        frames: list[Frame] = []
        deadline = time.monotonic() + timeout
        scout = self.connection.subscribe(queue, _terms(count), frames.append)
        if depth:
            self._await(queue, count, frames.__len__)
        while not frames and (left := deadline - time.monotonic()) > 0:
            if self.connection.try_read_frame(min(left, _TICK_SECONDS)):
                self._await(queue, count, frames.__len__)
            elif left > _TICK_SECONDS:
                self._jolokia.of_queue(queue)  # it may be deleted, or the broker frozen
                self._free_groups(queue)
        self.hold(queue, list(map(id_of, frames)), instead_of=[scout])
        kept = [frame for frame in frames if (queue, id_of(frame)) in self]
        return kept if kept or not frames else None

    def hold(self, queue: str, ids: Collection[str], instead_of: Iterable[str] = ()) -> None:
        """Holds those of the ids that are paged in and free, taking over from `instead_of`."""
        made = {}
        for batch in names.batches(ids):
            terms = _terms(len(batch)) | {"activemq.priority": _FIRST_IN_TURN}
            terms[SELECTOR] = names.among("JMSMessageID", batch)
            subscription = _Subscription(queue)
            made[self.connection.subscribe(queue, terms, subscription.note)] = subscription
        self._end(instead_of)
        self._subscriptions |= made
        self._await(queue, len(ids), lambda: sum(len(each.acks) for each in made.values()))
        for number, subscription in made.items():
            self._holding |= {(queue, each): number for each in subscription.acks}
        self._end([number for number, each in made.items() if not each.acks])

    def origin(self, place: Place) -> str:
        """The original destination of a message that is held, or ""."""
        return self._subscriptions[self._holding[place]].origins[place[1]]

    def answer(self, command: str, place: Place) -> Frame:
        """The ACK or NACK frame for a message, after which `forget` is due."""
        return Frame(command, {"id": self._subscriptions[self._holding[place]].acks[place[1]]})

    def forget(self, places: Iterable[Place]) -> None:
        """Stops tracking answered messages, and ends the subscriptions that hold no others."""
        touched = self._drop(places)
        self._end([number for number in touched if not self._held_by(number)])

    def release(self, places: Iterable[Place]) -> None:
        """Puts these messages back, and goes on holding the rest."""
        for number in self._drop(places):
            queue, rest = self._subscriptions[number].queue, self._held_by(number)
            self._drop((queue, each) for each in rest)
            self.hold(queue, rest, instead_of=[number])

    def release_all(self) -> None:
        """Puts all back, in order, since the broker offers them again as they come back."""
        self._holding.clear()
        self._end(list(self._subscriptions))

    def _held_by(self, number: str) -> list[str]:
        queue, acks = self._subscriptions[number].queue, self._subscriptions[number].acks
        return [each for each in acks if self._holding.get((queue, each)) == number]

    def _drop(self, places: Iterable[Place]) -> list[str]:
        return sorted({self._holding.pop(place) for place in places}, key=int)

    def _end(self, numbers: Iterable[str]) -> None:
        self.connection.unsubscribe(ended := list(numbers))
        for number in ended:
            self._subscriptions.pop(number, None)

    def _await(self, queue: str, wanted: int, come: Callable[[], int]) -> None:
        while come() < wanted:
            if not self.connection.try_read_frame(_PAUSE_SECONDS):
                before = come()
                self._free_groups(queue)
                self.connection.settle(queue)
                if come() == before and not self._free_groups(queue):
                    return

    def _free_groups(self, queue: str) -> bool:
        """Frees the message groups that this connection owns, and says if it did.

        A group goes to one subscription, and would keep its other messages from our others.
        """
        owners = self._jolokia.of_queue(queue, "MessageGroups")["MessageGroups"]
        ours = f"{self.connection.session}:"
        groups = [
            group
            for group, owner in (owners.items() if isinstance(owners, dict) else ())
            if owner.startswith(ours)
        ]
        answers = self._jolokia.ask(
            [self._jolokia.operation(queue, "removeMessageGroup", each) for each in groups]
        )
        return bool(answers) and all(answer.status == 200 for answer in answers)


def _terms(prefetch: int) -> dict[str, str]:
    return {"ack": "client-individual", "activemq.prefetchSize": str(min(prefetch, 2**31 - 1))}

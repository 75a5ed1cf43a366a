"""Keeping exactly the chosen messages from other consumers.

OpenWire gives a message back only by ending its consumer, and sends another for each that is
acknowledged. So messages are held by consumers whose selectors name their JMSMessageIDs. Copies
share that id, so such a consumer may get *strays* too, which go back when it ends.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby

from engine.api.progress import Progress
from engine.brokers.activemq import names
from engine.brokers.activemq.connection import UNLIMITED, Connection
from engine.brokers.activemq.head import jms_id, key_of
from engine.brokers.activemq.jolokia import Jolokia
from engine.protocols.openwire import commands as wire

_PAUSE_SECONDS = 0.02  # after so long a silence, the broker is asked whether more is to come
_TICK_SECONDS = 1.0
_FIRST_IN_TURN = 127
_OVERRULED_PREFETCH = 1000  # the broker takes it for the default, and applies its policy instead

Place = tuple[str, str]  # a queue, and the key of a message in it


@dataclass
class _Consumer:
    queue: str
    awaited: set[str]  # the keys that it is for, and that have not come yet
    ids: dict[str, wire.MessageId] = field(default_factory=dict)  # by key, as they were delivered
    strays: dict[str, wire.Message] = field(default_factory=dict)

    def note(self, message: wire.Message | None) -> None:
        if message and message.id:
            self.ids[key := key_of(message)] = message.id
            if key in self.awaited:
                self.awaited.remove(key)
            else:
                self.strays[key] = message


class Holder:
    """The consumers by which one connection holds messages."""

    def __init__(self, connection: Connection, jolokia: Jolokia) -> None:
        self.connection, self._jolokia = connection, jolokia
        self._consumers: dict[int, _Consumer] = {}
        self._holding: dict[Place, int] = {}

    def __contains__(self, place: Place) -> bool:
        return place in self._holding

    def __len__(self) -> int:
        return len(self._holding)

    def take(self, queue: str, count: int, timeout: float, depth: int) -> list[wire.Message] | None:
        """Holds up to `count` from the front. None if some came, but none could be kept."""
        come: list[wire.Message | None] = []
        deadline = time.monotonic() + timeout
        prefetch = count + 1 if count == _OVERRULED_PREFETCH else min(count, UNLIMITED)
        scout = self.connection.subscribe(queue, wire.ConsumerInfo(prefetch=prefetch), come.append)
        if depth:
            self._await(queue, lambda: count - len(come))
        come += (x for _, each in self._of(queue) for x in each.strays.values())
        while not come and (left := deadline - time.monotonic()) > 0:
            if self.connection.try_read(min(left, _TICK_SECONDS)):
                self._await(queue, lambda: count - len(come))
            elif left > _TICK_SECONDS:
                self._jolokia.of_queue(queue)  # it may be deleted, or the broker frozen
                self._free_groups(queue)
        messages = {key_of(each): each for each in come[:count] if each}
        self.hold(queue, {key: jms_id(x) for key, x in messages.items()}, Progress(), [scout])
        kept = [message for key, message in messages.items() if (queue, key) in self]
        return kept if kept or not messages else None

    def hold(
        self,
        queue: str,
        wanted: Mapping[str, str],
        progress: Progress,
        instead_of: Iterable[int] = (),
    ) -> None:
        """Holds those that are paged in and free. `wanted` has the JMSMessageID for each key.

        It takes over from the consumers `instead_of`.
        """
        ending, keys = list(instead_of), defaultdict(set)
        for number, consumer in self._of(queue):
            for key in consumer.strays.keys() & wanted.keys() if number not in ending else ():
                del consumer.strays[key]
                self._holding[queue, key] = number
        for key, id in wanted.items():
            if (queue, key) not in self:
                keys[id].add(key)
        made = {}
        for batch in names.batches(keys):
            if progress.cancelled:
                break
            consumer = _Consumer(queue, {key for id in batch for key in keys[id]})
            made[self.connection.subscribe(queue, _terms(batch), consumer.note)] = consumer
        self._end(ending)
        self._consumers |= made
        self._await(queue, lambda: sum(len(each.awaited) for each in made.values()))
        for number, consumer in made.items():
            consumer.awaited.clear()  # what comes later is a stray
            self._holding |= {(queue, x): number for x in consumer.ids if x not in consumer.strays}
        self._end([number for number in made if not self._held_by(number)])

    def acknowledgements(self, places: Collection[Place]) -> Iterator[wire.MessageAck]:
        """What removes these messages: one for each run of them. Then `forget` is due."""
        chosen = set(places)
        for number in sorted({self._holding[place] for place in places}):
            queue, ids = self._consumers[number].queue, self._consumers[number].ids
            for is_chosen, run in groupby(ids, lambda key: (queue, key) in chosen):  # noqa: B023
                if is_chosen:
                    yield self._answer(number, wire.AckKind.RANGE, [ids[key] for key in run])

    def rejection(self, place: Place) -> wire.MessageAck:
        """What has a message dead-lettered. Then `forget` is due."""
        number = self._holding[place]
        answer = self._answer(number, wire.AckKind.POISON, [self._consumers[number].ids[place[1]]])
        answer.cause = wire.Throwable("java.lang.Throwable", "Rejected")
        return answer

    def forget(self, places: Collection[Place]) -> None:
        """Stops tracking answered messages, and ends the consumers that hold no others."""
        for place in places:
            del self._consumers[self._holding[place]].ids[place[1]]
        self._end([number for number in self._drop(places) if not self._held_by(number)])

    def release(self, places: Collection[Place], delivered: bool) -> None:
        """Puts these messages back, and goes on holding the rest.

        With `delivered`, the broker counts a delivery of each.
        """
        places = set(places)
        for number in sorted({self._holding[place] for place in places}):
            queue, held = self._consumers[number].queue, self._held_by(number)
            rest = {key: id for key, id in held.items() if (queue, key) not in places}
            self._drop((queue, key) for key in held)
            if not rest:
                self._end([number], delivered)
                continue
            # The broker counts for a whole consumer, so those that go pass through their own.
            passing = []
            ids = {held[key] for key in held.keys() - rest.keys()} - set(rest.values())
            for batch in names.batches(ids if delivered else ()):
                passing.append(self.connection.subscribe(queue, _terms(batch), lambda _: None))
            self.hold(queue, rest, Progress(), [number])
            self._end(passing, delivered)

    def release_all(self, delivered: bool) -> None:
        """Puts all back, in order, since the broker offers them again as they come back."""
        self._holding.clear()
        self._end(list(self._consumers), delivered)

    def _answer(
        self, number: int, kind: wire.AckKind, ids: list[wire.MessageId]
    ) -> wire.MessageAck:
        return wire.MessageAck(
            destination=wire.Queue(self._consumers[number].queue),
            consumer=self.connection.consumer_id(number),
            kind=kind,
            first=ids[0],
            last=ids[-1],
            count=len(ids),
        )

    def _of(self, queue: str) -> list[tuple[int, _Consumer]]:
        return [(number, each) for number, each in self._consumers.items() if each.queue == queue]

    def _held_by(self, number: int) -> dict[str, str]:
        """The JMSMessageID for each key that the consumer holds on purpose."""
        queue, ids = self._consumers[number].queue, self._consumers[number].ids
        held = (key for key in ids if self._holding.get((queue, key)) == number)
        return {key: jms_id(wire.Message(id=ids[key])) for key in held}

    def _drop(self, places: Iterable[Place]) -> list[int]:
        return sorted({self._holding.pop(place) for place in places})

    def _end(self, numbers: list[int], delivered: bool = False) -> None:
        self.connection.unsubscribe(numbers, delivered)
        for number in numbers:
            self._consumers.pop(number, None)

    def _await(self, queue: str, missing: Callable[[], int]) -> None:
        while missing() > 0:
            if not self.connection.try_read(_PAUSE_SECONDS):
                before = missing()
                self._free_groups(queue)
                self.connection.settle(queue)
                if missing() == before and not self._free_groups(queue):
                    return

    def _free_groups(self, queue: str) -> bool:
        """Frees the message groups that this connection owns, and says if it did.

        A group goes to one consumer, and would keep its other messages from our others.
        """
        owners = self._jolokia.of_queue(queue, "MessageGroups")["MessageGroups"]
        ours = f"{self.connection.id}:"
        groups = [
            group
            for group, owner in (owners.items() if isinstance(owners, dict) else ())
            if owner.startswith(ours)
        ]
        answers = self._jolokia.ask(
            [self._jolokia.operation(queue, "removeMessageGroup", each) for each in groups]
        )
        return bool(answers) and all(answer.status == 200 for answer in answers)


def _terms(ids: list[str]) -> wire.ConsumerInfo:
    selector = names.among("JMSMessageID", ids)
    return wire.ConsumerInfo(prefetch=UNLIMITED, priority=_FIRST_IN_TURN, selector=selector)

"""The messaging rules on plain lists, for the state machine to hold the engine against."""

from collections import Counter
from dataclasses import dataclass, field

from engine import (
    AccessDenied,
    Message,
    MessageClass,
    QueueFull,
    QueuePaused,
    QueueSettings,
    TransactionAborted,
)

SELECTORS = {
    None: lambda message: True,
    "n > 0": lambda message: message.properties["n"] > 0,
    "n = 2 OR JMSPriority > 4": lambda message: (
        message.properties["n"] == 2 or message.priority > 4
    ),
}


@dataclass(eq=False)
class Copy:
    """A message in one queue."""

    sent: Message
    sent_at: float
    id: str = ""
    place: tuple = ()
    deliveries: int = 0
    rejected: bool = False

    @property
    def expires_at(self):
        return self.sent_at + (self.sent.time_to_live or float("inf"))

    @property
    def due_at(self):
        return min(self.sent_at + self.sent.delay, self.expires_at)


@dataclass(eq=False)
class Box:
    """A queue or subscription."""

    address: str
    settings: QueueSettings
    temporary: bool = False
    deleted: bool = False
    ready: list = field(default_factory=list)
    delayed: list = field(default_factory=list)
    journal: list = field(default_factory=list)
    dead: list = field(default_factory=list)
    arrived: int = 0
    departed: int = 0

    @property
    def subscribed(self):
        return self.address.startswith("topic$")

    def in_order(self, selector=None):
        matching = (copy for copy in self.ready if SELECTORS[selector](copy.sent))
        return sorted(matching, key=lambda copy: copy.place)


@dataclass
class Unit:
    """A transaction. Both lists hold (box, copy) pairs."""

    locked: list = field(default_factory=list)
    staged: list = field(default_factory=list)
    released: bool = False


class Reference:
    def __init__(self, clock):
        self.clock = clock
        self.boxes = {}
        self.units = []
        self.trash = []
        self.journal = []
        self.dead = []
        self.reports = Counter()
        self.arrivals = []

    def begin(self):
        self.units.append(Unit())
        return self.units[-1]

    def held(self, box, state):
        return [copy for unit in self.units for at, copy in getattr(unit, state) if at is box]

    def stored(self, box):
        return box.ready + self.held(box, "locked") + self.held(box, "staged") + box.delayed

    def send(self, box, messages, unit):
        """To a queue or, with None, to the topic. Returns each message's copies."""
        if unit and unit.released:
            raise TransactionAborted
        if box and box.settings.send_paused:
            raise QueuePaused
        if box and box.subscribed:
            raise AccessDenied
        targets = [box] if box else [each for each in self.boxes.values() if each.subscribed]
        shares = [
            (number, target, Copy(message, self.clock()))
            for target in targets
            for number, message in enumerate(messages)
            if SELECTORS[target.settings.selector](message)
        ]
        for target in {target for _, target, _ in shares}:
            after = self.stored(target) + [copy for _, at, copy in shares if at is target]
            if len(after) > (target.settings.max_messages or len(after)):
                raise QueueFull
            if size(after) > (target.settings.max_bytes or size(after)):
                raise QueueFull
        return shares

    def accept(self, shares, ids, unit):
        for number, box, copy in shares:
            copy.id = ids[number]
            unit.staged.append((box, copy)) if unit else self._publish(box, copy)

    def receive(self, box, copies, unit):
        if unit and unit.released:
            raise TransactionAborted
        if box.settings.receive_paused:
            raise QueuePaused
        for copy in copies:
            box.ready.remove(copy)
            copy.deliveries += 1
            unit.locked.append((box, copy)) if unit else self._consume(box, copy)
        return [(copy.id, copy.deliveries) for copy in copies]

    def commit(self, unit):
        if unit.released:
            unit.released = False
            raise TransactionAborted
        for box, copy in sorted(unit.locked, key=lambda held: held[1].place):
            if copy.rejected:
                self._bury(box, copy, MessageClass.NACK_RECEIVE_REJECTED)
            else:
                self._consume(box, copy)
        for box, copy in unit.staged:
            if box.deleted:
                self._dead_letter(box, copy, MessageClass.NACK_BAD_DST_Q)
            elif self.clock() > copy.sent_at + (copy.sent.time_to_reach_queue or float("inf")):
                self._dead_letter(box, copy, MessageClass.NACK_REACH_QUEUE_TIMEOUT)
            else:
                self._publish(box, copy)
        unit.locked, unit.staged = [], []

    def roll_back(self, unit):
        for box, copy in unit.locked:
            copy.rejected = False
            if box.deleted:
                self._bury(box, copy, MessageClass.NACK_Q_DELETED)
            elif copy.deliveries >= (box.settings.max_deliveries or float("inf")):
                self._bury(box, copy, MessageClass.NACK_RECEIVE_REJECTED)
            else:
                box.ready.append(copy)
        unit.locked, unit.staged, unit.released = [], [], False

    def purge(self, box, outcome=MessageClass.NACK_Q_PURGED):
        gone, box.ready, box.delayed = box.ready + box.delayed, [], []
        self.trash.append((box, gone, outcome))
        return len(gone)

    def delete(self, box):
        self.purge(box, MessageClass.NACK_Q_DELETED)
        box.deleted = True
        del self.boxes[box.address]

    def sweep(self):
        for box in self.boxes.values():
            for copy in sorted(box.delayed, key=lambda copy: copy.due_at):
                if copy.due_at <= self.clock():
                    box.delayed.remove(copy)
                    self._arrive(box, copy)
            for copy in box.in_order():
                if copy.expires_at <= self.clock():
                    box.ready.remove(copy)
                    self._bury(box, copy, MessageClass.NACK_RECEIVE_TIMEOUT)

    def empty_trash(self):
        for entry in list(self.trash):
            box, gone, outcome = entry
            in_use = outcome is MessageClass.NACK_Q_DELETED and self.stored(box)
            if not in_use:
                self.trash.remove(entry)
                for copy in gone:
                    self._report(copy, outcome)

    def _publish(self, box, copy):
        box.delayed.append(copy) if copy.due_at > self.clock() else self._arrive(box, copy)

    def _arrive(self, box, copy):
        box.arrived += 1
        copy.place = (0 if box.settings.transactional else -copy.sent.priority, box.arrived)
        box.ready.append(copy)
        self.arrivals.append((box.address, copy.id))
        self._report(copy, MessageClass.ACK_REACH_QUEUE)
        if copy.sent.journal:
            self.journal.append(copy.id)

    def _consume(self, box, copy):
        box.departed += 1
        self._report(copy, MessageClass.ACK_RECEIVE)
        if box.settings.journal and len(box.journal) < (box.settings.journal_max_messages or 1e9):
            box.journal.append(copy.id)

    def _bury(self, box, copy, outcome):
        box.departed += 1
        self._dead_letter(box, copy, outcome)

    def _dead_letter(self, box, copy, outcome):
        self._report(copy, outcome)
        if copy.sent.dead_letter:
            letters = self.dead if box.deleted or box.temporary else box.dead
            letters.append((copy.id, outcome, box.address))

    def _report(self, copy, outcome):
        if copy.sent.acknowledge & outcome.requested_by:
            self.reports[copy.id, outcome] += 1


def size(copies):
    return sum(len(copy.sent.body) for copy in copies)

"""Random sequences of operations, with the engine and the reference compared after each."""

from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from engine import (
    Acknowledge,
    Arrived,
    Change,
    Departed,
    Departure,
    Message,
    MessagingError,
    QueueChanged,
    QueueExists,
    QueueNotFound,
    QueueSettings,
    Returned,
    SharingViolation,
    connect,
)
from engine.operations.undo import empty_trash
from tests.engine.reference import SELECTORS, Box, Reference, size
from tests.engine.support import contents, drain


def one_of(*values):
    return st.sampled_from(values)


picks = st.integers(0, 11)
slots = one_of(0, 1)
optional_slots = one_of(None, 0, 1)
endings = one_of("commit", "rollback", "release")
selectors = one_of(*SELECTORS)
messages = st.builds(
    Message,
    body=one_of(b"", b"x", b"12345"),
    priority=one_of(4, 0, 9),
    properties=st.fixed_dictionaries({"n": one_of(0, 1, 2)}),
    correlation_id=one_of(None, "c", "cc"),
    express=st.booleans(),
    time_to_live=one_of(None, None, 5, 70),
    time_to_reach_queue=one_of(None, 3),
    delay=one_of(0, 0, 0, 2, 10),
    admin_queue=st.just("admin"),
    acknowledge=one_of(*map(Acknowledge, (0, 15, 5, 10))),
    journal=st.booleans(),
    dead_letter=one_of(True, True, False),
)
batches = st.lists(messages, min_size=1, max_size=4)
CHANGEABLE = {
    "journal": st.booleans(),
    "journal_max_messages": one_of(None, 2),
    "max_messages": one_of(None, 5),
    "max_bytes": one_of(None, 16),
    "max_deliveries": one_of(None, 1, 2),
    "trace": st.booleans(),
}
definitions = st.fixed_dictionaries(CHANGEABLE | {"transactional": st.booleans()})
changes = st.fixed_dictionaries({}, optional=CHANGEABLE)


def attempt(call, *arguments, **keywords):
    """The result, or the class of the error."""
    try:
        return call(*arguments, **keywords)
    except MessagingError as error:
        return type(error)


def deliveries(taken):
    return [(message.id, message.delivery_count) for message in taken]


class EngineAgainstReference(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.now = 2e9
        self.cleanup = ExitStack()
        self.path = Path(self.cleanup.enter_context(TemporaryDirectory()), "shop.mq")
        self.model = Reference(lambda: self.now)
        self.units = [self.model.begin(), self.model.begin()]
        self.mirror = defaultdict(set)  # the ready keys, as the events alone tell them
        self.observer = self.connect()
        self.watcher = self.cleanup.enter_context(self.observer.watch())
        self.open_node()
        self.node.create_queue("admin")
        self.node.create_topic("news")
        self.node.create_queue("alias", target="admin")

    def teardown(self):
        self.cleanup.close()

    def connect(self):
        node = self.cleanup.enter_context(connect(self.path, clock=lambda: self.now))
        node.store.housekeeper.stop()  # so that the trash is emptied only by a rule
        return node

    def open_node(self):
        self.node = self.connect()
        self.transactions = [self.node.transaction(), self.node.transaction()]
        self.sole = {}
        self.creators = {}

    def box(self, pick):
        return list(self.model.boxes.values())[pick % len(self.model.boxes)]

    def stocked(self, pick):
        """A queue with something to read, since reads of empty ones would test little."""
        box = self.box(pick)
        if not box.ready:
            batch = [Message(b"x", properties={"n": n}, priority=n + 3) for n in range(3)]
            self.send(pick, "topic" if box.subscribed else "queue", batch, None)
        return box

    def within(self, slot):
        return (None, None) if slot is None else (self.units[slot], self.transactions[slot])

    def handle(self, box, aliased=False):
        if aliased:
            self.node.open("alias").configure(target=box.address)
        return self.node.open("alias" if aliased else box.address)

    def add(self, handle, temporary=False, **settings):
        box = self.model.boxes[handle.address] = Box(
            handle.address, QueueSettings(**settings), temporary
        )
        if temporary:
            self.creators[box] = handle

    def expect_taking(self, box, copies, unit):
        return (
            SharingViolation if box in self.sole else attempt(self.model.receive, box, copies, unit)
        )

    def holding(self, state):
        return [slot for slot, unit in enumerate(self.units) if getattr(unit, state)]

    @initialize(definition=definitions, batch=batches)
    def start(self, definition, batch):
        self.create("a", definition)
        self.send(0, "queue", batch, None)

    @rule(address=one_of("a", "b", r"private$\a"), definition=definitions)
    def create(self, address, definition):
        if address in self.model.boxes:
            assert attempt(self.node.create_queue, address.upper()) is QueueExists
        else:
            self.add(self.node.create_queue(address, **definition), **definition)

    @precondition(lambda self: len(self.creators) < 2)
    @rule(selector=selectors, subscribed=st.booleans())
    def create_temporary(self, selector, subscribed):
        if subscribed:
            self.add(self.node.open("news").subscribe(selector=selector), True, selector=selector)
        else:
            self.add(self.node.create_temporary_queue(), True)

    @rule(name=one_of("s", "t"), selector=selectors)
    def subscribe(self, name, selector):
        handle = self.node.open("news").subscribe(name, selector=selector)
        if box := self.model.boxes.get(handle.address):
            box.settings = box.settings.changed({"selector": selector})
        else:
            self.add(handle, selector=selector)

    @rule(pick=picks, changes=changes, paused=one_of(None, None, "send", "receive"))
    def configure(self, pick, changes, paused):
        box = self.box(pick)
        changes = changes | {
            "send_paused": paused == "send" and not box.subscribed,
            "receive_paused": paused == "receive",
        }
        if box.temporary:
            changes |= {"journal": False, "journal_max_messages": None}
        box.settings = box.settings.changed(changes)
        self.handle(box).configure(**changes)

    @rule(pick=picks, via=one_of("queue", "alias", "topic"), batch=batches, slot=optional_slots)
    def send(self, pick, via, batch, slot):
        box, (unit, transaction) = None if via == "topic" else self.box(pick), self.within(slot)
        shares = attempt(self.model.send, box, batch, unit)
        with self.handle(box, via == "alias") if box else self.node.open("news") as queue:
            ids = attempt(queue.send_many, batch, transaction=transaction)
        if isinstance(shares, list):
            assert len(set(ids)) == len(batch)
            self.model.accept(shares, ids, unit)
        else:
            assert ids is shares

    @rule(pick=picks, batch=batches, slot=optional_slots)
    def send_directly(self, pick, batch, slot):
        self.send(pick, "queue", batch, slot)

    @rule(pick=picks, count=one_of(1, 2, 9), selector=selectors, slot=optional_slots, aliased=slots)
    def receive(self, pick, count, selector, slot, aliased):
        box, (unit, transaction) = self.stocked(pick), self.within(slot)
        expected = self.expect_taking(box, box.in_order(selector)[:count], unit)
        with self.handle(box, aliased) as queue:
            taken = attempt(queue.receive_many, count, selector=selector, transaction=transaction)
        assert (deliveries(taken) if isinstance(taken, list) else taken) == expected

    @rule(pick=picks, which=picks, by=one_of("id", "correlation_id"), slot=optional_slots)
    def receive_by(self, pick, which, by, slot):
        box, (unit, transaction) = self.stocked(pick), self.within(slot)
        ready = box.in_order()
        value = ready[which % len(ready)].id if ready and by == "id" else "c"
        matching = [copy for copy in ready if value in (copy.id, copy.sent.correlation_id)]
        expected = self.expect_taking(box, matching[:1], unit)
        with self.handle(box) as queue:
            taken = attempt(queue.receive_many, 1, transaction=transaction, **{by: value})
        assert (deliveries(taken) if isinstance(taken, list) else taken) == expected

    @rule(pick=picks, selector=selectors, steps=one_of(1, 2, 3))
    def walk_with_a_cursor(self, pick, selector, steps):
        box = self.stocked(pick)
        if walked := box.in_order(selector)[:steps]:
            with self.handle(box) as queue:
                cursor = queue.cursor(selector)
                assert [cursor.peek_next().id for _ in walked] == [copy.id for copy in walked]
                taken = attempt(lambda: deliveries([cursor.receive_current()]))
            assert taken == self.expect_taking(box, walked[-1:], None)

    @rule(
        pick=picks,
        mode=one_of("auto", "client", "dups_ok"),
        selector=selectors,
        end=one_of("acknowledge", "recover", "reject", "close"),
    )
    def consume(self, pick, mode, selector, end):
        box, unit = self.stocked(pick), self.model.begin()
        copies = box.in_order(selector)[:2]
        if not copies or box in self.sole or box.settings.receive_paused:
            return
        expected = self.model.receive(box, copies, None if mode == "auto" else unit)
        with self.handle(box) as queue, queue.consumer(mode, selector) as consumer:
            taken = [consumer.receive() for _ in copies]
            assert deliveries(taken) == expected
            if end != "reject":
                getattr(consumer, end)()
            elif mode != "auto":
                consumer.reject(taken[0])
                consumer.acknowledge()
                copies[0].rejected = True
        undone = end == "recover" or (end, mode) == ("close", "client")
        self.model.roll_back(unit) if undone else self.model.commit(unit)

    @rule(pick=picks, keep=st.booleans())
    def open_exclusively(self, pick, keep):
        box = self.box(pick)
        opened = attempt(self.node.open, box.address, exclusive=True)
        assert (opened is SharingViolation) == (box in self.sole)
        self.sole.setdefault(box, opened)
        if not keep or opened is SharingViolation:
            self.sole.pop(box).close()

    @precondition(lambda self: self.holding("locked"))
    @rule(pick=picks)
    def reject(self, pick):
        slot = self.holding("locked")[pick % 2 - 1]
        unit, transaction = self.within(slot)
        box, copy = unit.locked[pick % len(unit.locked)]
        held = [each for each in transaction.held() if each.state == "locked"]
        assert len(held) == len(unit.locked)
        for each in held:
            if (each.queue, each.message.id) == (box.address, copy.id):
                transaction.reject(each.message)
        copy.rejected = True

    @precondition(
        lambda self: any(each.locked + each.staged or each.released for each in self.units)
    )
    @rule(slot=slots, end=endings)
    def end_a_transaction(self, slot, end):
        unit, transaction = self.within(slot)
        if end == "commit":
            assert attempt(transaction.commit) == attempt(self.model.commit, unit)
        elif end == "rollback":
            transaction.rollback()
            self.model.roll_back(unit)
        elif unit.locked or unit.staged:
            assert self.observer.release(transaction.held()[0].holder) == len(unit.locked)
            self.model.roll_back(unit)
            unit.released = True

    @rule(pick=picks, batch=batches, slot=slots, reject=st.booleans(), end=endings)
    def work_in_a_transaction(self, pick, batch, slot, reject, end):
        self.receive(pick, 2, None, slot, aliased=False)
        self.send(pick + 1, "queue", batch, slot)
        if reject and self.holding("locked"):
            self.reject(pick)
        self.end_a_transaction(slot, end)

    @rule(pick=picks)
    def purge(self, pick):
        assert self.handle(self.box(pick)).purge() == self.model.purge(self.box(pick))

    @precondition(lambda self: len(self.model.boxes) > 1)
    @rule(pick=picks)
    def delete(self, pick):
        box = self.box(pick)
        stale = self.handle(box)
        self.creators.pop(box).close() if box.temporary else stale.delete()
        self.model.delete(box)
        assert attempt(stale.depth) is QueueNotFound

    @rule(seconds=one_of(1, 4, 6, 61), tidy=st.booleans())
    def let_time_pass(self, seconds, tidy):
        self.now += seconds
        self.model.sweep()
        if tidy:
            empty_trash(self.node)
            self.node.tidy()
            self.model.empty_trash()

    @precondition(lambda self: len(self.model.boxes) > len(self.creators))
    @rule()
    def reopen(self):
        self.node.close()
        for unit in self.units:
            self.model.roll_back(unit)
        for box in self.creators:
            self.model.delete(box)
        self.open_node()
        self.let_time_pass(0, tidy=True)

    @invariant()
    def engine_and_reference_agree(self):
        self.model.sweep()
        infos = {info.address: info for info in self.observer.describe()}
        self.check_events()
        named = {address for address, info in infos.items() if not info.kind.is_part}
        assert named == {"admin", "alias", r"topic$\news", *self.model.boxes}
        for box in self.model.boxes.values():
            self.check_queue(box, infos[box.address])
            if not box.temporary:
                assert self.ids(f"{box.address};journal") == box.journal
                assert self.dead_letters(box.address) == sorted(box.dead)
        assert sorted(self.ids("system$;journal")) == sorted(self.model.journal)
        assert self.dead_letters("system$") == sorted(self.model.dead)
        reports = ((each.correlation_id, each.message_class) for each in self.read("admin"))
        assert Counter(reports) == self.model.reports

    def read(self, address):
        found = contents(self.observer, address)
        assert {message.key for message in found} == self.mirror[address]
        return found

    def ids(self, address):
        return [message.id for message in self.read(address)]

    def dead_letters(self, address):
        letters = self.read(f"{address};deadletter")
        return sorted((each.id, each.message_class, each.destination) for each in letters)

    def check_queue(self, box, info):
        assert [(each.id, each.body, each.delivery_count) for each in self.read(box.address)] == [
            (copy.id, copy.sent.body, copy.deliveries) for copy in box.in_order()
        ]
        locked, staged = (self.model.held(box, state) for state in ("locked", "staged"))
        assert (info.depth, info.locked, info.staged, info.delayed) == tuple(
            map(len, (box.ready, locked, staged, box.delayed))
        )
        assert (info.size, info.arrived, info.departed, info.settings) == (
            (size(self.model.stored(box)), box.arrived, box.departed, box.settings)
        )

    def check_events(self):
        arrivals = []
        for event in drain(self.watcher):
            match event:
                case Arrived(queue, message):
                    self.mirror[queue].add(message.key)
                    if queue != "admin" and ";" not in queue:
                        arrivals.append((queue, message.id))
                case Departed(queue, keys, cause):
                    assert cause is not Departure.LOCKED or self.mirror[queue] >= set(keys)
                    self.mirror[queue] -= set(keys)
                case Returned(queue, keys):
                    self.mirror[queue] |= set(keys)
                case QueueChanged(queue, Change.PURGED | Change.DELETED):
                    self.mirror[queue].clear()
                case _:
                    assert isinstance(event, QueueChanged)
        by_queue = [
            sorted(each, key=lambda pair: pair[0]) for each in (arrivals, self.model.arrivals)
        ]
        assert by_queue[0] == by_queue[1]
        self.model.arrivals.clear()


EngineAgainstReference.TestCase.settings = settings(
    max_examples=100,
    stateful_step_count=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
TestEngineAgainstReference = EngineAgainstReference.TestCase

import pytest

from engine import InvalidSetting, Progress, QueueFull
from engine.operations.templates import Template
from engine.operations.traffic import REJECTION, Failures, Pace, consume, generate

NUMBERED = Template("{{counter}}").maker()


class Simulated(Progress):
    """Its waits take no real time, and always end a little late."""

    def __init__(self, stall_at=None):
        super().__init__()
        self.now = 0.0
        self.course = []
        self._stall_at = stall_at

    def clock(self):
        return self.now

    def wait(self, seconds):
        self.course.append((self.now, self.done))
        self.now += seconds + (60 if len(self.course) == self._stall_at else 0.003)


def numbers(queue):
    return [int(message.body) for message in queue.browse()]


@pytest.mark.parametrize(("rate", "seconds"), [(0.1, 100), (7, 3), (333, 3), (20_000, 1)])
def test_the_generator_keeps_to_its_schedule(orders, rate, seconds):
    time = Simulated()
    generate(orders, NUMBERED, Pace(rate, seconds=seconds), time, time.clock)
    assert numbers(orders) == list(range(1, round(rate * seconds) + 1))
    assert all(-0.001 <= done - now * rate <= 1.001 for now, done in time.course)


def test_a_long_stall_is_not_made_up_for_in_a_flood(orders):
    time = Simulated(stall_at=1)
    generate(orders, NUMBERED, Pace(10, count=30), time, time.clock)
    assert ([done for _, done in time.course[:3]], orders.depth()) == ([1, 12, 13], 30)


def test_a_full_queue_ends_it_with_a_true_count(orders):
    orders.configure(max_messages=5)
    time = Simulated()
    with pytest.raises(QueueFull):
        generate(orders, NUMBERED, Pace(1), time, time.clock)
    assert time.done == orders.depth() == 5


@pytest.mark.parametrize("rate", [0.1, 20_000])
def test_the_consumer_keeps_its_rate_count_and_selector(orders, rate):
    for number in range(10):
        orders.send(str(number), properties={"odd": bool(number % 2)})
    time = Simulated()
    consume(orders, Pace(rate, 4), "odd", progress=time, clock=time.clock)
    assert numbers(orders) == [0, 2, 4, 6, 8, 9]
    assert time.now == pytest.approx(3 / rate, abs=0.02)


def test_a_share_is_rejected(node, orders):
    orders.send_many(map(NUMBERED, range(1, 101)))
    consume(orders, Pace(20_000, 100), failures=Failures(25, rejected=True))
    dead = node.open("orders;deadletter")
    assert (orders.depth(), numbers(dead)) == (0, list(range(4, 101, 4)))
    assert REJECTION in dead.peek().reason


def test_a_share_is_rolled_back(orders):
    orders.send_many(map(NUMBERED, range(100)))
    consume(orders, Pace(20_000, 100), failures=Failures(10))
    assert (orders.depth(), orders.info().locked) == (10, 0)
    assert Failures(10).words(100) == "90 removed, 10 rolled back"


def test_a_consumer_of_an_empty_queue_ends_with_its_duration(orders):
    time = Simulated()
    assert consume(orders, Pace(5, seconds=0.02), progress=time, clock=time.clock).done == 0


@pytest.mark.parametrize("values", [(0,), (float("nan"),), (10**6,), (1, 0), (1, None, 0)])
def test_an_impossible_pace_is_refused(values):
    with pytest.raises(InvalidSetting):
        Pace(*values)

"""A move is killed at each point of its second step, and then run again or undone."""

import signal
import time
from contextlib import ExitStack

import pytest

from engine import Message, NothingToUndo, PartlyStored, connect
from engine.operations.transfer import move
from engine.operations.undo import empty_trash, redo, undo
from tests.engine.conftest import BROKERS, emptied
from tests.engine.support import eventually, texts
from tests.explorer.brokers import LIMITED
from tests.support import broker_process
from tests.support.served import PASSWORD

SENT = list("abcdefgh")
LIMIT = {"x-max-length-bytes": 5, "x-overflow": "reject-publish"}
MOVER = """
    import signal
    from engine.brokers.claims import Claim
    from engine.operations import transfer, undo

    job, point, number, *ends = arguments
    near, far = (connect(ends[at], password=ends[at + 1] or None) for at in (0, 2))
    owner, name, when = {
        "held": (type(near.actions), "note_step", "before"),
        "noted": (type(near.actions), "note_step", "after"),
        "publishing": (type(getattr(far, "driver", None)), "publish", "before"),
        "published": (type(getattr(far, "driver", None)), "publish", "after"),
        "copied": (type(far.actions), "put", "after"),
        "removing": (Claim, "commit", "before"),
        "removed": (Claim, "commit", "after"),
        "given": (type(near.actions), "reverse_batch", "after"),
    }[point]
    real, calls = getattr(owner, name), []

    def stop(moment):
        if moment == when and len(calls) == int(number):
            say("stopped")
            sys.stdin.readline()

    def stopping(*values, **keywords):
        calls.append(None)
        stop("before")
        result = real(*values, **keywords)
        stop("after")
        return result

    setattr(owner, name, stopping)
    transfer.STEP_MESSAGES = 3
    if job == "move":
        transfer.move(near.open("orders"), far.open("inbox"))
    elif job == "delete":
        transfer.delete(near.open("orders"), None)
    else:
        undo.undo(near)
"""
CASES = [
    *[("local", "local", point) for point in ("held", "noted", "copied")],
    ("remote", "remote", "noted"),
    ("remote", "remote", "copied"),
    *[("local", kind, point) for kind in BROKERS for point in ("publishing", "published")],
    *[(kind, "local", point) for kind in BROKERS for point in ("removing", "removed")],
    ("rabbitmq", "activemq", "copied"),
    ("activemq", "rabbitmq", "copied"),
    *[("rabbitmq", None, point) for point in ("publishing", "published", "removing", "removed")],
]


class Ends:
    """The two queues of a move, and a process that stops amid it."""

    def __init__(self, spawn, near, far, settings):
        self._spawn = spawn
        (self.near, *first), (self.far, *second) = near, far
        self._locations = (*first, *second)
        self.orders = self.near.create_queue("orders", **settings)
        self.inbox = self.far.create_queue("inbox")

    def stopped_at(self, point, number=2, job="move"):
        mover = self._spawn(MOVER, job, point, number, *self._locations)
        assert mover.stdout.readline() == "stopped\n"
        return mover

    def kill_at(self, point, number=2, job="move"):
        mover = self.stopped_at(point, number, job)
        mover.send_signal(signal.SIGKILL)
        mover.wait()
        if hasattr(self.near, "tidy"):
            self.near.tidy()
        if job != "undo":  # a server or a broker takes a moment to notice
            steps = number if point == "removed" else number - 1
            assert eventually(lambda: self.orders.depth() == len(SENT) - 3 * steps)

    def contents(self):
        return texts(self.orders.browse()), texts(self.inbox.browse())


@pytest.fixture
def ends(request, tmp_path, serve, spawn):
    with ExitStack() as stack:

        def open_node(kind, name):
            if kind in BROKERS:
                broker = request.getfixturevalue(kind)
                return (
                    stack.enter_context(emptied(broker, time.time)),
                    broker.url(),
                    broker_process.PASSWORD,
                )
            host = stack.enter_context(connect(tmp_path / f"{name}.mq"))
            if kind == "local":
                return host, host.location, ""
            served = serve(host)
            return stack.enter_context(served.connect()), served.url, PASSWORD

        def ends(near="local", far="local", **settings):
            first = open_node(near, "near")
            made = Ends(spawn, first, open_node(far, "far") if far else first, settings)
            made.ids = made.orders.send_many(SENT)
            return made

        yield ends


@pytest.mark.parametrize(("near", "far", "point"), CASES)
def test_running_a_killed_move_again_leaves_each_message_once(ends, near, far, point):
    both = ends(near, far)
    both.kill_at(point)
    outcome = move(both.orders, both.inbox)
    assert both.contents() == ([], SENT)
    # A broker does not tell a message that never came from one that has been consumed.
    assert outcome.doubtful == (both.ids[3:6] if point == "publishing" else [])
    assert undo(both.near).done + undo(both.near).done == len(SENT)
    left, moved = both.contents()
    assert (sorted(left), moved) == (SENT, [])


@pytest.mark.parametrize(
    ("near", "far", "point", "step"),
    [
        ("local", "local", "noted", 1),
        ("local", "local", "copied", 1),
        ("remote", "remote", "copied", 2),
        ("rabbitmq", "activemq", "published", 1),
        ("activemq", "rabbitmq", "removing", 2),
    ],
)
def test_undoing_a_killed_move_leaves_each_message_once(ends, near, far, point, step):
    both = ends(near, far)
    both.kill_at(point, step)
    assert undo(both.near).doubtful == []
    left, moved = both.contents()
    assert (sorted(left), moved) == (SENT, [])
    with pytest.raises(NothingToUndo):
        undo(both.near)


@pytest.mark.parametrize("near", ["local", "rabbitmq"])
def test_a_living_move_is_left_alone(ends, near):
    both = ends(near)
    mover = both.stopped_at("noted")
    assert move(both.orders, both.inbox).done == 2
    assert mover.communicate("\n") == ("", None)
    left, moved = both.contents()
    assert (mover.returncode, left, sorted(moved)) == (0, [], SENT)


def test_a_mover_that_was_cut_off_stores_nothing_once_its_step_is_settled(ends):
    both = ends()
    mover = both.stopped_at("noted")
    both.near.release(both.orders.held()[0].holder)
    move(both.orders, both.inbox)
    mover.communicate("\n")
    assert (mover.returncode, both.contents()) == (1, ([], SENT))


@pytest.mark.parametrize("near", ["local", "rabbitmq"])
def test_the_copy_of_an_original_that_was_consumed_meanwhile_is_taken_back(ends, near):
    both = ends(near)
    both.kill_at("copied")
    assert both.orders.receive().text == "d"
    assert move(both.orders, both.inbox).doubtful == []
    assert both.contents() == ([], list("abcefgh"))
    assert undo(both.near).done + undo(both.near).done == 7
    assert sorted(both.contents()[0]) == list("abcefgh")


def test_a_message_that_was_consumed_at_both_ends_is_named(ends):
    both = ends()
    both.kill_at("copied", 1)
    assert both.orders.receive().id == both.inbox.receive().id
    assert move(both.orders, both.inbox).doubtful == both.ids[:1]
    assert both.contents() == ([], SENT[1:])


def test_emptied_trashes_do_not_keep_a_step_from_being_settled(ends):
    both = ends()
    both.kill_at("copied")
    empty_trash(both.near)
    empty_trash(both.far)
    assert move(both.orders, both.inbox).done == 5
    assert both.contents() == ([], SENT)


def test_moving_back_settles_the_step_too(ends):
    both = ends()
    both.kill_at("copied")
    move(both.inbox, both.orders)
    assert sorted(both.contents()[0]) == SENT


@pytest.mark.parametrize("point", ["removing", "removed"])
def test_twins_without_ids_are_neither_lost_nor_doubled(ends, point):
    both = ends("rabbitmq")
    both.orders.receive_many(len(SENT))
    both.near.driver.publish("orders", [both.near.driver.raw_message(Message("x"))] * len(SENT))
    assert len(both.contents()[0]) == len(SENT)  # which marks them all as redelivered
    both.kill_at(point)
    assert move(both.orders, both.inbox).doubtful == []
    assert both.contents() == ([], ["x"] * len(SENT))


def test_a_killed_undo_can_be_run_again(ends):
    both = ends()
    move(both.orders, both.inbox)
    both.kill_at("given", job="undo")
    assert both.contents() == (SENT, SENT)
    assert undo(both.near).done == len(SENT)
    assert both.contents() == (SENT, [])
    redo(both.near)
    assert both.contents() == ([], SENT)


def test_a_full_broker_leaves_nothing_in_doubt(ends):
    both = ends(far="rabbitmq")
    small = both.far.create_queue("small", arguments=LIMIT)
    with pytest.raises(PartlyStored):
        move(both.orders, small)
    taken = texts(small.receive_many(9))
    assert move(both.orders, both.inbox).doubtful == []
    assert taken + both.contents()[1] == SENT


@pytest.mark.parametrize(("far", "point"), [("local", "copied"), (None, "removing")])
def test_a_queue_that_may_not_be_looked_at_is_settled_from_its_front(ends, far, point):
    both = ends("rabbitmq", far, **LIMITED)
    both.kill_at(point)
    assert move(both.orders, both.inbox).doubtful == []
    assert (both.orders.depth(), texts(both.inbox.browse())) == (0, SENT)


@pytest.mark.parametrize("kind", BROKERS)
def test_a_killed_deletion_and_its_killed_undo_double_nothing(ends, kind):
    both = ends(kind, None)
    both.kill_at("removing", job="delete")
    both.kill_at("published", job="undo")
    assert undo(both.near).doubtful == []
    assert sorted(both.contents()[0]) == SENT

import time
from contextlib import ExitStack
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from msgspec.structs import replace

from engine import AccessDenied, InvalidAddress, InvalidSetting, Message, NodeNotFound, connect
from engine.model.rights import Right
from engine.service.bridges.ends import check_ends
from engine.service.bridges.flow import MOST_PASSES
from engine.service.bridges.model import BRIDGES, STATUSES, Bridge, BridgeState, End
from engine.service.bridges.register import Bridges
from engine.service.definition_files import document, importing
from tests.engine.service.bridging import Runner, texts
from tests.engine.support import eventually
from tests.support.served import PASSWORD

pytestmark = pytest.mark.usefixtures("brisk_bridges")


@pytest.fixture
def far(tmp_path):
    with connect(tmp_path / "depot.mq") as node:
        yield node


@pytest.fixture
def inbox(far):
    return far.create_queue("inbox")


@pytest.fixture
def runner(node, orders, private_home):
    with Runner(node, private_home) as runner:
        yield runner


def test_it_keeps_order_ids_and_types_and_logs_nothing(runner, orders, inbox, far):
    properties = {"price": Decimal("1.10"), "at": datetime(2020, 1, 2, tzinfo=UTC), "raw": b"\xff"}
    orders.send_many(Message(b"\0%d" % n, label="l", properties=properties) for n in range(2500))
    sent, logged = list(orders.browse()), far.actions.log()
    runner.add(orders, inbox)
    runner.reaches(BridgeState.RUNNING, carried=2500, backlog=0)
    unplaced = {"key": 0, "arrived_at": 0, "forwarded_by": ""}
    assert [replace(m, **unplaced) for m in inbox.browse()] == [
        replace(m, **unplaced) for m in sent
    ]
    assert (orders.info().size, far.actions.log()) == (0, logged)


def test_a_selector_leaves_the_others(runner, orders, inbox):
    orders.send_many(Message(str(n), properties={"n": n}) for n in range(6))
    runner.add(orders, inbox, "n > 3")
    runner.reaches(BridgeState.RUNNING, carried=2, backlog=0)
    orders.send("urgent", priority=9, properties={"n": 7})
    runner.reaches(BridgeState.RUNNING, carried=3)
    assert (texts(orders), texts(inbox)) == (list("0123"), ["urgent", "4", "5"])


def test_a_selector_reads_bodies(runner, orders, inbox):
    orders.send_many(f"[{n}]" for n in range(4))
    runner.add(orders, inbox, "$[0] > 1")
    runner.reaches(BridgeState.RUNNING, carried=2, backlog=0)
    assert (texts(orders), texts(inbox)) == (["[0]", "[1]"], ["[2]", "[3]"])


def test_a_batch_is_bounded_in_bytes(runner, orders, inbox, monkeypatch):
    sizes, deliver = [], type(inbox.node.actions).deliver

    def measured(actions, queue, messages):
        sizes.append(orders.info().locked)
        deliver(actions, queue, messages)

    monkeypatch.setattr(type(inbox.node.actions), "deliver", measured)
    orders.send_many([bytes(3 * 2**20)] * 5)
    runner.add(orders, inbox)
    runner.reaches(BridgeState.RUNNING, carried=5)
    assert sizes == [2, 2, 1]


@pytest.mark.parametrize("quota", [{"max_messages": 2}, {"max_bytes": 5}])
def test_a_full_target_is_filled_in_order_and_costs_no_delivery(runner, orders, inbox, quota):
    orders.configure(max_deliveries=1)
    inbox.configure(**quota)
    orders.send_many(["aa", "bb", "cc", "dd", "ee"])
    runner.add(orders, inbox)
    status = runner.reaches(BridgeState.WAITING, carried=2, backlog=3)
    assert "“inbox” is full" in status.error
    assert status.retry_at > status.error_at
    runner.switch(False)
    assert eventually(lambda: orders.depth() == 3)
    runner.switch(True)
    received = [inbox.receive(10) for _ in range(5)]
    assert [each.text for each in received] == ["aa", "bb", "cc", "dd", "ee"]
    assert not any(each.redelivered for each in received)
    runner.reaches(BridgeState.RUNNING, carried=5)


def test_it_waits_for_ends_that_are_missing_or_paused_and_creates_none(runner, orders, tmp_path):
    path = tmp_path / "later.mq"
    orders.send("a")
    orders.configure(receive_paused=True)
    runner.save(Bridge(End("orders"), End("inbox", str(path))))
    runner.fails("later.mq")
    assert not path.exists()
    with connect(path) as far:
        runner.fails("inbox")
        assert not far.exists("inbox")
        inbox = far.create_queue("inbox", send_paused=True)
        runner.fails("At the target: Sending to “inbox” is paused")
        inbox.configure(send_paused=False)
        runner.fails("At the source: Receiving from “orders” is paused")
        assert orders.depth() == 1
        orders.configure(receive_paused=False)
        assert inbox.receive(10).text == "a"
        inbox.delete()
        orders.send("b")
        runner.fails("inbox")
        assert far.create_queue("inbox").receive(10).text == "b"


def test_a_batch_that_was_released_is_not_delivered(runner, node, orders, inbox):
    inbox.configure(max_bytes=3)
    orders.send("too long")
    runner.add(orders, inbox)
    runner.fails("is full")
    inbox.configure(send_paused=True)
    runner.fails("paused")
    node.release(orders.held()[0].holder)
    orders.purge()
    inbox.configure(max_bytes=None, send_paused=False)
    runner.reaches(BridgeState.RUNNING, carried=0)
    assert inbox.depth() == 0


def test_it_stops_at_what_the_target_cannot_take(runner, node, orders, inbox):
    worn = Message("b", label="worn", id="x", forwarded_by=f"b@{node.guid.hex[:8]}," * MOST_PASSES)
    orders.send("a")
    node.actions.deliver(orders, [worn])
    orders.send("c")
    runner.add(orders, inbox)
    status = runner.reaches(BridgeState.STUCK, carried=1, backlog=2)
    assert "It stopped at “worn”" in status.error
    assert (texts(orders), texts(inbox)) == (["b", "c"], ["a"])
    runner.switch(True)
    assert eventually(lambda: runner.status().error_at > status.error_at)
    orders.receive()
    runner.reaches(BridgeState.RUNNING, carried=2)


def test_a_loop_comes_to_rest(runner, orders, inbox):
    runner.add(orders, inbox)
    runner.add(inbox, orders, name="back")
    orders.send("a")
    assert "circle" in runner.reaches(BridgeState.STUCK, carried=MOST_PASSES).error
    assert (texts(orders), texts(inbox)) == (["a"], [])


def test_a_queue_is_not_bridged_to_itself_by_any_name(runner, node, orders, serve, tmp_path):
    node.create_queue("alias", target="orders")
    node.create_topic("prices").subscribe("audit")
    served = serve(node)
    with served.connect() as remote:
        ways = [End("ORDERS"), End("alias"), End("orders", node.location)]
        pairs = [(End("orders"), each) for each in (*ways, End("orders", remote.location))]
        for pair in [*pairs, (End(r"topic$\prices\audit"), End(r"topic$\prices"))]:
            with pytest.raises(InvalidSetting, match="to itself"):
                check_ends(node, Bridge(*pair))
    with pytest.raises(NodeNotFound):
        check_ends(node, Bridge(End("orders"), End("inbox", str(tmp_path / "none.mq"))))
    runner.save(Bridge(End("orders"), End("alias")))
    runner.fails("to itself")


@pytest.mark.parametrize(
    "location",
    ["amqp://u:secret@127.0.0.1", "queuescope://u:secret@127.0.0.1", "near.mq", "/a\u202e.mq"],
)
def test_a_location_is_whole_and_holds_no_password(location):
    with pytest.raises((InvalidAddress, InvalidSetting)) as refusal:
        End("orders", location)
    assert "secret" not in str(refusal.value)


def test_someone_elses_bridge_sends_no_password(runner, node, orders, inbox, serve, monkeypatch):
    served = serve(inbox.node)
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
    orders.send("a")
    bridge = Bridge(End("orders"), End("inbox", served.url))
    BRIDGES.save(node, "b", bridge)
    runner.reaches(BridgeState.UNAPPROVED)
    runner.switch(True)
    time.sleep(0.3)
    assert served.passcodes == []
    runner.bridges.approve(runner.bridges.entries()[0])
    assert inbox.receive(10).text == "a"
    BRIDGES.save(node, "b", replace(bridge, selector="1 = 1"), "b")
    runner.reaches(BridgeState.UNAPPROVED)
    assert eventually(lambda: node.claimant("bridges") is None)


def test_it_uses_the_password_of_an_open_node_and_outlasts_a_break(runner, orders, inbox, serve):
    served = serve(inbox.node)
    runner.save(Bridge(End("orders"), End("inbox", served.url)))
    runner.fails("needs a password")
    with served.connect():
        id = orders.send("a")
        assert inbox.receive(10).id == id
        runner.reaches(BridgeState.RUNNING, carried=1)
        served.stop()
        orders.send("b")
        runner.fails("refused the connection")
        served.start()
        assert inbox.receive(10).text == "b"


def test_the_network_shows_and_takes_no_bridge(runner, node, orders, inbox, serve):
    runner.add(orders, inbox)
    with serve(node).connect() as remote:
        for kind in (BRIDGES.name, STATUSES.name):
            with pytest.raises(AccessDenied):
                remote.definitions(kind)
            with pytest.raises(AccessDenied):
                remote.define(kind, "b", "{}")
        assert "depot" not in repr(remote.actions.log())
        assert document.kept_in(remote, BRIDGES.name) == {}


def test_a_delivery_over_the_network_needs_the_right_and_names_its_user(node, orders, serve):
    served = serve(node)
    node.create_queue("seen")
    served.logins.add("ann", PASSWORD)
    served.logins.grant("ann", "orders", Right.SEND)
    served.logins.grant("ann", "seen", Right.PEEK)
    message = Message("a", id="kept", sender="root")
    with connect(served.url.replace("admin", "ann"), password=PASSWORD) as remote:
        remote.actions.deliver(remote.open("orders"), [message])
        with pytest.raises(AccessDenied):
            remote.actions.deliver(remote.open("seen"), [message])
    assert (orders.peek().id, orders.peek().sender) == ("kept", "ann")


def test_an_export_or_a_backup_carries_no_approval(runner, node, orders, inbox, tmp_path):
    runner.add(orders, inbox)
    document.export_definitions(node, tmp_path / "all.json")
    node.back_up(tmp_path / "copy.mq")
    with ExitStack() as stack:
        new, copy = (stack.enter_context(connect(tmp_path / n)) for n in ("new.mq", "copy.mq"))
        importing.apply(new, importing.compare(new, tmp_path / "all.json"))
        for each in (new, copy):
            (report,) = Bridges(each, runner.home).reports()
            assert report.value == runner.bridges.entries()[0].value
            assert report.status.state is BridgeState.UNAPPROVED

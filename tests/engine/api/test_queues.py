"""Creating, changing, finding and deleting queues."""

from datetime import UTC, datetime
from uuid import UUID

import pytest
from msgspec.structs import asdict

from engine import (
    AccessDenied,
    InvalidSetting,
    NodeClosed,
    QueueNotFound,
    QueuePaused,
    QueueSettings,
    connect,
)
from tests.engine.support import contents, texts

pytestmark = pytest.mark.contract


def test_queues_and_messages_survive_a_restart(node, node_path, clock):
    queue = node.create_queue("orders", label="Billing", journal=True, type_guid=UUID(int=5))
    first = queue.send("kept")
    queue.send("fast", express=True)
    before = node.describe(), list(queue.browse())
    node.close()
    with connect(node_path, clock=clock, name="ignored") as again:
        assert (again.name, again.guid) == ("shop", node.guid)
        assert (again.describe(), contents(again, "orders")) == before
        assert again.open("orders").send("new") not in {first, before[1][1].id}


def test_a_change_of_settings_is_timed_and_reaches_other_connections(orders, other, clock):
    theirs, created = other.open("orders"), clock.now
    theirs.send("x")
    clock.advance(5)
    info = orders.configure(label="new", base_priority=-3, send_paused=True)
    assert (info.label, info.settings.base_priority) == ("new", -3)
    assert (info.created_at, info.modified_at) == (created, clock.now)
    with pytest.raises(QueuePaused):
        theirs.send("y")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"label": "x" * 125}, "124"),
        ({"label": "\ud800"}, "Unicode"),
        ({"max_messages": 0}, "Max messages"),
        ({"max_bytes": "1"}, "Max bytes"),
        ({"max_deliveries": 1.5}, "Max deliveries"),
        ({"base_priority": 2**15}, "Base priority"),
        ({"journal": 1}, "True or False"),
        ({"type_guid": "x"}, "GUID"),
        ({"selector": "a = 1"}, "does not apply"),
        ({"colour": "red"}, "colour"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_setting_is_refused_and_changes_nothing(node, orders, settings, cause):
    before = node.describe()
    with pytest.raises(InvalidSetting, match=cause):
        node.create_queue("new", **settings)
    with pytest.raises(InvalidSetting, match=cause):
        orders.configure(trace=True, **settings)
    assert node.describe() == before


@pytest.mark.parametrize("settings", [{"transactional": True}, {"target": "orders"}])
def test_some_settings_are_fixed_at_creation(orders, settings):
    with pytest.raises(InvalidSetting, match="fixed"):
        orders.configure(**settings)


def test_spelling_out_a_default_is_allowed_where_the_setting_does_not_apply(node):
    defaults = asdict(QueueSettings()) | {"journal_max_bytes": int("1073741824")}
    assert node.create_topic("prices", **defaults).info().settings == QueueSettings()


def test_a_handle_of_a_deleted_queue_never_reaches_its_successor(node, orders):
    orders.send("old")
    node.delete_queue("orders")
    assert not node.exists("orders;deadletter")
    successor = node.create_queue("orders")
    for use in (orders.send, orders.receive, orders.peek, orders.depth, orders.purge, orders.info):
        with pytest.raises(QueueNotFound):
            use()
    assert successor.depth() == 0


@pytest.mark.parametrize("address", ["orders;journal", "orders;deadletter", "system$;deadletter"])
def test_a_part_takes_no_sends_and_cannot_be_deleted(node, orders, address):
    for use in (node.open(address).send, node.open(address).delete):
        with pytest.raises(AccessDenied):
            use()


def test_a_closed_node_says_so(node, orders):
    node.close()
    for use in (orders.send, orders.receive, orders.peek, node.describe, node.ping, node.watch):
        with pytest.raises(NodeClosed):
            use()


def test_pausing_stops_only_the_named_direction(orders):
    orders.configure(receive_paused=True)
    orders.send("x")
    for where in ({}, {"selector": "absent = 1"}):
        with pytest.raises(QueuePaused):
            orders.receive(**where)
    assert orders.peek().text == "x"
    orders.configure(receive_paused=False, send_paused=True)
    with pytest.raises(QueuePaused):
        orders.send("y")
    assert texts(orders.receive_many(9)) == ["x"]


def test_an_alias_follows_its_target_setting(node, orders):
    alias, spare = node.create_queue("alias", target=r".\ORDERS"), node.create_queue("spare")
    alias.send("first")
    assert (alias.info().settings.target, alias.depth(), orders.depth()) == ("orders", 1, 1)
    alias.configure(target="spare")
    spare.send("second")
    assert alias.receive().text == "second"
    spare.delete()
    with pytest.raises(QueueNotFound, match="alias"):
        alias.send("third")
    alias.delete()
    assert texts(orders.browse()) == ["first"]


def test_an_alias_has_pauses_of_its_own_and_no_messages(node, orders):
    alias = node.create_queue("alias", target="orders", send_paused=True, receive_paused=True)
    orders.send("x")
    for use, error in (
        *((alias.send, QueuePaused), (alias.receive, QueuePaused), (alias.purge, AccessDenied)),
        (lambda: alias.configure(journal=True), InvalidSetting),
        (lambda: node.create_queue("chain", target="alias"), InvalidSetting),
        (lambda: node.create_queue("loose", target="missing"), QueueNotFound),
    ):
        with pytest.raises(error):
            use()
    assert orders.receive().text == "x"


def test_lookup_takes_relations_on_every_criterion(node, clock):
    start = clock.now
    for number, name in enumerate("abc"):
        node.create_queue(name, label=f"Desk {number}", type_guid=UUID(int=number % 2))
        clock.advance(10)
    node.open("a").configure(journal=True)

    def found(**criteria):
        return "".join(info.name for info in node.find_queues(**criteria))

    assert found() == found(label=("contains", "ESK")) == "abc"
    assert found(label="desk 1") == found(guid=str(node.open("b").info().guid)) == "b"
    assert found(type_guid=("<>", UUID(int=1))) == "ac"
    assert found(created_at=[(">", start), ("<=", start + 10)]) == "b"
    assert found(modified_at=(">=", datetime.fromtimestamp(start + 15, UTC))) == "ac"
    assert found(label=("<", "desk 2"), name=(">", "a")) == "b"


@pytest.mark.parametrize(
    "criteria",
    [{"size": 1}, {"guid": "x"}, {"label": ("~", "x")}, {"label": 1}, {"label": ("=",)}],
    ids=str,
)
def test_a_bad_lookup_is_refused(node, criteria):
    with pytest.raises(InvalidSetting):
        node.find_queues(**criteria)

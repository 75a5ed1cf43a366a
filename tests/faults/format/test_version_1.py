"""A committed file that uses every feature. Whatever changes, it must go on opening whole."""

import re
import shutil

import pytest
from msgspec.structs import asdict

from engine import HeldState, MessageClass, QueueKind, Step, Verb, connect
from engine.model.rights import Right
from engine.operations.undo import redo, undo
from engine.service.channels.links import Links
from engine.service.users import Users
from engine.signing import TRUSTED, Status, verify
from tests.engine.support import contents, counts, sql, texts
from tests.faults.format import make
from tests.faults.format.make import SAMPLE
from tests.faults.world import audit


@pytest.fixture
def copy(node_path):
    return shutil.copyfile(SAMPLE, node_path)


@pytest.fixture(params=["as a backup", "as a node"])
def node(request, copy, clock):
    clock.now = make.NOW
    if request.param == "as a node":
        sql(copy, "PRAGMA journal_mode = WAL")
    with connect(copy, create=False, clock=clock) as node:
        yield node
    audit(copy)


def layout(path):
    """Its format, and its tables and indexes, apart from how their SQL is spaced."""
    made = sql(path, "SELECT name, sql FROM sqlite_master ORDER BY name")
    return sql(path, "PRAGMA user_version"), [
        (name, "".join((text or "").split())) for name, text in made
    ]


def test_it_fills_every_table_and_is_upgraded_to_the_schema_of_a_new_node(copy, tmp_path):
    connect(fresh := tmp_path / "fresh.mq").close()
    tables = sql(copy, "SELECT name FROM sqlite_master WHERE type = 'table'")
    assert [name for (name,) in tables if not sql(copy, f"SELECT * FROM {name}")] == []
    with connect(copy, clock=lambda: make.NOW) as node:
        node.create_queue("new")
        assert node.check() == []
    assert layout(copy) == layout(fresh)
    audit(copy)


@pytest.mark.parametrize("node", ["as a backup"], indirect=True)
def test_as_a_backup_it_is_read_without_being_changed(node, copy):
    for info in node.describe():
        if info.depth:
            assert len(list(node.open(info.address, access="peek").browse())) == info.depth
    assert (node.check(), node.ping() > 0) == ([], True)
    node.close()
    assert [each.read_bytes() for each in copy.parent.iterdir()] == [SAMPLE.read_bytes()]


def test_it_holds_no_path_and_no_private_key():
    assert not re.search(rb'PRIVATE KEY|"location":"[^"]*[/\\]', SAMPLE.read_bytes())


def test_its_queues_are_there_with_their_settings(node):
    assert {info.kind for info in node.describe()} == set(QueueKind) - {QueueKind.BROKER}
    assert (node.name, node.settings().trash_days) == ("shop", 30)
    for address, settings in {
        "orders": make.SETTINGS,
        "inbox": {"target": "orders"},
        "closed": {"send_paused": True, "receive_paused": True, "require_encryption": True},
        "ledger": {"transactional": True, "trace": True},
        "signed": {"require_signature": True},
        "topic$\\prices\\large": {"selector": "count > 2"},
    }.items():
        (info,) = node.describe([address])
        assert asdict(info.settings).items() >= settings.items()


def test_its_messages_are_where_they_were(node):
    for address, expected in {
        "archive": ["moved", "new", "undone", "moved out", "imported"],
        "work": ["replayed", "undone"],
        "orders;journal": ["received"],
        "orders;deadletter": ["rejected"],
        "topic$\\prices\\all": ["small", "large"],
        "topic$\\prices\\large": ["large"],
        "branch\\orders": ["waiting"],
    }.items():
        assert texts(contents(node, address)) == expected
    assert node.open("orders;deadletter").peek().reason == "No such customer."
    assert node.open("private$\\replies").peek().message_class is MessageClass.ACK_REACH_QUEUE
    assert node.open("system$;journal").peek().body == make.FULL.body


def test_every_header_property_and_kind_of_body_is_kept(node):
    full, *others = contents(node, "orders")
    given = {name: value for name, value in asdict(make.FULL).items() if value}
    assert {name: getattr(full, name) for name in given} == given
    assert repr(full.properties) == repr(make.PROPERTIES)
    assert (full.dead_letter, full.sender, full.sent_at) == (False, make.USER, make.NOW)
    assert [each.step for each in node.history(full.id)] == [Step.SENT, Step.ARRIVED]
    assert [each.value for each in others] == [{"a": 1}, [1, "b"], None]
    verdict = verify(node.open("signed").peek(), node.definitions(TRUSTED), make.NOW)
    assert (verdict.status, verdict.subject) == (Status.VERIFIED, "CN=Sample")


def test_its_timers_go_on(node, clock):
    orders = node.open("orders")
    assert counts(orders) == (4, 0, 0, 1)
    clock.advance(7201)
    assert [each.body for each in orders.browse()][2:] == [b"delayed", b""]
    assert counts(orders) == (4, 0, 0, 0)


def test_what_a_program_held_is_released_but_a_batch_stays_in_doubt(node):
    node.tidy()
    assert (texts(contents(node, "ledger")), node.open("ledger").held()) == (["locked"], [])
    assert not any(info.temporary for info in node.describe())
    assert node.claimant("a duty") is None
    assert [each.state for each in node.open("branch\\orders").held()] == [HeldState.LOCKED]
    batch = node.channels.take(make.LINK.id, "branch", ["branch"])
    assert (batch.number, [each.body for each in batch.messages]) == (1, [b"in doubt"])


def test_its_trash_can_be_undone(node):
    actions = node.actions.reversible()
    verbs = {"delete", "purge", "move", "replay", "edit", "delete queue", "move in"}
    assert {each.verb for each in actions} == verbs
    for action in actions:
        if not action.peer and action.verb is not Verb.MOVE_IN:
            assert (undo if action.can_reverse(True) else redo)(node, action.id).done == 1
    assert texts(contents(node, "work")) == ["purged", "deleted", "moved", "edited"]
    assert texts(contents(node, "work;deadletter")) == ["replayed"]
    assert texts(contents(node, "doomed")) == ["went with its queue"]


def test_its_definitions_are_read_but_not_approved(node, private_home):
    for kind, name, value in make.DEFINITIONS:
        assert kind.parse(name, node.definitions(kind.name)[name]).value == value
    (link,) = Links(node, private_home).entries()
    assert (link.value, link.approved) == (make.LINK, False)
    users = Users(node, private_home).all()
    assert {name: (each.admin, each.grants, each.approved) for name, each in users.items()} == {
        "admin": (True, {}, False),
        "app": (False, {"orders": (Right.SEND, Right.PEEK)}, False),
    }

import shutil

import pytest

from engine import InvalidSetting, connect
from engine.service.definitions.supervisor import Register, ServiceState
from engine.service.triggers.model import TRIGGERS, Forward, Notify, Trigger
from tests.engine.support import eventually

MOVE = Trigger("orders", Forward("archive"))


@pytest.fixture
def register(node, private_home):
    return Register(node, TRIGGERS, private_home)


def states(register):
    return {entry.name: entry.state for entry in register.entries()}


def test_nothing_runs_until_it_is_approved(node, orders, runner, register):
    archive = node.create_queue("archive")
    orders.send("a")
    stored = TRIGGERS.save(node, "t", MOVE)
    assert eventually(lambda: runner.states() == {"t": ServiceState.UNAPPROVED})
    assert (node.claimant("triggers"), orders.depth()) == (None, 1)
    register.approve(stored)
    assert archive.receive(20).text == "a"


def test_a_change_by_someone_else_stops_a_trigger(node, runner):
    runner.add(Notify())
    TRIGGERS.save(node, "t", MOVE, "t")
    assert eventually(lambda: runner.states() == {"t": ServiceState.UNAPPROVED})
    assert node.claimant("triggers") is None


def test_an_approval_covers_only_what_was_seen(node, register):
    seen = TRIGGERS.save(node, "t", Trigger("orders", Notify()))
    TRIGGERS.save(node, "t", MOVE, "t")
    register.approve(seen)
    assert states(register) == {"t": ServiceState.UNAPPROVED}


def test_an_approval_is_for_one_file_and_one_user(node_path, private_home, tmp_path):
    with connect(node_path) as node:
        Register(node, TRIGGERS, private_home).save("t", MOVE)
    shutil.copy(node_path, tmp_path / "copy.mq")
    for path, home, state in (
        (node_path, private_home, ServiceState.ON),
        (node_path, tmp_path / "another home", ServiceState.UNAPPROVED),
        (tmp_path / "copy.mq", private_home, ServiceState.UNAPPROVED),
    ):
        with connect(path) as node:
            assert states(Register(node, TRIGGERS, home)) == {"t": state}


def test_the_switch_keeps_an_approval_but_gives_none(node, register):
    register.save("mine", MOVE)
    TRIGGERS.save(node, "theirs", MOVE)
    for on, expected in (
        (False, [ServiceState.OFF] * 2),
        (True, [ServiceState.ON, ServiceState.UNAPPROVED]),
    ):
        for entry in register.entries():
            register.switch(entry, on)
        assert list(states(register).values()) == expected


def test_someone_else_cannot_bring_back_what_was_turned_off_or_removed(node, register):
    for name in ("off", "removed"):
        register.save(name, MOVE)
    register.switch(register.entries()[0], False)
    register.remove("removed")
    for name in ("off", "removed"):
        TRIGGERS.save(node, name, MOVE, name)
    assert set(states(register).values()) == {ServiceState.UNAPPROVED}


def test_a_rename_overwrites_nothing(register):
    for name in "ab":
        register.save(name, MOVE)
    with pytest.raises(InvalidSetting, match="Another trigger is called “b”"):
        register.save("b", MOVE, "a")
    assert states(register) == {"a": ServiceState.ON, "b": ServiceState.ON}
    register.save("c", MOVE, "a")
    assert states(register) == {"b": ServiceState.ON, "c": ServiceState.ON}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "truncated"),
        ("[" * 100_000, "Expected `object`"),
        ('{"queue": "a", "action": {"do": "shell"}}', "shell"),
        ('{"queue": "a", "action": {"do": "notify"}, "extra": 1}', "extra"),
        ('{"queue": "a", "action": {"do": "notify"}, "selector": "= ="}', "selector"),
        ('{"queue": "a+", "action": {"do": "notify"}}', "cannot contain"),
        ('{"queue": "a", "action": {"do": "run", "command": []}}', "Name the program"),
    ],
    ids=range(7),
)
def test_a_malformed_definition_is_shown_and_stops_no_other(node, orders, runner, text, words):
    node.define("trigger", "bad", text)
    runner.add(Notify())
    assert runner.states()["bad"] is ServiceState.MALFORMED
    assert words in runner.service_list.entries[0].problem
    orders.send()
    runner.notices("1 message arrived in “orders”.")


def test_a_read_only_connection_hands_its_triggers_over(start, runner):
    runner.add(Notify())
    other = start()
    runner.node.read_only = True
    runner.supervisor.refresh()
    assert eventually(lambda: other.service_list.here and not runner.service_list.here)

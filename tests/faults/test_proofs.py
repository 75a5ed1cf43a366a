"""Short runs of the proofs that scripts/prove runs at length."""

import shutil
import sys

import pytest

from tests.faults import kills, power, soak, upgrades, writes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the faults are made for Linux")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def test_kills_inside_operations_lose_alter_and_double_nothing(tmp_path):
    tally = kills.run(tmp_path, kills=11, seed=1, most=200)
    assert sum(tally[name].total() for name in kills.PLANS) == 11


@needs("cc")
@pytest.mark.parametrize("way", ["once", "from then on"])
def test_a_failed_write_leaves_each_operation_whole_or_absent(tmp_path, way):
    outcomes = dict(writes.run(tmp_path, way, seed=1, stride=32))
    assert outcomes.keys() == writes.OPERATIONS.keys()
    assert all(outcomes[name] for name in ("send", "commit", "move between nodes", "import"))


@needs("cc")
def test_a_receive_that_fails_at_any_write_keeps_its_messages_even_after_a_crash(tmp_path):
    ((_, outcomes),) = writes.run(tmp_path, "once", seed=1, names=["receive"])
    assert list(outcomes) == ["refused"]


@needs("cc")
@pytest.mark.parametrize("way", upgrades.WAYS)
def test_an_upgrade_that_is_cut_short_leaves_a_whole_file_of_either_format(tmp_path, way):
    assert upgrades.run(tmp_path, way, stride=17).keys() == {"format 1", "format 2"}


@needs("cc")
def test_a_node_whose_first_commit_failed_can_be_opened_again(tmp_path):
    ((_, outcomes),) = writes.run(tmp_path, "once", seed=1, stride=3, names=["create node"])
    assert outcomes["refused"]


def test_a_full_disk_leaves_each_operation_whole_or_absent(small_disk):
    names = ["send", "move", "import", "back up"]
    outcomes = dict(writes.run(small_disk, "full", seed=1, stride=8, names=names))
    assert all(outcomes[name]["refused"] for name in names)


@needs("strace")
def test_what_is_confirmed_is_synced_unless_it_is_express(tmp_path):
    found = power.run(tmp_path, rounds=3)
    assert {way: (each["confirmed"], each["lost"]) for way, each in found.items()} == {
        **dict.fromkeys(("single", "batch", "commit", "receive", "stomp commit"), (3, 0)),
        "stomp": (6, 0),
        "threads": (3 * power.THREADS, 0),
        "express": (3, 3),
    }
    assert found["threads"]["syncs"] < found["threads"]["confirmed"]


def test_random_clicks_and_keys_under_traffic_and_outages_break_nothing(tmp_path):
    outcome = soak.run(tmp_path, seconds=0, seed=1, uptime=1, steps=150)
    assert (outcome.status, outcome.complaints) == (0, [])
    assert outcome.reports[-1]["steps"] >= 150

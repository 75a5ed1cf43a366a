"""A file that cannot serve as a node is refused with its cause, and left as it is."""

import random
import stat
from types import SimpleNamespace

import psutil
import pytest

from engine import (
    Message,
    NodeDamaged,
    NodeError,
    NodeNotFound,
    NodeTooNew,
    NotANode,
    connect,
)
from tests.engine.support import sql


def assert_refused_untouched(path, error, match=None):
    def folder():
        return {each.name: each.read_bytes() for each in path.parent.iterdir()}

    before = folder()
    with pytest.raises(error, match=match):
        connect(path)
    assert folder() == before


@pytest.fixture
def saved(node, orders, node_path):
    orders.send_many(Message(bytes(300), properties={"n": n}) for n in range(100))
    node.close()
    return node_path


def test_a_new_file_is_private_and_names_its_node(tmp_path):
    with connect(tmp_path / "a+b ?#%.mq") as first, connect(tmp_path / "c", name="Desk") as second:
        assert (first.name, second.name) == ("a_b ?#%", "Desk")
        assert {stat.S_IMODE(each.stat().st_mode) for each in tmp_path.iterdir()} == {0o600}


def test_a_place_that_holds_no_node_is_refused(tmp_path):
    for location, error in (
        (tmp_path / "missing" / "shop.mq", NodeNotFound),
        (tmp_path / ("x" * 300), NodeError),
        (tmp_path, NotANode),
        ("", NodeNotFound),
        ("a\0b", NodeNotFound),
        ("gopher://", NodeError),
    ):
        with pytest.raises(error):
            connect(location)
    with pytest.raises(NodeNotFound):
        connect(tmp_path / "shop.mq", create=False)
    assert list(tmp_path.iterdir()) == []


def test_a_network_drive_is_refused(node_path, monkeypatch):
    mount = SimpleNamespace(mountpoint=str(node_path.parent), fstype="nfs4", opts="rw")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [mount])
    assert_refused_untouched(node_path, NodeError, "network drive")


@pytest.mark.parametrize("text", ["\n", "short", "a longer note\n" * 500], ids=len)
def test_a_text_file_is_not_a_node(node_path, text):
    node_path.write_text(text)
    assert_refused_untouched(node_path, NotANode)


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_another_program_s_database_is_not_a_node(node_path, mode):
    sql(node_path, f"PRAGMA journal_mode = {mode}")
    sql(node_path, "CREATE TABLE notes (text)")
    assert_refused_untouched(node_path, NotANode)


def test_another_program_s_log_is_left_alone(node_path, spawn):
    script = """
        import sqlite3
        notes = sqlite3.connect(path)
        notes.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        os._exit(0)
    """
    assert spawn(script).wait() == 0
    assert_refused_untouched(node_path, NotANode)


def test_a_newer_file_is_refused(saved):
    sql(saved, "PRAGMA user_version = 99")
    assert_refused_untouched(saved, NodeTooNew, "format 99")


@pytest.mark.parametrize("length", [100, 1024, 5000, -4096, -1024, -1])
def test_a_truncated_file_is_damaged(saved, length):
    saved.write_bytes(saved.read_bytes()[:length])
    assert_refused_untouched(saved, NodeDamaged)


def test_a_file_with_all_but_its_first_page_overwritten_is_damaged(saved):
    whole = saved.read_bytes()
    saved.write_bytes(whole[:1024].ljust(len(whole), b"\xa5"))
    assert_refused_untouched(saved, NodeDamaged)


def use_every_table(path):
    with connect(path) as node:
        node.describe()
        orders = node.open("orders")
        list(orders.browse("n >= 0"))
        with node.transaction() as transaction:
            orders.send_many(orders.receive_many(100), transaction=transaction)


def test_an_overwritten_page_anywhere_gives_no_other_error_than_damage(saved):
    whole, chance, noticed = saved.read_bytes(), random.Random(1), 0
    for start in range(4096, len(whole), 4096):
        copy = saved.with_name(f"{start}.mq")
        copy.write_bytes(whole[:start] + chance.randbytes(4096) + whole[start + 4096 :])
        try:
            use_every_table(copy)
        except NodeDamaged:
            noticed += 1
    assert noticed > 20


@pytest.mark.parametrize(
    "harm",
    [
        "DELETE FROM node",
        "UPDATE node SET guid = 'x'",
        "UPDATE queues SET kind = 'x'",
        "UPDATE queues SET guid = 'x'",
        "UPDATE queues SET settings = 'x'",
        "DROP TABLE tickets",
    ],
)
def test_senseless_contents_count_as_damage(saved, harm):
    sql(saved, harm)
    with pytest.raises(NodeDamaged):
        use_every_table(saved)

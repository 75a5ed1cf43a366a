import stat
import subprocess
import sys
from contextlib import contextmanager

import pytest

from engine import AccessDenied, NodeBusy, NodeDamaged, NotANode, Progress, connect
from engine.urls import restore

HOLDER = "import sys, engine; node = engine.connect(sys.argv[1]); print(flush=True); input()"


class Meddling(Progress):
    """Acts at each step of the work."""

    def __init__(self, act):
        super().__init__()
        self._act = act

    @property
    def cancelled(self):
        self._act(self)
        return super().cancelled


@contextmanager
def open_elsewhere(path):
    command = [sys.executable, "-c", HOLDER, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield
        process.communicate(b"\n")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups"


@pytest.fixture
def backup(node, orders, folder):
    orders.send_many([f"{n:1000}" for n in range(300)])
    node.back_up(folder / "shop.mqbackup")
    return folder / "shop.mqbackup"


def test_a_backup_is_one_moment_of_a_node_that_others_go_on_writing(node, orders, folder):
    ids = orders.send_many([bytes(2**20)] * 12)
    held = node.transaction()
    orders.receive(transaction=held)
    orders.send("never committed", transaction=held)
    progress = Meddling(lambda _: orders.send("later"))
    node.back_up(folder / "b", progress)
    assert orders.depth() > 13
    assert (progress.done, progress.fraction, [*folder.iterdir()]) == (12, 1, [folder / "b"])
    assert restore(folder / "b", folder / "new.mq") is None
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    with connect(folder / "new.mq", create=False) as restored:
        assert [message.id for message in restored.open("orders").browse()] == ids
        assert restored.name == "shop"
        assert restored.guid != node.guid


def test_a_backup_copied_into_the_same_inode_repeats_no_id(node, orders, node_path, backup):
    later = orders.send("after the backup")
    node.close()
    node_path.write_bytes(backup.read_bytes())
    with connect(node_path) as again:
        assert again.open("orders").send("x").split("\\")[0] != later.split("\\")[0]


def test_cancelling_leaves_nothing(node, backup, folder):
    before = backup.read_bytes()
    node.back_up(backup, Meddling(Progress.cancel), replace=True)
    for steps in range(4):
        left = iter(range(steps))
        progress = Meddling(lambda it, left=left: next(left, None) is None and it.cancel())
        restore(backup, folder / "new.mq", progress)
        assert (progress.done, [*folder.iterdir()]) == (0, [backup])
    assert backup.read_bytes() == before


def test_a_backup_replaces_a_backup_with_consent_but_never_a_node(node, node_path, backup, folder):
    with pytest.raises(AccessDenied, match="exists already"):
        node.back_up(backup)
    node.back_up(backup, replace=True)
    with open_elsewhere(folder / "other.mq"):
        for path in (node_path, folder / "other.mq", folder / "other.mq-wal"):
            with pytest.raises(AccessDenied, match="node"):
                node.back_up(path, replace=True)


def test_a_node_is_replaced_only_with_consent_and_unused(node, orders, node_path, backup):
    orders.send("after the backup")
    with pytest.raises(NodeBusy, match="in use"):
        restore(backup, node_path, replace=True)
    node.close()
    with open_elsewhere(node_path), pytest.raises(NodeBusy, match="in use"):
        restore(backup, node_path, replace=True)
    with pytest.raises(AccessDenied, match="exists already"):
        restore(backup, node_path)
    first, second = (restore(backup, node_path, replace=True) for _ in range(2))
    for path, depth in ((first, 301), (second, 300), (node_path, 300)):
        with connect(path, create=False) as found:
            assert found.open("orders").depth() == depth


def test_the_log_of_a_killed_node_stays_with_it(node, node_path, backup):
    node.close()
    code = "import os, sys, engine; engine.connect(sys.argv[1]).open('orders').send(); os._exit(0)"
    subprocess.run([sys.executable, "-c", code, node_path], check=True)
    kept = restore(backup, node_path, replace=True)
    with connect(kept) as old, connect(node_path) as new:
        assert (old.open("orders").depth(), new.open("orders").depth()) == (301, 300)


def test_a_ruined_node_can_be_replaced(node, node_path, backup):
    node.close()
    node_path.write_bytes(b"ruined" * 1000)
    assert restore(backup, node_path, replace=True).read_bytes() == b"ruined" * 1000
    with connect(node_path) as restored:
        assert restored.open("orders").depth() == 300


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda data: data[:-100], NodeDamaged),
        (lambda data: data[: 100 * 1024], NodeDamaged),
        (lambda data: data[: -50 * 1024] + bytes(10 * 1024) + data[-40 * 1024 :], NodeDamaged),
        (lambda data: b"", NotANode),
        (lambda data: b"some text" * 100, NotANode),
    ],
)
def test_a_bad_backup_changes_nothing(node, node_path, backup, spoil, error):
    node.close()
    backup.write_bytes(spoil(backup.read_bytes()))
    before = node_path.read_bytes(), sorted(node_path.parent.iterdir())
    with pytest.raises(error, match=r"shop\.mqbackup is"):
        restore(backup, node_path, replace=True)
    assert (node_path.read_bytes(), sorted(node_path.parent.iterdir())) == before

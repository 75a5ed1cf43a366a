"""A backup, a read-only file and a file on a full disk are read without being changed."""

import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

from engine import DiskFull, LogMissing, NodeBusy, NodeNotFound, NodeReadOnly, connect
from engine.local.runtime.viewing import Outdated
from engine.operations import undo
from engine.operations.files.exporting import export_messages
from engine.urls import restore
from tests.engine.support import contents, sql, texts
from tests.faults.format import make
from tests.faults.world import audit

ARCHIVE = ["moved", "new", "undone", "moved out", "imported"]
KILLED = """
    node = connect(path)
    node.create_queue("archive").send_many(arguments)
    node.open("archive").receive(transaction=node.transaction())
    os._exit(0)
"""


def folder_of(path):
    return {each.name: each.read_bytes() for each in path.parent.glob(f"{path.name}*")}


def fill_disk(folder):
    with suppress(OSError), (folder / "ballast").open("wb", buffering=0) as file:
        while file.write(bytes(4096)):
            pass


@pytest.fixture
def format_1(node_path):
    shutil.copyfile(make.SAMPLE, node_path)
    sql(node_path, "PRAGMA journal_mode = WAL")
    return node_path


@pytest.fixture(params=["closed", "killed", "format 1"])
def stored(request, node_path, spawn):
    if request.param == "format 1":
        return request.getfixturevalue("format_1")
    assert spawn(KILLED, *ARCHIVE).wait() == 0
    if request.param == "closed":
        connect(node_path).close()
    return node_path


def assert_read_unchanged(path, elsewhere, refusal):
    before = folder_of(path)
    with connect(path, clock=lambda: make.NOW) as node:
        archive = node.open("archive", access="peek")
        assert texts(archive.browse()) == ARCHIVE
        assert [len(page) for page in archive.keys(words=["undone"]) if page] == [1]
        assert export_messages(archive, elsewhere / "export.jsonl").done == 5
        node.back_up(elsewhere / "backup")
        with pytest.raises(refusal):
            node.open("archive").send("x")
    assert folder_of(path) == before
    restore(elsewhere / "backup", elsewhere / "new.mq")
    with connect(elsewhere / "new.mq") as node:
        assert texts(contents(node, "archive")) == ARCHIVE


def test_a_read_only_file_is_read_exported_and_backed_up(stored, tmp_path_factory):
    stored.chmod(0o400)
    assert_read_unchanged(stored, tmp_path_factory.mktemp("out"), NodeReadOnly)


def test_a_viewer_s_threads_all_see_a_change_to_the_file(node, orders, tmp_path, threads):
    orders.send("old")
    node.back_up(backup := tmp_path / "backup")
    with connect(backup) as viewer:
        queue = viewer.open("orders", access="peek")
        assert texts(queue.browse()) == ["old"]
        with suppress(Outdated), viewer.store.database.reader():  # a long read
            with connect(backup) as writer:
                writer.open("orders").send("new")
            assert threads.submit(queue.depth).result() == 2
        assert texts(queue.browse()) == ["old", "new"]


@pytest.fixture
def writer(node_path, spawn):
    """Another process has the node open. At each line, it sends and tries to empty the log."""
    child = spawn("""
        node = connect(path)
        node.store.housekeeper.stop()
        orders = node.create_queue("orders")
        orders.send("old")
        say()
        for _ in sys.stdin:
            orders.send("new")
            say(node.store.database.checkpoint(truncate=True))
    """)
    child.stdout.readline()
    return child


def test_a_viewer_s_long_read_is_safe_from_checkpoints(writer, node_path, threads):
    node_path.chmod(0o400)
    with connect(node_path) as viewer, viewer.store.database.reader() as session:
        node_path.chmod(0o600)
        session.cursor.execute("BEGIN")
        session.start(0.0)
        assert threads.submit(viewer.exists, "orders").result()
        print(file=writer.stdin, flush=True)
        assert writer.stdout.readline() == "False\n"


def test_a_viewer_does_not_show_a_node_that_took_its_file_s_place(node, node_path, spawn):
    node.close()
    node_path.chmod(0o400)
    with connect(node_path) as viewer:
        node_path.rename(node_path.with_name("moved.mq"))
        spawn("node = connect(path); node.create_queue('theirs'); say(); input()").stdout.readline()
        with pytest.raises(NodeNotFound, match="gone"):
            viewer.exists("theirs")


def test_a_file_on_a_full_disk_is_read_exported_and_backed_up(small_disk, stored, tmp_path_factory):
    fill_disk(small_disk)
    assert_read_unchanged(stored, tmp_path_factory.mktemp("out"), DiskFull)
    with connect(stored) as node:
        (small_disk / "ballast").unlink()
        assert texts(node.open("archive").receive_many(9)) == ARCHIVE


def test_a_read_only_copy_without_its_log_is_refused(node_path, spawn):
    assert spawn(KILLED, *ARCHIVE).wait() == 0
    (copy := shutil.copy(node_path, node_path.with_name("copy.mq"))).chmod(0o400)
    with pytest.raises(LogMissing):
        connect(copy)


def test_a_backup_is_changed_only_by_a_change(node, orders, tmp_path):
    orders.send_many(["held", "ready"])
    orders.receive(transaction=node.transaction())
    node.back_up(backup := tmp_path / "backup")
    before = folder_of(backup)
    with connect(backup) as viewer, connect(backup) as writer:
        assert texts(contents(viewer, "orders")) == ["held", "ready"]
        assert viewer.guid == writer.guid != node.guid
        assert folder_of(backup) == before
        assert writer.open("orders").receive().text == "held"
        assert writer.open("orders").send("new").startswith(str(viewer.guid))
        assert texts(contents(viewer, "orders")) == ["ready", "new"]


@pytest.mark.parametrize("size", [10, 3000, 200_000])
@pytest.mark.parametrize("ballast", [0, 6 * 2**20])
def test_a_node_that_filled_its_disk_can_be_purged_and_emptied(small_disk, size, ballast):
    (small_disk / "ballast").write_bytes(bytes(ballast))
    path, sent = small_disk / "shop.mq", 0
    with connect(path) as node, suppress(DiskFull):
        orders = node.create_queue("orders")
        while True:
            sent += len(orders.send_many([bytes(size)] * (1 + 2000 // size)))
    with connect(path) as node:
        orders = node.open("orders")
        assert (orders.receive().size, orders.purge()) == (size, sent - 1)
        undo.empty_trash(node)
        assert path.stat().st_size < 2**18 + size
        orders.send(bytes(min(size, 3000)))
    audit(path)


def test_a_format_1_file_is_upgraded_only_when_nothing_else_has_it_open(format_1):
    with closing(sqlite3.connect(format_1)) as earlier:
        earlier.execute("SELECT * FROM node").fetchall()
        node = connect(format_1)
        assert texts(contents(node, "archive")) == ARCHIVE
        with pytest.raises(NodeBusy, match="upgraded"):
            node.open("archive").send("x")
        assert earlier.execute("PRAGMA user_version").fetchall() == [(1,)]
    with node:
        node.open("archive").send("x")
    assert sql(format_1, "PRAGMA user_version") == [(2,)]


def test_programs_that_open_a_format_1_file_at_once_upgrade_it_once(format_1, spawn):
    children = [spawn('connect(path).open("archive").send("x")') for _ in range(3)]
    assert [child.wait() for child in children] == [0] * 3
    with connect(format_1) as node:
        assert (texts(contents(node, "archive")), node.check()) == ([*ARCHIVE, *"xxx"], [])


def test_a_killed_format_1_node_is_upgraded_with_its_log(format_1, spawn):
    script = """
        import sqlite3
        earlier = sqlite3.connect(path, isolation_level=None)
        earlier.execute("UPDATE node SET name = 'renamed'")
        os._exit(0)
    """
    assert spawn(script).wait() == 0
    with connect(format_1) as node:
        assert (node.name, node.check()) == ("renamed", [])


def test_an_upgrade_is_not_begun_without_room_for_what_the_log_holds(small_disk, format_1, spawn):
    script = """
        import sqlite3
        earlier = sqlite3.connect(path, isolation_level=None)
        earlier.execute("PRAGMA wal_autocheckpoint = 0")
        earlier.execute("UPDATE messages SET body = zeroblob(4000000) WHERE arrival = "
                        "(SELECT max(arrival) FROM messages)")
        os._exit(0)
    """
    assert spawn(script).wait() == 0
    before = folder_of(format_1)
    with connect(format_1) as node, pytest.raises(DiskFull, match=r"takes 6\.\d MiB"):
        node.create_queue("more")
    assert folder_of(format_1) == before


def test_a_killed_format_1_node_that_was_renamed_is_refused_without_its_log(format_1, spawn):
    script = """
        import sqlite3
        earlier = sqlite3.connect(path, isolation_level=None)
        earlier.execute("UPDATE node SET name = 'latest'")
        os._exit(0)
    """
    assert spawn(script).wait() == 0
    moved = format_1.rename(format_1.with_name("moved.mq"))
    with pytest.raises(NodeNotFound, match=r"without its log, .*shop\.mq-wal"):
        connect(moved)
    format_1.with_name("shop.mq-wal").rename(moved.with_name("moved.mq-wal"))
    with connect(moved) as node:
        assert node.name == "latest"


def test_a_format_1_copy_put_over_its_killed_upgrade_is_whole(format_1, spawn):
    before = format_1.read_bytes()
    assert spawn('connect(path).open("archive").purge(); os._exit(0)').wait() == 0
    format_1.write_bytes(before)
    with connect(format_1) as node:
        assert (texts(contents(node, "archive")), node.check()) == (ARCHIVE, [])

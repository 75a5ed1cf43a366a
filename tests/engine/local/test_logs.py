"""A node file and its log belong together, whatever is done to either."""

import os
import shutil
import sys

import pytest

from engine import LogMissing, NodeBusy, NodeNotFound, connect
from engine.local.storage.pairing import Mark
from engine.urls import forget_log
from tests.engine.support import contents, eventually, is_intact, sql, texts

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="open files cannot be taken away")

HOLDER = """
    node = connect(path)
    node.store.housekeeper.stop()
    orders = node.open("orders")
    say(*orders.send_many([arguments[0]] * 100))
    input()
"""


@pytest.fixture
def closed(node, orders, node_path):
    orders.send("old")
    node.close()
    return node_path


@pytest.fixture
def hold(spawn):
    """Another process sends 100, and stays."""

    def hold(text="new"):
        child = spawn(HOLDER, text)
        child.ids = child.stdout.readline().split()
        assert len(child.ids) == 100
        return child

    return hold


def kill(child):
    child.kill()
    child.wait()


def end(child):
    child.communicate("\n")
    assert child.returncode == 0


def texts_in(path):
    with connect(path, create=False) as node:
        assert node.check() == []
        return texts(contents(node, "orders"))


def log_of(path):
    return path.with_name(f"{path.name}-wal")


ALL = ["old", *["new"] * 100]


@pytest.mark.parametrize("take", [os.rename, os.link, shutil.copy])
def test_a_file_without_its_log_is_refused_until_it_has_it(closed, hold, take):
    kill(hold())
    take(closed, moved := closed.with_name("moved.mq"))
    before = moved.read_bytes()
    with pytest.raises(LogMissing, match=f"Copy {log_of(closed)} to {log_of(moved)}"):
        connect(moved)
    assert moved.read_bytes() == before
    shutil.copy(log_of(closed), log_of(moved))
    assert texts_in(moved) == ALL


def test_a_file_moved_to_another_disk_while_open_finds_its_log(node, orders, node_path):
    node.store.housekeeper.stop()
    orders.send_many(ALL)
    shutil.copy(node_path, moved := node_path.with_name("moved.mq"))
    node_path.unlink()
    node.store.database.look_at_file()
    node.close()
    (kept,) = node_path.parent.glob(f"{node_path.name}-wal-*")
    with pytest.raises(LogMissing, match=f"Copy {kept} to {log_of(moved)}"):
        connect(moved)
    shutil.copy(kept, log_of(moved))
    assert texts_in(moved) == ALL


def test_a_deleted_log_is_missed_and_can_be_given_up(closed, hold):
    kill(hold())
    log_of(closed).unlink()
    with pytest.raises(LogMissing, match="check --without-log"):
        connect(closed)
    forget_log(closed)
    assert texts_in(closed) == ["old"]


def test_giving_up_a_log_that_is_there_loses_nothing(closed, hold):
    kill(hold())
    forget_log(closed)
    assert texts_in(closed) == ALL


def test_a_killed_node_moves_with_its_folder(closed, hold, tmp_path_factory):
    kill(hold())
    folder = shutil.copytree(closed.parent, tmp_path_factory.mktemp("other") / "folder")
    assert texts_in(folder / closed.name) == ALL


def test_a_log_that_another_program_has_merged_is_not_missed(closed, hold):
    kill(hold())
    assert is_intact(closed)
    assert not log_of(closed).exists()
    assert texts_in(closed.rename(closed.with_name("moved.mq"))) == ALL


@pytest.mark.parametrize("name", ["copy.mq", "shop.mq.bak"])
def test_a_file_killed_during_a_checkpoint_needs_its_log(closed, spawn, name):
    script = """
        node = connect(path)
        node.open("orders").send_many(["new"] * 100)
        file = node.store.database.file
        write = file._write_mark
        file._write_mark = lambda mark: write(mark) if mark.in_flux else os._exit(0)
        node.store.database.checkpoint()
    """
    assert spawn(script).wait() == 0
    with pytest.raises(LogMissing):
        connect(shutil.copy(closed, closed.with_name(name)))
    assert texts_in(closed) == ALL


def test_a_log_that_a_reader_kept_from_being_merged_is_missed(closed, spawn):
    script = """
        node = connect(path)
        node.store.housekeeper.stop()
        orders, database = node.open("orders"), node.store.database
        orders.send_many(["new"] * 50)
        orders.send("new")  # reserves ids for the rest, which then leave the node's row alone
        with database.reader() as session:
            session.cursor.execute("BEGIN")
            session.start(0.0)
            orders.send_many(["new"] * 49)
            os._exit(database.checkpoint())
    """
    assert spawn(script).wait() == 0
    elsewhere = log_of(closed).rename(closed.with_name("elsewhere"))
    with pytest.raises(LogMissing):
        connect(closed)
    elsewhere.rename(log_of(closed))
    assert texts_in(closed) == ALL


@pytest.mark.parametrize("take", [os.rename, os.link])
def test_a_file_cannot_be_open_under_two_names(closed, hold, take):
    holder = hold()
    take(closed, other := closed.with_name("other.mq"))
    with pytest.raises(NodeBusy, match="under another name"):
        connect(other)
    end(holder)
    assert texts_in(other) == ALL


def test_a_file_that_was_renamed_while_open_soon_needs_no_log(closed, spawn):
    script = """
        node = connect(path)
        node.open("orders").send_many(["new"] * 100)
        os.rename(path, arguments[0])
        try:
            while True:
                node.watch().poll(60)
        except NodeNotFound as error:
            node.store.housekeeper.stop()
            say(error)
            os._exit(0)
    """
    child = spawn(script, moved := closed.with_name("moved.mq"))
    assert "is gone" in child.stdout.read()
    child.wait()
    assert texts_in(moved) == ALL


@pytest.fixture(params=["backup", "closed copy", "quiet copy", "another node"])
def older(request, closed):
    path = closed.with_name("older")
    if request.param == "closed copy":
        return shutil.copy(closed, path)
    with connect(path if request.param == "another node" else closed) as node:
        if request.param == "another node":
            node.create_queue("orders").send("old")
        elif request.param == "backup":
            node.back_up(path)
        else:
            node.ping()
            assert eventually(node.store.database.checkpoint)
            shutil.copy(closed, path)
    return path


@pytest.mark.parametrize("put", [shutil.copy, shutil.copy2, os.replace])
def test_the_log_of_a_killed_node_is_not_applied_to_what_takes_its_place(closed, older, hold, put):
    kill(holder := hold())
    crashed = shutil.copy(closed, closed.with_name("crashed.mq"))
    put(older, closed)
    assert texts_in(closed) == ["old"]
    with connect(closed) as node:
        assert set(node.open("orders").send_many(["x"] * 500)).isdisjoint(holder.ids)
    (kept,) = closed.parent.glob("shop.mq-wal-*")
    with pytest.raises(LogMissing, match=f"Copy {kept} to"):
        connect(crashed)
    kept.rename(log_of(crashed))
    assert texts_in(crashed) == ALL


@pytest.mark.parametrize("ending", [end, kill])
@pytest.mark.parametrize("put", [shutil.copy, os.replace])
def test_a_file_put_in_an_open_node_s_place_opens_once_that_has_ended(
    closed, older, hold, put, ending
):
    holder, content = hold(), older.read_bytes()
    put(older, closed)
    with pytest.raises(NodeBusy, match="replaced while the node was open"):
        connect(closed)
    ending(holder)
    assert closed.read_bytes() == content
    assert texts_in(closed) == ["old"]


def test_a_node_that_is_renamed_and_replaced_while_open_stays_whole(closed, older, hold):
    holder = hold()
    closed.rename(previous := closed.with_name("previous.mq"))
    older.rename(closed)
    end(holder)
    assert (texts_in(previous), texts_in(closed)) == (ALL, ["old"])


def test_nothing_is_confirmed_once_the_file_has_been_overwritten(closed, older):
    with connect(closed) as node:
        orders = node.open("orders")
        orders.send("new")
        shutil.copy(older, closed)
        with pytest.raises(NodeNotFound, match="gone"):
            orders.send("lost")
    assert texts_in(closed) == ["old"]


def test_a_copy_that_has_grown_elsewhere_stays_whole_when_put_over_the_open_node(closed, spawn):
    shutil.copy(closed, away := closed.with_name("away.mq"))
    with connect(away) as node:
        node.open("orders").send_many(["new"] * 100)
    script = """
        node = connect(path)
        node.store.housekeeper.stop()
        node.open("orders").send("here")
        say(node.store.database.checkpoint())
        input()
        node.close()
    """
    holder = spawn(script)
    assert holder.stdout.readline().strip() == "True"
    shutil.copy(away, closed)
    with pytest.raises(NodeBusy, match="was replaced while the node was open"):
        connect(closed)
    end(holder)
    assert texts_in(closed) == ALL


def test_a_node_that_has_written_nothing_notices_such_a_copy_too(closed):
    shutil.copy(closed, away := closed.with_name("away.mq"))
    with connect(away) as node:
        node.open("orders").send_many(["new"] * 100)
    with connect(closed) as node:
        orders = node.open("orders")
        assert orders.depth() == 1
        shutil.copy(away, closed)
        with pytest.raises(NodeNotFound, match="replaced"):
            orders.send("here")
    assert texts_in(closed) == ALL


def test_a_copy_that_lacks_the_merged_log_is_noticed_when_put_back(closed, spawn):
    with connect(closed) as node:
        node.store.housekeeper.stop()
        orders = node.open("orders")
        orders.send_many(["new"] * 100)
        copy = shutil.copy(closed, closed.with_name("copy.mq"))
        assert node.store.database.checkpoint()
        shutil.copy(copy, closed)
        with pytest.raises(NodeNotFound, match="gone"):
            orders.send("lost")
        script = """
            try:
                connect(path)
            except NodeBusy:
                say("refused")
        """
        assert spawn(script).stdout.read() == "refused\n"
    assert texts_in(closed) == ALL


def test_a_new_node_opens_while_another_program_first_changes_it(node_path, spawn, monkeypatch):
    child = spawn("node = connect(path); say(); input(); node.create_queue('q'); say(); input()")
    child.stdout.readline()
    read, others = Mark.read, [child]

    def read_after_the_change(file, offset):
        if others:
            print(file=others.pop().stdin, flush=True)
            child.stdout.readline()
        return read(file, offset)

    monkeypatch.setattr(Mark, "read", read_after_the_change)
    with connect(node_path) as node:
        assert node.exists("q")


def test_a_log_copied_earlier_than_its_file_is_not_applied(closed):
    copy = closed.with_name("copy.mq")
    with connect(closed) as node:
        node.store.housekeeper.stop()
        orders = node.open("orders")
        orders.send_many(["new"] * 10)
        shutil.copy(log_of(closed), log_of(copy))
        orders.send_many(["new"] * 90)
        assert node.store.database.checkpoint()
        shutil.copy(closed, copy)
    copy.chmod(0o400)
    assert texts_in(copy) == ALL
    copy.chmod(0o600)
    assert texts_in(copy) == ALL
    assert list(copy.parent.glob("copy.mq-*")) == []


def test_a_log_that_went_on_after_its_file_was_copied_is_applied(closed):
    copy = closed.with_name("copy.mq")
    with connect(closed) as node, node.store.database.reader() as session:
        node.store.housekeeper.stop()
        orders = node.open("orders")
        orders.send("new")
        session.cursor.execute("BEGIN")  # keeps the log from starting anew
        session.start(0.0)
        assert node.store.database.checkpoint()
        shutil.copy(closed, copy)
        orders.send_many(["new"] * 99)
        shutil.copy(log_of(closed), log_of(copy))
    assert texts_in(copy) == ALL


def test_an_older_copy_put_back_repeats_no_id(closed, older):
    ids = set()
    for _ in range(3):
        with connect(closed) as node:
            ids.update(node.open("orders").send_many(["x"] * 1000))
        shutil.copy2(older, closed)
    assert len(ids) == 3000


@pytest.mark.parametrize("lose", [os.unlink, lambda path: path.rename(path.with_name("x"))])
def test_watchers_and_receivers_learn_that_the_file_has_gone(node, orders, node_path, lose):
    watcher = node.watch()
    orders.receive()
    watcher.poll()
    lose(node_path)
    for wait in (watcher.poll, orders.receive, orders.peek):
        with pytest.raises(NodeNotFound, match="gone"):
            wait(60)


def test_a_program_that_copies_its_own_node_keeps_its_locks(node, orders, node_path, spawn):
    orders.send("held")
    transaction = node.transaction()
    orders.receive(transaction=transaction)
    shutil.copytree(node_path.parent, node_path.parent / "copy", ignore=lambda *_: ["copy"])
    script = """
        with connect(path) as node:
            orders = node.open("orders")
            say(orders.receive())
            orders.send("theirs")
    """
    assert spawn(script).stdout.read() == "None\n"
    orders.send("ours")
    transaction.commit()
    node.close()
    assert texts_in(node_path) == ["theirs", "ours"]


def test_a_program_that_copies_its_node_during_a_commit_keeps_others_out(node, node_path, spawn):
    script = """
        node = connect(path)
        try:
            node.ping(0.05)
        except NodeBusy:
            say("busy")
    """

    def copy_and_try(_session):
        for each in node_path.parent.glob("shop.mq*"):
            each.read_bytes()
        return spawn(script).stdout.read()

    assert node.store.database.write(copy_and_try) == "busy\n"


def test_no_commit_can_run_beside_a_checkpoint(node, orders, node_path, monkeypatch):
    """Together they can corrupt a file, with SQLite before 3.51.3."""
    file, refusals = node.store.database.file, []
    assert node.store.database.read(
        lambda session: session.cursor.execute("PRAGMA wal_autocheckpoint").fetchall()
    ) == [(0,)]
    node.store.housekeeper.stop()
    with connect(node_path) as other:
        other.store.housekeeper.stop()

        def checkpoint(_truncate):
            with pytest.raises(NodeBusy) as refusal:
                other.ping(0.01)
            refusals.append(refusal)

        with monkeypatch.context() as patched:
            patched.setattr(file, "checkpoint", checkpoint)
            node.store.database.checkpoint()
    assert len(refusals) == 1


def test_the_log_stays_short_under_steady_sending(node, orders, node_path):
    node.store.housekeeper.stop()
    for _ in range(40):
        orders.send(bytes(2**20))
    assert log_of(node_path).stat().st_size < 16 * 2**20
    assert sql(node_path, "SELECT count(*) FROM messages") == [(40,)]

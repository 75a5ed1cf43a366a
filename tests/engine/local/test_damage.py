"""A message that has changed on disk is never delivered, and holds up no other."""

from itertools import chain

import pytest

from engine import InvalidMessage, Message, MessageClass, Progress, QueueNotFound, connect
from engine.operations import dead_letters, transfer, undo
from engine.urls import restore
from tests.engine.support import contents, drain, reap, spoil, sql, texts
from tests.faults.world import audit

HARMS = {"body": (b"pay 100", b"pay 900"), "headers": (b"to Alpha", b"to Omega")}
SOUND = ["first", "last"]


def fill(queue, **headers):
    middle = Message("pay 100", label="to Alpha", **headers)
    return queue.send_many(["first", middle, "last"])[1]


@pytest.fixture(params=HARMS)
def reopen(request, node, node_path, clock):
    """Closes the node, spoils it, and opens it again."""
    opened = []

    def reopen():
        node.close()
        spoil(node_path, *HARMS[request.param])
        opened.append(connect(node_path, clock=clock))
        return opened[-1]

    yield reopen
    for each in opened:
        each.close()
    audit(node_path)


def assert_set_aside(node, id):
    (letter,) = contents(node, "orders;deadletter")
    assert (letter.id, letter.message_class) == (id, MessageClass.NACK_DAMAGED)
    assert f"{id} in “orders” was damaged" in letter.reason
    assert [(each.id, each.queue) for each in node.check()] == [(id, "orders;deadletter")]


READS = {
    "receive": lambda queue: [queue.receive(), queue.receive()],
    "receive many": lambda queue: queue.receive_many(9),
    "in a transaction": lambda queue: queue.receive_many(9, transaction=queue.node.transaction()),
    "browse": lambda queue: list(queue.browse()),
    "select": lambda queue: list(queue.browse("JMSPriority = 4")),
    "fetch": lambda queue: queue.fetch(chain.from_iterable(queue.keys())),
}


@pytest.mark.parametrize("read", READS)
def test_a_damaged_message_is_named_and_set_aside(orders, reopen, read, caplog):
    id = fill(orders)
    node = reopen()
    assert texts(READS[read](node.open("orders"))) == SOUND
    assert id in caplog.text
    assert_set_aside(node, id)


def spoil_row(node, orders, node_path, place, byte):
    """Changes a byte of what SQLite puts before the middle message: its number, and its types."""
    orders.send_many(["pay 000", "pay 100", "pay 200"])
    node.close()
    content = bytearray(node_path.read_bytes())
    content[content.index(b"pay 200") + 7 + place] = byte  # a page is filled from its end
    node_path.write_bytes(content)


@pytest.mark.parametrize(
    ("place", "byte"), [(1, 192), (2, 0), (2, 3), (2, 34), (2, 130), (3, 0), (4, 128), (10, 0)]
)
def test_a_check_ends_and_finds_a_row_that_is_out_of_shape(node, orders, node_path, place, byte):
    spoil_row(node, orders, node_path, place, byte)
    with connect(node_path) as damaged:
        assert damaged.check()


def test_headers_that_have_become_null_hold_up_no_other_message(node, orders, node_path):
    spoil_row(node, orders, node_path, 10, 0)
    with connect(node_path) as damaged:
        assert texts(damaged.open("orders").browse()) == ["pay 000", "pay 200"]


def test_a_check_finds_it_before_anyone_reads_it(orders, reopen):
    id = fill(orders)
    node, progress = reopen(), Progress()
    assert [each.id for each in node.check(progress)] == [id]
    assert node.open("orders").depth() == 2
    with pytest.raises(QueueNotFound):
        dead_letters.replay(node.open("orders;deadletter"))
    node.open("orders;deadletter").purge()
    assert node.check() == []


def test_it_is_not_moved(node, orders, reopen):
    id = fill(orders)
    node.create_queue("archive")
    node = reopen()
    transfer.move(node.open("orders"), node.open("archive"))
    assert texts(contents(node, "archive")) == SOUND
    assert_set_aside(node, id)


@pytest.mark.parametrize("headers", [{"delay": 5}, {"time_to_live": 5}], ids=str)
def test_it_does_not_stop_the_timers(orders, reopen, clock, headers):
    id = fill(orders, **headers)
    node = reopen()
    clock.advance(6)
    assert texts(node.open("orders").receive_many(9)) == SOUND
    assert_set_aside(node, id)


def test_it_does_not_come_back_from_the_trash(orders, reopen):
    id = fill(orders)
    orders.purge()
    node = reopen()
    undo.undo(node)
    assert texts(node.open("orders").receive_many(9)) == SOUND
    assert_set_aside(node, id)


def test_it_does_not_keep_the_trash_from_being_emptied(orders, reopen, clock, node_path):
    fill(orders)
    orders.purge()
    reap(node := reopen(), clock)
    assert sql(node_path, "SELECT count(*) FROM trash") == [(0,)]
    assert drain(node.watch()) == []


@pytest.mark.parametrize("where", [{"selector": "JMSPriority = 4"}, {"words": ["st"]}], ids=str)
def test_headers_that_cannot_be_decoded_do_not_stop_a_search(node, orders, node_path, where):
    fill(orders)
    sql(node_path, "UPDATE messages SET headers = x'c1c1' WHERE arrival = 2")
    keys = list(chain.from_iterable(orders.keys(**where)))
    assert texts(orders.fetch(keys)) == SOUND
    assert [each.queue for each in node.check()] == ["orders;deadletter"]


def test_a_file_that_is_cut_under_a_search_gives_an_error(node, orders, node_path, spawn):
    orders.send_many(["x" * 1000] * 20_000)
    node.close()
    script = """
        pages = connect(path).open("orders").keys(words=["x"])
        next(pages)
        os.truncate(path, 2**16)
        try:
            list(pages)
        except NodeError:
            say("error")
    """
    child = spawn(script)
    assert (child.stdout.read(), child.wait()) == ("error\n", 0)


def test_a_large_body_is_checked_too(node, orders, node_path):
    id = orders.send(bytes(2**21) + b"pay 100" + bytes(2**20))
    key = orders.peek(max_body=0).key
    node.close()
    spoil(node_path, b"pay 100", b"pay 900")
    with connect(node_path) as node:
        assert node.open("orders").fetch([key]) == []
        assert_set_aside(node, id)


def test_no_changed_byte_of_a_message_goes_unnoticed(node, orders, node_path):
    orders.send_many(["first", Message("pay 100", label="to Alpha", properties={"n": 1}), "last"])
    sent = contents(node, "orders")
    node.close()
    ((headers, body),) = sql(node_path, "SELECT headers, body FROM messages WHERE arrival = 2")
    whole = node_path.read_bytes()
    start = whole.index(headers + body)
    for at in range(start, start + len(headers + body), 3):
        node_path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        with connect(node_path) as node:
            assert contents(node, "orders") in (sent, sent[::2])


def test_in_a_file_that_cannot_be_written_it_is_read_without_its_body(node, orders, node_path):
    id = fill(orders)
    node.close()
    spoil(node_path, *HARMS["body"])
    node_path.chmod(0o400)
    with connect(node_path) as node:
        first, damaged, last = contents(node, "orders")
        assert texts([first, damaged, last]) == ["first", "", "last"]
        assert damaged.message_class is MessageClass.NACK_DAMAGED
        with pytest.raises(InvalidMessage, match="damaged"):
            damaged.check_whole()
        assert [each.id for each in node.check()] == [id]


def test_a_backup_and_a_restore_name_it(node, orders, node_path, tmp_path):
    id = fill(orders)
    node.close()
    spoil(node_path, *HARMS["body"])
    backing_up, restoring = Progress(), Progress()
    with connect(node_path) as node:
        node.back_up(tmp_path / "backup", backing_up)
    restore(tmp_path / "backup", tmp_path / "new.mq", restoring)
    for progress in (backing_up, restoring):
        assert [each.name for each in progress.left_out] == [id]
    with connect(tmp_path / "new.mq") as node:
        assert texts(contents(node, "orders")) == SOUND


@pytest.mark.parametrize(
    "harm",
    [
        "DELETE FROM messages WHERE arrival = 2",
        "UPDATE messages SET key = key + 7 WHERE arrival = 2",
        "UPDATE queues SET depth = 9 WHERE address = 'orders'",
    ],
)
def test_a_check_finds_a_queue_whose_list_is_wrong(node, orders, node_path, harm):
    fill(orders)
    assert node.check() == []
    sql(node_path, harm)
    assert [(each.queue, each.id) for each in node.check()] == [("orders", None)]


@pytest.mark.parametrize("size", [40, 3000, 300_000])
@pytest.mark.parametrize("way", ["emptied", "expired"])
def test_what_has_left_the_trash_cannot_be_read_anywhere(node, orders, clock, tmp_path, size, way):
    kept = node.create_queue("kept")
    for _ in range(20):
        with node.transaction() as transaction:
            orders.send(b"secret! " * (size // 8), label="secret", transaction=transaction)
        kept.send(bytes(size))
    transfer.delete(orders, None)
    node.store.housekeeper.stop()
    if way == "emptied":
        undo.empty_trash(node)
    else:
        for _ in range(10):
            clock.advance(86400)
            node.tidy()
        node.store.housekeeper._care_for_file()
        node.store.housekeeper._care_for_file()
    node.back_up(tmp_path / "backup")
    files = [each for each in tmp_path.iterdir() if each.is_file()]
    assert [each.name for each in files if b"secret" in each.read_bytes()] == []

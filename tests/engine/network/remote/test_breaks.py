"""Connections that break, and servers that die or freeze."""

import signal
import sys

import pytest

from engine import (
    ConnectionLost,
    ConnectionRefused,
    Message,
    Missed,
    NodeNotFound,
    QueueNotFound,
    SharingViolation,
    TimedOut,
    TransactionAborted,
    Verb,
    connect,
)
from engine.network.remote import connection
from engine.network.remote.carrier import Carrier
from tests.engine.support import counts, eventually, is_waiting, texts
from tests.support.served import PASSWORD, freeze, server_process


@pytest.fixture
def stop(served, remote):
    def stop():
        served.stop()
        assert eventually(lambda: not remote._client._connection.is_open)

    return stop


@pytest.fixture
def restart(served, stop):
    return lambda: (stop(), served.start())


@pytest.fixture
def lose_reply(monkeypatch):
    """Breaks the connection in place of the server's nth reply from now."""

    def lose(nth):
        replies, send = iter(range(1, 1000)), Carrier.send

        def sending(carrier, command, *rest):
            if command == "RESULT" and next(replies) == nth:
                carrier._wire.interrupt()
            send(carrier, command, *rest)

        monkeypatch.setattr(Carrier, "send", sending)

    return lose


def test_a_receive_whose_reply_is_lost_loses_no_message(remote, orders, lose_reply):
    orders.send("x")
    queue = remote.open("orders")
    lose_reply(1)
    with pytest.raises(ConnectionLost):
        queue.receive()
    assert queue.receive(60).delivery_count == 2


def test_a_receive_whose_confirmation_is_in_doubt_hands_over_the_message(
    remote, orders, lose_reply
):
    orders.send("x")
    queue = remote.open("orders")
    lose_reply(2)
    assert (queue.receive().text, counts(orders)) == ("x", (0, 0, 0, 0))


def test_a_change_is_never_repeated(remote, orders, lose_reply):
    queue = remote.open("orders")
    lose_reply(1)
    with pytest.raises(ConnectionLost):
        queue.send("once")
    assert texts(queue.browse()) == ["once"]


def test_a_commit_in_doubt_is_never_said_to_have_failed(remote, orders, lose_reply):
    transaction = remote.transaction()
    remote.open("orders").send("x", transaction=transaction)
    lose_reply(1)
    for _ in range(2):
        with pytest.raises(ConnectionLost):
            transaction.commit()
    transaction.rollback()
    assert (transaction.held(), orders.depth()) == ([], 1)


def test_the_end_of_a_connection_fails_its_waits_and_releases_all(
    served, remote, node, orders, threads
):
    orders.send("x")
    transaction, queue = remote.transaction(), remote.open("orders", exclusive=True)
    temporary = remote.create_temporary_queue()
    queue.receive(transaction=transaction)
    blocked = threads.submit(temporary.receive, None)
    assert eventually(lambda: is_waiting(node))
    served.stop()
    assert isinstance(blocked.exception(60), ConnectionLost)
    assert (orders.receive().text, node.exists(temporary.address)) == ("x", False)
    with pytest.raises(ConnectionRefused):
        remote.ping(60)


def test_handles_are_reopened_as_they_were(remote, orders, restart):
    queue = remote.open("orders", exclusive=True)
    restart()
    queue.send("x")
    with pytest.raises(SharingViolation):
        orders.receive()


def test_a_handle_never_moves_to_another_queue_of_its_name(remote, node, orders, restart):
    queue = remote.open("orders")
    restart()
    orders.delete()
    newer = node.create_queue("orders")
    for _ in range(2):
        with pytest.raises(QueueNotFound):
            queue.send("x")
    assert newer.depth() == 0


def test_a_connection_never_moves_to_another_node(served, remote, stop, serve, tmp_path):
    stop()
    with connect(tmp_path / "new.mq", name="shop") as impostor:
        served.logins = serve(impostor).logins
        served.start()
        with pytest.raises(NodeNotFound, match="another node"):
            remote.create_queue("orders")
        assert impostor.list_queues() == []


def test_a_transaction_is_aborted_and_then_starts_afresh(remote, orders, restart):
    queue, transaction, idle = remote.open("orders"), remote.transaction(), remote.transaction()
    queue.send("dropped", transaction=transaction)
    queue.receive(transaction=idle)
    restart()
    for use in (lambda: queue.send("y", transaction=transaction), transaction.commit):
        with pytest.raises(TransactionAborted):
            use()
    for each in (transaction, idle):
        queue.send("kept", transaction=each)
        each.commit()
    assert texts(orders.browse()) == ["kept", "kept"]


def test_half_an_import_is_never_published(remote, orders, restart):
    queue = remote.open("orders")
    action = remote.actions.begin(Verb.IMPORT, queue)
    remote.actions.stage(action, queue, [Message("first")])
    restart()
    with pytest.raises(ConnectionLost):
        remote.actions.stage(action, queue, [Message("second")])
    with pytest.raises(ConnectionLost):
        remote.actions.publish(action, 2)
    assert orders.depth() == 0


def test_a_watcher_reports_the_gap_and_goes_on(remote, orders, restart):
    with remote.open("orders").watch() as watcher:
        restart()
        assert watcher.poll() == [Missed(0)]
        orders.send("x")
        assert watcher.poll(60)[-1].message.text == "x"


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGSTOP")
def test_a_frozen_server_fails_all_that_waits_and_is_used_again_later(
    orders, node_path, threads, monkeypatch
):
    with server_process(node_path) as (process, url), connect(url, password=PASSWORD) as remote:
        queue = remote.open("orders")
        with monkeypatch.context() as patch:
            patch.setattr(connection, "SILENCE_SECONDS", 1.5)
            queue.depth()
            freeze(process)
            waits = [threads.submit(queue.peek, None), threads.submit(queue.depth)]
            with pytest.raises(TimedOut):
                remote.ping(0)
            with pytest.raises(TimedOut):
                connect(url, password=PASSWORD, timeout=0.1)
            assert [type(each.exception(60)) for each in waits] == [TimedOut] * 2
        process.send_signal(signal.SIGCONT)
        queue.send("back")
        assert texts(queue.browse()) == ["back"]


def test_a_listener_outlasts_a_break(remote, orders, restart):
    heard = []
    with remote.open("orders").listen(lambda message: heard.append(message.text)) as listener:
        assert eventually(orders.openers)
        restart()
        orders.send("afterwards")
        assert eventually(lambda: heard == ["afterwards"])
        assert listener.active

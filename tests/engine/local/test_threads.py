import pytest

from engine import NodeClosed, QueueFull, connect
from tests.engine.support import counts, eventually, texts


def test_threads_that_share_a_handle_deliver_each_message_once(node, orders, threads):
    def send(sender):
        return [orders.send(f"{sender}", express=n % 2 == 0) for n in range(100)]

    def receive(transaction):
        ids = []
        while (message := orders.receive(None, transaction=transaction)).text != "stop":
            ids.append(message.id)
        if transaction:
            transaction.commit()
        return ids

    receiving = threads.map(receive, [None, None, node.transaction(), node.transaction()])
    sent = [id for ids in threads.map(send, range(8)) for id in ids]
    orders.send_many(["stop"] * 4)
    assert sorted(id for ids in receiving for id in ids) == sorted(set(sent))
    assert (len(set(sent)), counts(orders)) == (800, (0, 0, 0, 0))


def test_a_full_queue_fails_only_its_own_sender_in_a_shared_commit(node, orders, threads):
    small, outbox = node.create_queue("small", max_messages=3), node.store.outbox
    with outbox._leading:  # holds the senders back until all will share one commit
        sends = [threads.submit(queue.send, "x") for queue in [orders, small] * 6]
        assert eventually(lambda: len(outbox._waiting) == 12)
    refused = [send for send in sends if isinstance(send.exception(60), QueueFull)]
    stored = [message.id for queue in (orders, small) for message in queue.browse()]
    assert (len(refused), orders.depth(), small.depth()) == (3, 6, 3)
    assert sorted(stored) == sorted(send.result() for send in sends if send not in refused)


def test_closing_under_busy_senders_keeps_exactly_what_was_confirmed(
    node, orders, node_path, threads
):
    def send_until_closed():
        while True:
            confirmed.append(orders.send("x"))

    confirmed = []
    senders = [threads.submit(send_until_closed) for _ in range(6)]
    assert eventually(lambda: len(confirmed) > 50)
    node.close()
    for sender in senders:
        with pytest.raises(NodeClosed):
            sender.result(60)
    with connect(node_path) as again:
        assert sorted(message.id for message in again.open("orders").browse()) == sorted(confirmed)


def test_threads_that_create_one_file_at_once_all_get_the_same_node(node_path, threads):
    def create(name):
        with connect(node_path) as node:
            node.create_queue(name).send(name)
            return node.guid

    assert len(set(threads.map(create, "abcdef"))) == 1
    with connect(node_path) as node:
        assert texts(node.open(name).peek() for name in "abcdef") == list("abcdef")

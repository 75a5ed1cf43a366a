import threading

import pytest

from engine import Message
from engine.local.queue import LocalQueue
from engine.model.errors import ConnectionLost
from engine.network.stomp import deliveries, options, pump, shared_watcher, subscriptions
from tests.engine.network.stomp.client import frame, until

NUMBERS = ["0", "1", "2", "3"]


def texts(queue):
    return [each.text for each in queue.browse()]


def test_automatic_acknowledgement_keeps_order_across_batches(client, orders):
    sent = list(map(str, range(700)))
    orders.send_many(sent)
    client.subscribe("/queue/orders")
    assert client.messages == []  # the receipt comes first
    assert client.texts(700) == sent
    orders.send("late")
    assert client.texts(1) == ["late"]
    client.call("DISCONNECT")
    assert (orders.depth(), orders.info().locked) == (0, 0)


def test_a_message_whose_write_fails_is_not_lost(client, join, orders):
    orders.send(bytes(30 * 2**20))  # more than the sockets hold
    client.say("SUBSCRIBE", destination="orders", id=1)
    until(lambda: orders.info().locked)
    join().send("other")  # nobody else is held up
    client.wire.close()
    assert orders.peek(20, max_body=0).size == 30 * 2**20


@pytest.mark.parametrize(
    ("mode", "left"), [("client", ["3"]), ("client-individual", ["0", "1", "3"])]
)
@pytest.mark.parametrize("version", ["1.1", "1.2"])
def test_what_is_not_acknowledged_comes_again(join, orders, mode, left, version):
    orders.send_many(NUMBERS)
    client = join(version)
    client.subscribe("orders", ack=mode)
    third = [client.take() for _ in NUMBERS][2].headers
    named = {"id": third["ack"]} if version == "1.2" else {"message-id": third["message-id"]}
    client.call("ACK", named, subscription="s")
    client.wire.close()
    again = join()
    again.subscribe("orders")
    messages = [again.take() for _ in left]
    assert [each.body.decode() for each in messages] == left
    assert {each.headers["redelivered"] for each in messages} == {"true"}


def test_nack_requeues_unless_told_not_to(client, orders, node):
    orders.send("one")
    client.subscribe("orders", ack="client-individual")
    client.answer("NACK", client.take())
    again = client.take()
    assert again.headers["queuescope-delivery-count"] == "2"
    client.answer("NACK", again, requeue="false")
    client.subscribe("/queue/orders;deadletter", id="dead")
    dead = client.take().headers
    assert dead["queuescope-class"] == "NACK_RECEIVE_REJECTED"
    assert "requeue:false" in dead["queuescope-reason"]


@pytest.mark.parametrize("header", ["prefetch-count", "activemq.prefetchSize", None])
def test_prefetch_bounds_what_awaits_an_answer(client, orders, header, monkeypatch):
    monkeypatch.setattr(options, "DEFAULT_PREFETCH", 100 if header else 2)
    orders.send_many(NUMBERS)
    client.subscribe("orders", header and {header: 2}, ack="client-individual")
    first, _ = client.take(), client.take()
    assert texts(orders) == ["2", "3"]
    client.answer("ACK", first)
    assert client.texts(1) == ["2"]
    assert texts(orders) == ["3"]


def test_prefetch_is_bounded_in_bytes_too(client, orders, monkeypatch):
    monkeypatch.setattr(deliveries, "PREFETCH_BYTES", 100)
    orders.send_many(["a" * 50, "b" * 50, "c" * 500, "d"])
    client.subscribe("orders", ack="client")
    _, second = client.take(), client.take()
    assert orders.depth() == 2
    client.answer("ACK", second)
    assert client.texts(1) == ["c" * 500]
    assert orders.depth() == 1


def test_large_bodies_are_taken_one_at_a_time(client, orders, monkeypatch):
    orders.send_many(["a", "b", bytes(2**19), bytes(2**19)])
    counts, receive = [], LocalQueue.receive_many

    def counting(self, count, **options):
        counts.append(count)
        return receive(self, count, **options)

    monkeypatch.setattr(LocalQueue, "receive_many", counting)
    client.subscribe("orders")
    client.texts(4)
    assert counts == [0, 2, 1, 1]


def test_rivals_get_each_message_once(join, orders):
    rivals = [join(), join()]
    for client in rivals:
        client.subscribe("orders", ack="client", prefetch_count=150)
    orders.send_many(map(str, range(300)))
    assert sorted(int(text) for each in rivals for text in each.texts(150)) == list(range(300))


def test_unsubscribing_puts_back_and_a_late_answer_is_harmless(client, orders):
    orders.send("one")
    client.subscribe("orders", ack="client")
    message = client.take()
    client.call("UNSUBSCRIBE", id="s")
    client.answer("ACK", message)
    assert texts(orders) == ["one"]
    assert [each for each in orders.openers() if each.who.startswith("app")] == []


def test_a_selector_leaves_the_rest(client, orders):
    orders.send_many(Message(str(n), properties={"n": n}) for n in range(500))
    client.subscribe("orders", selector="n < 2 OR n = 400")
    assert client.texts(3) == ["0", "1", "400"]
    assert orders.depth() == 497


def test_a_selector_reads_bodies(client, orders):
    orders.send_many(f"<n>{n}</n>" for n in range(9))
    client.subscribe("orders", selector="$.n IN (1, 2, 7)")
    assert client.texts(3) == ["<n>1</n>", "<n>2</n>", "<n>7</n>"]
    assert orders.depth() == 6


@pytest.mark.parametrize(
    ("selector", "chosen"),
    [
        ("qty > 2", ["10", "2.5"]),
        ("qty BETWEEN 2 AND 3", ["2", "2.5"]),
        ("qty <> 10", ["2", "2.5"]),
    ],
)
def test_a_selector_reads_text_as_any_number_unlike_activemq(client, orders, selector, chosen):
    orders.send_many(Message(qty, properties={"qty": qty}) for qty in ("many", "2", "10", "2.5"))
    client.subscribe("orders", selector=selector)
    assert client.texts(2) == chosen
    assert orders.depth() == 2


def test_browsing_changes_nothing(client, orders):
    orders.send_many(Message(each, type=each) for each in NUMBERS)
    client.subscribe("orders", browser="true", ack="client", selector="JMSType <> '1'")
    client.answer("ACK", client.take())
    assert client.texts(2) == ["2", "3"]
    assert client.take().headers["browser"] == "end"
    assert [each.delivery_count for each in orders.browse()] == [0] * 4


def test_browsing_keeps_order_across_writes(client, orders):
    sent = [*map(str, range(300)), "x" * 2**19, "last"]
    orders.send_many(sent)
    client.subscribe("orders", browser="true")
    assert client.texts(len(sent)) == sent
    assert client.take().headers["browser"] == "end"


def test_a_topic_reaches_each_subscriber_while_it_listens(client, node):
    client.subscribe("/topic/prices", id="all")
    client.subscribe("/topic/prices", id="up", selector="way = 'up'")
    client.send("/topic/prices", "down", way="down")
    client.send("/topic/prices", "up", way="up")
    got = sorted(
        (each.headers["subscription"], each.body) for each in (client.take() for _ in "123")
    )
    assert got == [("all", b"down"), ("all", b"up"), ("up", b"up")]
    client.call("DISCONNECT")
    assert [info for info in node.describe() if info.kind == "subscription"] == []


@pytest.mark.parametrize(
    ("durable", "name"),
    [
        ({"activemq.subscriptionName": "audit"}, "till.audit"),
        ({"durable": "true", "auto-delete": "false"}, "s"),
        ({"durable": "true", "x-queue-name": "audit"}, "audit"),
    ],
)
def test_a_durable_subscription_collects_until_it_is_named(join, node, durable, name):
    first = join(client_id="till")
    first.subscribe("/topic/prices", durable)
    first.call("UNSUBSCRIBE", id="s")
    first.call("DISCONNECT")
    second = join(client_id="till")
    second.send("/topic/prices", "kept")
    assert node.open(f"topic$\\prices\\{name}").depth() == 1
    second.subscribe("/topic/prices", durable)
    assert second.texts(1) == ["kept"]
    second.call("UNSUBSCRIBE", durable, id="s")
    assert not node.exists(f"topic$\\prices\\{name}")


def test_a_paused_queue_is_waited_for(client, orders):
    orders.send("one")
    orders.configure(receive_paused=True)
    client.subscribe("orders")
    orders.configure(receive_paused=False)
    assert client.texts(1) == ["one"]


def test_a_subscriber_hears_that_its_queue_was_deleted(client, orders):
    client.subscribe("orders")
    orders.delete()
    assert client.error()["queuescope-error"] == "QueueNotFound"


def test_subscriptions_are_bounded(client, join, monkeypatch):
    monkeypatch.setattr(subscriptions, "MOST_SUBSCRIPTIONS", 2)
    client.subscribe("a", id=0)
    for _ in range(3):
        client.subscribe("a", id=1)
        client.call("UNSUBSCRIBE", id=1)
    client.subscribe("a", id=1)
    assert "at most 2 subscriptions" in client.refused("SUBSCRIBE", destination="a", id=2)
    twice = join()
    twice.subscribe("a")
    assert "already" in twice.refused("SUBSCRIBE", destination="a", id="s")


@pytest.fixture
def one_pump(monkeypatch):
    monkeypatch.setattr(pump, "MOST_PUMPS", 1)


def test_so_are_those_of_a_whole_server(one_pump, client, join):
    client.subscribe("a")
    assert "limit of 1 subscriptions" in join().refused("SUBSCRIBE", destination="a", id=1)
    client.call("DISCONNECT")
    with pytest.raises(ConnectionLost):  # once its threads have ended
        client.take()
    join().subscribe("a")


def answer_together(client, messages):
    client.wire.write(
        b"".join(frame("ACK", id=each.headers["ack"], receipt=n) for n, each in enumerate(messages))
    )


def test_answers_that_arrive_together_share_a_commit(client, orders):
    orders.send_many(NUMBERS)
    client.subscribe("orders", ack="client-individual")
    messages = [client.take() for _ in NUMBERS]
    with orders.watch() as watcher:
        answer_together(client, messages)
        assert [client.reply().headers["receipt-id"] for _ in NUMBERS] == NUMBERS
        assert [len(each.keys) for each in watcher.poll()] == [4]


@pytest.mark.parametrize(
    ("mode", "left"), [("client", ["2", "3"]), ("client-individual", ["0", "2", "3"])]
)
def test_a_wrong_answer_among_many_spares_the_earlier_and_stops_the_later(
    client, orders, mode, left
):
    orders.send_many(NUMBERS)
    client.subscribe("orders", ack=mode)
    messages = [client.take() for _ in NUMBERS]
    answer_together(client, [messages[n] for n in (1, 1, 2)])
    assert client.reply().headers == {"receipt-id": "0"}
    assert client.error()["receipt-id"] == "1"
    assert texts(orders) == left


def test_answers_to_released_messages_are_refused(client, orders, node):
    orders.send_many(NUMBERS)
    client.subscribe("orders", ack="client-individual")
    messages = [client.take() for _ in NUMBERS]
    orders.configure(receive_paused=True)
    node.release(orders.held()[0].holder)
    answer_together(client, messages)
    error = client.error()
    assert (error["receipt-id"], error["queuescope-error"]) == ("0", "TransactionAborted")
    assert texts(orders) == NUMBERS


@pytest.fixture
def sound_sleep(monkeypatch):
    """Only the lookout's bell wakes a pump."""
    monkeypatch.setattr(pump, "MOST_EAGER", 0)
    monkeypatch.setattr(shared_watcher, "SHORTEST_SLEEP_SECONDS", 600)
    asleep, sleep = threading.Semaphore(0), shared_watcher.SharedWatcher.sleep
    monkeypatch.setattr(
        shared_watcher.SharedWatcher, "sleep", lambda *it: (asleep.release(), sleep(*it))
    )
    return asleep.acquire


def test_a_sleeping_subscription_hears_of_all_that_concerns_it(sound_sleep, client, orders, node):
    other, alias = node.create_queue("other"), node.create_queue("alias", target="orders")
    orders.send("returned")
    orders.receive(transaction=(work := node.transaction()))
    other.send("repointed")
    client.subscribe("alias")
    for text, change in (
        ("returned", work.rollback),
        ("sent", lambda: orders.send("sent")),
        ("due", lambda: orders.send("due", delay=0.05)),
        ("repointed", lambda: alias.configure(target="other")),
        ("followed", lambda: other.send("followed")),
    ):
        sound_sleep()
        change()
        assert client.texts(1) == [text]
    sound_sleep()
    other.delete()
    assert client.error()["queuescope-error"] == "QueueNotFound"

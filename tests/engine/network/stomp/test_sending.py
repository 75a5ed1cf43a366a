import time
from decimal import Decimal

import pytest

from engine import Acknowledge, Message, MessageClass
from engine.api.channels import KNOWN_NODES
from engine.local.runtime.database import Database
from engine.network.stomp import destinations, session
from tests.engine.network.stomp.client import frame


def test_a_receipt_means_stored_in_a_queue_made_on_first_use(client, node):
    body = bytes(range(256))
    client.call("SEND", None, body, destination="/queue/new", qty=3)
    message = node.open("new").receive()
    assert (message.body, message.properties) == (body, {"qty": "3"})
    assert (message.express, message.sender, message.content_type) == (False, "app", None)


@pytest.mark.parametrize(
    ("destination", "address"),
    [
        ("plain", "plain"),
        ("/amq/queue/a/queue/b", "a/queue/b"),
        ("/queue/private$\\a", "private$\\a"),
        ("/queue/shop\\own", "own"),
        ("/topic/prices", "topic$\\prices"),
    ],
)
def test_destinations_lead_to_addresses(client, node, destination, address):
    client.send(destination)
    assert node.open(address).info().arrived == 1


def test_a_send_to_another_node_waits_in_an_outgoing_queue(client, join, node):
    node.define(KNOWN_NODES, "branch", "{}")
    client.send("/queue/branch\\orders", "far")
    assert node.open("branch\\orders").peek().text == "far"
    assert not node.exists("orders")
    assert "another node" in join().refused("SUBSCRIBE", destination="/queue/branch\\orders", id=1)


def test_a_deleted_queue_is_made_again(client, node, monkeypatch):
    monkeypatch.setattr(session, "_KEPT_HANDLES", 2)
    for name in "abca":
        client.send(name)
    node.delete_queue("a")
    client.send("a", "again")
    assert [each.text for each in node.open("a").browse()] == ["again"]
    assert node.open("b").openers() == []


def test_every_header_passes_both_ways(client, orders, node):
    node.create_queue("acks")
    headers = {
        "persistent": "false",
        "priority": "7",
        "content-type": "text/plain",
        "correlation-id": "c\\1",
        "type": "order",
        "reply-to": "/topic/branch\\replies",
        "expiration": "60000",
        "queuescope-label": "Grüße\n: x",
        "queuescope-time-to-reach-queue": "30000",
        "queuescope-app-specific": "9",
        "queuescope-extension": "AP8=",
        "queuescope-admin-queue": "/queue/acks",
        "queuescope-acknowledge": "14",
        "queuescope-journal": "true",
        "queuescope-dead-letter": "false",
        "queuescope-trace": "true",
    }
    client.send("/queue/orders", "one", headers)
    stored = orders.peek()
    assert (stored.express, stored.priority, stored.time_to_live) == (True, 7, 60)
    assert (stored.reply_to, stored.admin_queue) == ("branch\\topic$\\replies", "acks")
    assert (stored.extension, stored.acknowledge) == (b"\0\xff", Acknowledge.FULL_RECEIVE)
    assert stored.properties == {}
    client.subscribe("/queue/orders")
    assert client.take().headers == headers | {
        "destination": "/queue/orders",
        "subscription": "s",
        "message-id": stored.id,
        "content-length": "3",
        "redelivered": "false",
        "timestamp": str(round(stored.sent_at * 1000)),
        "expires": str(round(stored.expires_at * 1000)),
        "queuescope-sender": "app",
        "queuescope-source": "shop",
        "queuescope-delivery-count": "1",
    }


def test_times_in_either_spelling(client, orders):
    client.send("orders", "never", expires=0)
    client.send("orders", "later", expires=round(time.time() * 1000) + 3_600_000)
    client.send("orders", "past", expires=1)
    for name in ("queuescope-delay", "AMQ_SCHEDULED_DELAY", "x-delay"):
        client.send("orders", "delayed", {name: 90_000})
    never, later = orders.browse()
    assert never.time_to_live is None
    assert 3500 < later.time_to_live <= 3600.001
    assert [each.message.delay for each in orders.held()] == [90, 90, 90]


def test_clients_cannot_set_what_the_node_stamps(client, orders):
    claims = {"sender": "root", "source": "bank", "class": "ACK_RECEIVE"}
    client.send("orders", "", {f"queuescope-{k}": v for k, v in claims.items()}, message_id="1")
    stored = orders.peek()
    assert (stored.sender, stored.source, stored.properties) == ("app", "shop", {})
    assert stored.message_class is MessageClass.NORMAL


@pytest.mark.parametrize("version", ["1.0", "1.2"])
def test_properties_go_out_as_text_and_forge_no_header(join, orders, version):
    typed = {"n": 3, "ok": True, "price": Decimal("1.50"), "list": [1], "nul": "a\0b"}
    forged = {"queuescope-reason": "x", "ack": "7", " content-length": "0", "type:x": "y"}
    orders.send(Message(b"\0\1", properties=typed | forged))
    client = join(version)
    client.subscribe("orders")
    message = client.take()
    assert message.body == b"\0\1"
    assert [message.headers[name] for name in typed] == ["3", "true", "1.50", "[1]", "a b"]
    assert not {"queuescope-reason", "ack", " content-length", "type"} & message.headers.keys()
    assert message.headers["queuescope-property-ack"] == "7"
    client.send("orders", "", {"queuescope-property-ack": "7"})
    assert client.take().headers["queuescope-property-ack"] == "7"


@pytest.mark.parametrize("names", ["a", "ab"])
def test_pipelined_sends_share_a_commit(client, node, names, monkeypatch):
    client.wire.write(b"".join(frame("SEND", destination=name) for name in names * 100))
    client.send("a")  # the queues are open by now, and ids are reserved
    synced, write = [], Database.write

    def counting(self, job, *args, sync=False, **options):
        synced.append(sync is not False)
        return write(self, job, *args, sync=sync, **options)

    monkeypatch.setattr(Database, "write", counting)
    sends = [frame("SEND", destination=names[n % len(names)], receipt=n) for n in range(40)]
    client.wire.write(b"".join(sends))
    assert [client.reply().headers["receipt-id"] for _ in sends] == list(map(str, range(40)))
    assert sum(synced) <= 3
    assert sum(node.open(name).depth() for name in names) == 100 * len(names) + 41


@pytest.mark.parametrize("names", ["aaaa", "baab"])
def test_in_a_pipeline_each_frame_has_its_own_fate(client, node, names):
    node.create_queue("a", max_messages=2 if names == "aaaa" else 1)
    sends = [frame("SEND", destination=name, receipt=n) for n, name in enumerate(names)]
    client.wire.write(b"".join(sends))
    assert [client.reply().headers["receipt-id"] for _ in "01"] == ["0", "1"]
    error = client.error()
    assert (error["receipt-id"], error["queuescope-error"]) == ("2", "QueueFull")
    assert sum(info.depth for info in node.list_queues()) == 2


@pytest.mark.parametrize("subscribes", [True, False], ids=["activemq", "rabbitmq"])
def test_replies_reach_a_temporary_queue(client, join, node, subscribes):
    responder = join()
    responder.subscribe("/queue/ask")
    if subscribes:
        client.subscribe("/temp-queue/mine")
    client.send("/queue/ask", "ping", reply_to="/temp-queue/mine")
    reply_to = responder.take().headers["reply-to"]
    responder.send(reply_to, "pong")
    reply = client.take()
    assert (reply.body, reply.headers["destination"]) == (b"pong", "/temp-queue/mine")
    assert reply.headers["subscription"] == ("s" if subscribes else "/temp-queue/mine")
    assert "only its creator" in join().refused("SUBSCRIBE", destination=reply_to, id=1)


def test_subscribing_takes_over_a_reply_queue(client):
    client.send("/queue/ask", reply_to="/temp-queue/mine")
    client.subscribe("/temp-queue/mine")
    client.send("/temp-queue/mine")
    assert client.take().headers["subscription"] == "s"


def test_a_temporary_queue_that_has_ended_is_not_made_again(client, node):
    with node.create_temporary_queue() as replies:
        gone = f"/queue/{replies.address}"
    client.say("SEND", destination=gone)
    client.send("/queue/goes-on")
    assert "temporary-" in client.refused("SEND", destination=gone)
    assert [info.name for info in node.list_queues()] == ["goes-on"]


def test_temporary_queues_are_bounded(client, monkeypatch):
    monkeypatch.setattr(destinations, "MOST_TEMPORARIES", 1)
    client.send("/temp-topic/a")
    assert "at most 1 temporary" in client.refused("SEND", destination="/temp-queue/b")


def test_options_and_escapes_make_no_queues_of_their_own(client, node):
    node.create_queue("odd?a=b")
    for name in ("c?consumer.prefetchSize=1&a=x,y", "c%2Fd", "odd?a=b", "why?"):
        client.send(f"/queue/{name}")
    depths = {each.name: each.depth for each in node.list_queues()}
    assert depths == {"c": 1, "c/d": 1, "odd?a=b": 1, "why?": 1}


def test_an_expiration_of_0_is_time_enough_for_a_consumer_that_waits(client, monkeypatch):
    monkeypatch.setattr("engine.protocols.stomp.forms._MOMENT_SECONDS", 60)
    client.subscribe("/queue/orders")
    client.send("/queue/orders", "now or never", expiration=0)
    assert client.take().headers["expiration"] == "60000"

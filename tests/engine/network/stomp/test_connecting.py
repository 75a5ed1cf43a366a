import pytest

from engine.network.stomp import greeting
from tests.engine.network.stomp.client import frame, until


@pytest.mark.parametrize(
    ("offer", "agreed"), [(None, "1.0"), ("1.0,1.1", "1.1"), ("1.1, 1.2,2.0", "1.2")]
)
def test_the_highest_common_version_is_spoken(join, offer, agreed):
    client = join(offer)
    assert client.greeting.headers["version"] == agreed
    client.send("/queue/orders", "one", note="a:b\\c")
    client.subscribe("/queue/orders")
    assert client.take().headers["note"] == "a:b\\c"


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        ({"version": "2.0"}, "speaks STOMP 1.0, 1.1 and 1.2"),
        ({"login": ""}, "Wrong login"),
        ({"heart_beat": "fast"}, "two numbers"),
    ],
)
def test_a_bad_greeting_is_refused(join, headers, words):
    answer = join(**headers).greeting
    assert answer.command == "ERROR"
    assert words in answer.headers["message"]


def test_an_old_client_needs_no_ids_and_may_pad_its_headers(join, orders):
    orders.send_many(["one", "two"])
    client = join(None)
    client.wire.write(b"SUBSCRIBE\ndestination: /queue/orders\nack: client\n\n\0")
    client.call("ACK", message_id=client.take().headers["message-id"])
    client.call("UNSUBSCRIBE", destination="/queue/orders")
    assert [each.text for each in orders.browse()] == ["two"]


def test_heart_beats_go_out(join):
    client = join(heart_beat="0,1")
    assert client.greeting.headers["heart-beat"] == "100,0"
    assert client.wire._receive(None).strip(b"\n") == b""


def test_a_client_whose_heart_stops_loses_its_messages(join, orders, monkeypatch):
    orders.send("one")
    monkeypatch.setattr(greeting, "_GRACE_SECONDS", 0.3)
    client = join(heart_beat="100,0")
    client.say("SUBSCRIBE", destination="/queue/orders", id=1, ack="client")
    assert client.error()["queuescope-error"] == "TimedOut"
    assert orders.depth() == 1


def test_the_server_knows_users_and_subscriptions(server, client):
    client.subscribe("/queue/orders", ack="client", selector="a = 'b'")
    client.subscribe("/topic/prices", id="audit", durable="true")
    (caller,) = server.callers
    assert caller.user == "app"
    assert [(each.queue, each.notes, each.selector) for each in caller.subscriptions.values()] == [
        ("orders", ("client ack",), "a = 'b'"),
        ("topic$\\prices\\audit", ("auto ack",), None),
    ]
    client.call("UNSUBSCRIBE", id="s")
    assert list(caller.subscriptions) == ["audit"]
    client.call("DISCONNECT")
    client.wire.close()
    until(lambda: not server.callers)


@pytest.mark.parametrize(
    ("command", "headers", "words"),
    [
        ("CONNECT", {}, "no command for a connected client"),
        ("SEND", {}, "needs the header “destination”"),
        ("SEND", {"destination": "queue://c"}, "starts with /queue/"),
        ("SUBSCRIBE", {"id": "1", "destination": "a", "activemq.noLocal": "true"}, "noLocal"),
        ("SEND", {"destination": "/exchange/a"}, "starts with /queue/"),
        ("SEND", {"destination": "/queue/a,b"}, "cannot contain"),
        ("SEND", {"destination": "/queue/far\\a"}, "far"),
        ("SEND", {"destination": "/queue/a;journal"}, "a;journal"),
        ("SEND", {"destination": "a", "priority": "high"}, "a whole number, not “high”"),
        ("SEND", {"destination": "a", "expires": "9" * 400}, "milliseconds"),
        ("SEND", {"destination": "a", "queuescope-acknowledge": "16"}, "a sum of"),
        ("SEND", {"destination": "a", "queuescope-label": "x" * 250}, "249"),
        ("SEND", {"destination": "a", "queuescope-lable": "x"}, "no header"),
        ("SEND", {"destination": "a", "transaction": "t"}, "has not begun"),
        ("SUBSCRIBE", {"destination": "a"}, "needs the header “id”"),
        ("SUBSCRIBE", {"destination": "a", "id": "x" * 1001}, "1,000 characters"),
        ("SUBSCRIBE", {"destination": "a", "id": 1, "ack": "never"}, "client-individual"),
        ("SUBSCRIBE", {"destination": "a", "id": 1, "selector": "a ="}, "selector ends"),
        ("SUBSCRIBE", {"destination": "/topic/a.>", "id": 1}, "no wildcards"),
        ("SUBSCRIBE", {"destination": "/topic/a", "id": 1, "browser": "true"}, "to browse"),
        (
            "SUBSCRIBE",
            {"destination": "/topic/a", "id": 1, "activemq.subscriptionName": "n"},
            "client-id",
        ),
        ("UNSUBSCRIBE", {"id": 1}, "no subscription"),
        ("ACK", {"id": 1}, "No message"),
        ("NACK", {}, "needs the header"),
        ("COMMIT", {"transaction": "t"}, "has not begun"),
    ],
)
def test_a_faulty_frame_gets_its_reason(client, command, headers, words):
    assert words in client.refused(command, headers)


def test_what_came_before_a_malformed_frame_takes_effect(client, orders):
    client.wire.write(
        frame("SEND", None, b"one", destination="orders", receipt=1) + b"SEND\nx\n\n\0"
    )
    assert client.reply().headers == {"receipt-id": "1"}
    assert "no header" in client.error()["message"]
    assert orders.depth() == 1


def test_the_node_decides_what_is_allowed(join, orders, node):
    for command, name in ("SEND", "orders"), ("SEND", "new"), ("SUBSCRIBE", "orders"):
        assert "read-only" in join(login="reader").refused(command, destination=name, id=1)
    assert not node.exists("new")


def test_a_users_client_id_is_on_one_connection_at_a_time(join, monkeypatch):
    monkeypatch.setattr(greeting, "_LEAVING_SECONDS", 0)
    join(client_id="till")
    assert "“till” is connected already" in join(client_id="till").greeting.headers["message"]
    assert join(login="other", client_id="till").greeting.command == "CONNECTED"

import time
import uuid
from queue import SimpleQueue

import pytest
import stomp

from tests.support.servers import HOST, LOGIN, PASSWORD

PATIENCE = 20
VERSIONS = {"1.0": stomp.Connection10, "1.1": stomp.Connection11, "1.2": stomp.Connection12}


class Peer(stomp.ConnectionListener):
    """Each step waits for its receipt."""

    def __init__(self, port, version="1.2", headers=None, **options):
        self.replies, self.beats, self.inboxes = SimpleQueue(), SimpleQueue(), {}
        self.connection = VERSIONS[version]([(HOST, port)], auto_decode=False, **options)
        self.connection.set_listener("peer", self)
        self.connection.connect(LOGIN, PASSWORD, headers=headers)
        assert self.reply().headers.get("version") == version

    def on_receipt(self, frame):
        self.replies.put(frame)

    on_connected = on_error = on_receipt

    def on_message(self, frame):
        self.inboxes[frame.headers["subscription"]].put(frame)

    def on_heartbeat(self):
        self.beats.put(True)

    def reply(self):
        return self.replies.get(timeout=PATIENCE)

    def call(self, verb, *arguments, **options):
        getattr(self.connection, verb)(*arguments, receipt=str(uuid.uuid4()), **options)
        reply = self.reply()
        assert reply.cmd == "RECEIPT", reply

    def send(self, destination, *bodies, **headers):
        for body in bodies:
            self.call("send", destination, body, headers={"persistent": "true"} | headers)

    def subscribe(self, destination, ack="auto", headers=None, id="s"):
        self.inboxes[id] = SimpleQueue()
        self.call("subscribe", destination, id, ack, headers)

    def take(self, id="s"):
        return self.inboxes[id].get(timeout=PATIENCE)

    def texts(self, count, id="s"):
        return [self.take(id).body.decode() for _ in range(count)]

    def leave(self):
        if self.connection.is_connected():
            self.call("disconnect")
        self.connection.transport.io_thread.join(PATIENCE)


@pytest.fixture
def join(port):
    peers = []

    def join(*arguments, **options):
        peers.append(Peer(port, *arguments, **options))
        return peers[-1]

    yield join
    for peer in peers:
        peer.leave()


@pytest.fixture
def peer(join):
    return join()


@pytest.fixture
def queue():
    return f"/queue/{uuid.uuid4()}"


@pytest.fixture
def topic():
    return f"/topic/{uuid.uuid4()}"


@pytest.fixture
def left(join, queue):
    """What a new consumer gets, up to a marker that is sent last."""

    def left():
        peer = join()
        peer.send(queue, "end")
        peer.subscribe(queue)
        return list(iter(lambda: peer.texts(1)[0], "end"))

    return left


@pytest.mark.parametrize("version", VERSIONS)
def test_body_and_headers(join, queue, version):
    peer, body = join(version), bytes(range(256))
    headers = {"correlation-id": "c-1", "type": "order", "priority": "7", "note": "Grüße: a\\b"}
    peer.send(queue, body, **headers, **{"reply-to": "/queue/replies"})
    peer.subscribe(queue)
    message = peer.take()
    assert message.body == body
    expected = headers | {"reply-to": "/queue/replies", "persistent": "true", "destination": queue}
    assert {name: message.headers[name] for name in expected} == expected


def test_pipelined_order(peer, queue):
    sent = list(map(str, range(200)))
    for text in sent:
        peer.connection.send(queue, text, receipt=text, persistent="true")
    assert [peer.reply().headers["receipt-id"] for _ in sent] == sent
    peer.subscribe(queue)
    assert peer.texts(200) == sent


@pytest.mark.parametrize(
    ("version", "mode", "rest"),
    [
        ("1.0", "client", ["c"]),
        ("1.1", "client", ["c"]),
        ("1.2", "client", ["c"]),
        ("1.1", "client-individual", ["a", "c"]),
        ("1.2", "client-individual", ["a", "c"]),
    ],
)
def test_acknowledging(join, queue, left, version, mode, rest):
    peer = join(version)
    peer.send(queue, "a", "b", "c")
    peer.subscribe(queue, mode)
    second = [peer.take() for _ in range(3)][1].headers
    names = {"1.0": ["message-id"], "1.1": ["message-id", "subscription"], "1.2": ["ack"]}
    peer.call("ack", *(second[name] for name in names[version]))
    peer.leave()
    assert left() == rest


def test_redelivery(join, peer, queue):
    peer.send(queue, "a")
    peer.subscribe(queue, "client")
    assert peer.take().headers.get("redelivered") != "true"
    peer.leave()
    again = join()
    again.subscribe(queue)
    assert again.take().headers["redelivered"] == "true"


def test_nack_for_good(peer, queue, left):
    peer.send(queue, "a", "b")
    peer.subscribe(queue, "client-individual")
    peer.call("nack", peer.take().headers["ack"], requeue="false")
    peer.leave()
    assert left() == ["b"]


@pytest.mark.parametrize(("end", "rest"), [("commit", ["b", "c"]), ("abort", ["a", "b"])])
def test_transactions(peer, queue, left, end, rest):
    peer.send(queue, "a", "b")
    peer.subscribe(queue, "client-individual")
    peer.call("begin", "t")
    peer.call("ack", peer.take().headers["ack"], transaction="t")
    peer.send(queue, "c", transaction="t")
    peer.call(end, "t")
    peer.leave()
    assert left() == rest


def test_prefetch(peer, queue, left):
    peer.send(queue, "a", "b")
    peer.subscribe(queue, "client", {"activemq.prefetchSize": 1})
    assert peer.texts(1) == ["a"]
    assert left() == ["b"]


def test_expiry(peer, queue, left):
    peer.send(queue, "stale", expires=1)
    peer.send(queue, "fresh", expires=round(time.time() + 3600) * 1000)
    assert left() == ["fresh"]


@pytest.mark.parametrize(
    ("selector", "chosen"),
    [
        ("qty = '10'", ["10"]),
        ("qty LIKE '1%' OR qty IN ('2')", ["2", "10"]),
        ("2.1 < qty", ["10", "2.5"]),
        ("qty = TRUE", ["true"]),
        ("JMSPriority > 4 OR qty IS NULL", []),
    ],
)
def test_selectors(peer, queue, selector, chosen):
    for qty in ("2", "10", "2.5", "many", "true"):
        peer.send(queue, qty, qty=qty)
    peer.send(queue, "end", qty="0", last="yes")
    peer.subscribe(queue, headers={"selector": f"({selector}) OR last = 'yes'"})
    assert list(iter(lambda: peer.texts(1)[0], "end")) == chosen


def test_a_topic_with_a_selector(peer, topic):
    peer.subscribe(topic, id="all")
    peer.subscribe(topic, headers={"selector": "color = 'red'"}, id="red")
    for color in ("blue", "red"):
        peer.send(topic, color, color=color)
    assert (peer.texts(2, "all"), peer.texts(1, "red")) == (["blue", "red"], ["red"])


def test_a_durable_subscription(join, peer, topic):
    identity, durable = {"client-id": str(uuid.uuid4())}, {"activemq.subscriptionName": "audit"}
    first = join(headers=identity)
    first.subscribe(topic, headers=durable)
    first.leave()
    peer.send(topic, "kept")
    second = join(headers=identity)
    second.subscribe(topic, headers=durable)
    assert second.texts(1) == ["kept"]
    second.call("unsubscribe", "s")
    second.call("unsubscribe", "s", durable)
    peer.send(topic, "missed")
    second.subscribe(topic, headers=durable)
    peer.send(topic, "new")
    assert second.texts(1) == ["new"]


def test_browsing(peer, queue, left):
    peer.send(queue, "a", "b")
    peer.subscribe(queue, headers={"browser": "true"})
    assert peer.texts(2) == ["a", "b"]
    assert peer.take().headers["browser"] == "end"
    assert left() == ["a", "b"]


def test_request_and_reply(join, peer, queue):
    peer.subscribe("/temp-queue/replies")
    peer.send(queue, "ping", **{"reply-to": "/temp-queue/replies"})
    responder = join()
    responder.subscribe(queue)
    responder.send(responder.take().headers["reply-to"], "pong")
    assert peer.texts(1) == ["pong"]


def test_heart_beats(join):
    assert join(heartbeats=(0, 500), heart_beat_receive_scale=40).beats.get(timeout=PATIENCE)


def test_an_error_frame(peer):
    peer.connection.commit("unknown", receipt="r")
    error = peer.reply()
    assert (error.cmd, error.headers["receipt-id"]) == ("ERROR", "r")
    peer.connection.transport.disconnect_socket()

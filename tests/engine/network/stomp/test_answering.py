"""An ACK or a NACK takes the message that it names, and no other."""

import pytest

from engine import Message
from engine.protocols.stomp.frames import encode


def bring(node, queue, *ids):
    """As from a broker, whose ids they keep."""
    node.actions.deliver(queue, [Message(id, id=id, properties={"id": "1"}) for id in ids])


def locked(queue):
    return [each.message.id for each in queue.held()]


@pytest.mark.parametrize(
    ("version", "header"),
    [("1.0", "message-id"), ("1.1", "message-id"), ("1.2", "message-id"), ("1.2", "id")],
)
def test_an_id_of_digits_names_its_own_message(join, node, orders, version, header):
    bring(node, orders, "2", "1", "1001", "3")
    client = join(version)
    client.subscribe("orders", ack="client-individual")
    assert client.texts(4) == ["2", "1", "1001", "3"]
    client.call("ACK", {header: "2"})
    client.call("ACK", {header: "1001"})
    client.call("NACK", {header: "3"}, requeue="false")
    assert locked(orders) == ["1"]
    assert node.open("orders;deadletter").peek().id == "3"


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2"])
@pytest.mark.parametrize("command", ["ACK", "NACK"])
def test_an_answer_may_repeat_all_of_the_headers(join, node, orders, version, command):
    bring(node, orders, "first", "second")
    client = join(version)
    client.subscribe("orders", ack="client-individual")
    _, second = client.take(), client.take()
    assert (second.headers["content-length"], second.headers["id"]) == ("6", "1")
    more = {"receipt": "repeated", "requeue": "false"}
    client.wire.write(encode(command, second.headers | more, b"", version))
    assert client.reply().headers == {"receipt-id": "repeated"}
    assert locked(orders) == ["first"]


def test_a_late_answer_spares_the_copy_of_another_subscription(join, node):
    client = join("1.1")
    for id in ("ended", "other"):
        client.subscribe("/topic/prices", id=id, ack="client", durable="true")
    client.send("/topic/prices", "up")
    id = client.take().headers["message-id"]
    client.take()
    client.call("UNSUBSCRIBE", id="ended")
    client.call("ACK", message_id=id, subscription="ended")
    assert locked(node.open("topic$\\prices\\other")) == [id]

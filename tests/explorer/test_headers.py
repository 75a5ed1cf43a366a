from engine import Message
from engine.brokers.driver import RawMessage
from engine.brokers.rabbitmq.mapping import message_of
from engine.protocols.amqp.head import Head
from explorer.shared.headers import header_texts


def published(**native):
    head = bytes(Head(native, []))
    return message_of(RawMessage(head, b"", routing_key=b"work", exchange=b""))


def test_a_brokers_message_shows_only_what_was_set():
    assert set(header_texts(published(), on_broker=True)) == {"exchange", "routing_key", "size"}
    texts = header_texts(published(priority=b"\4", delivery_mode=b"\1"), on_broker=True)
    assert (texts["priority"], texts["express"]) == ("4", "not persistent")
    own = Message(priority=7, extension=b"\1", app_specific=3, delivery_count=2, key=5)
    shown = {"priority", "express", "size", "delivery_count", "app_specific", "extension"}
    assert set(header_texts(own, on_broker=True)) == shown


def test_a_nodes_message_shows_its_whole_model():
    texts = header_texts(Message(key=5), on_broker=False)
    assert set(texts) == {"priority", "express", "message_class", "size", "delivery_count", "key"}

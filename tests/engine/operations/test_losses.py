from msgspec.structs import replace

from engine import QueueKind, connect
from engine.operations import losses


def test_a_topic_counts_the_messages_of_its_subscriptions_once(node_path):
    with connect(node_path) as node:
        topic = node.create_topic("prices")
        audit, _ = topic.subscribe("audit"), topic.subscribe("billing")
        topic.send_many(["a", "b", "c", "d", "e"])
        with audit.consumer("client") as consumer:
            consumer.reject(consumer.receive())
        assert losses.of_deleting([topic.info()], "it", node.describe()) == (
            "Delete it with 9 messages",
            "Also deleted: 2 subscriptions, 1 dead letter.",
            "",
        )
        both = losses.of_deleting([topic.info(), audit.info()], "them", node.describe())
        assert both.action == "Delete them with 9 messages"


def test_a_purge_spares_what_is_held_and_closing_does_not(node_path):
    with connect(node_path) as node, node.transaction() as transaction:
        queue = node.create_temporary_queue()
        assert losses.of_closing([queue.info()]) is None
        queue.send_many(["a", "b", "c"])
        queue.receive(transaction=transaction)
        infos = [queue.info()]
        loss = losses.of_purging(infos, "it")
        assert loss.action == "Purge 2 messages from it"
        assert loss.caution == "Open transactions keep the 1 message that they hold."
        assert losses.of_closing(infos).action == "Discard 3 messages in 1 temporary queue"
        assert losses.final_if_temporary(infos).startswith("This is final.")


def test_a_count_that_a_broker_did_not_tell_is_not_given_as_0(node_path):
    with connect(node_path) as node:
        info = node.create_queue("orders").info()
    info = replace(info, kind=QueueKind.BROKER, unknown=("depth", "locked"))
    loss = losses.of_deleting([info], "it", [info])
    assert loss.action == "Delete it with an unknown number of messages"
    assert loss.caution.endswith("They hold an unknown number of messages.")

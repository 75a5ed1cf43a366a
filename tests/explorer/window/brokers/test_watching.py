import pytest

from engine.api.routing import Binding
from engine.brokers.rabbitmq.taps.firehose import RabbitFirehose
from explorer.features.monitor import feed
from tests.explorer.window.driver import cells
from tests.support.rabbit_witness import Witness


@pytest.fixture
def publish(rabbit, rabbitmq):
    """Publishes to "amq.topic", which passes "eu.*" to the queue "shop"."""
    rabbit.create_queue("shop")
    rabbit.routing.bind(Binding("amq.topic", "shop", "eu.*"))
    with Witness(rabbitmq, rabbit.name.rpartition(" ")[2]) as witness:
        yield lambda key, body: witness.channel.basic_publish("amq.topic", key, body)


def open_broker(ui, rabbit):
    ui.workspace.open_file(rabbit.location)
    ui.until(lambda: ui.workspace.open_node.name == rabbit.name)
    ui.settle()


def strip(ui):
    (only,) = ui.until(lambda: list(ui.feed.watches.strips.values()))
    return only


def test_a_watched_queues_arrivals_are_shown_whole_and_recorded(
    ui, node, rabbit, publish, monkeypatch
):
    monkeypatch.setattr(feed, "_LONG_BODIES_BYTES", 8000)
    open_broker(ui, rabbit)
    ui.go("shop")
    ui.push(ui.feed, "Watch")
    ui.reads(strip(ui).spots, "sent straight to the queue")
    ui.click(strip(ui).record)
    dialog = ui.dialog()
    ui.fill(dialog.node, node.name)
    ui.submit(dialog)
    bodies = ["short", "a line\n" * 700, "another\n" * 700]
    for body in bodies:
        publish("eu.a", body)
    ui.reads(strip(ui).counts, "3 seen, 3 recorded")
    ui.until(lambda: (item := ui.item("recorded-shop", node.name)) and item.info.depth == 3)
    ui.shows(ui.feed.table, 1, "shop", "shop", "shop")
    ui.row(ui.feed.table, 0)
    ui.reads(ui.body, "another")
    assert ui.workspace.shown.message.text == bodies[2]
    ui.row(ui.feed.table, 2)
    ui.sees(ui.body, "short")
    ui.row(ui.feed.table, 1)
    ui.until(lambda: ui.workspace.shown.message.headers_only)
    ui.click(strip(ui).stop)
    ui.says("Recorded 3 messages")
    assert [each.text for each in node.open("recorded-shop").browse()] == bodies
    assert [each.delivery_count for each in rabbit.open("shop").receive_many(5)] == [1, 1, 1]

    ui.context(ui.tree, "Watch Arrivals")
    ui.reads(strip(ui).counts, "0 seen")
    rabbit.open("shop").delete()
    ui.reads(ui.window.problem, "Stopped watching “shop”")
    assert not ui.feed.watches.strips


def test_the_firehose_shows_what_no_queue_took_and_is_put_back(ui, rabbit, publish):
    open_broker(ui, rabbit)
    ui.go("shop")
    ui.menu("Broker", "Watch Arrivals")
    ui.click(strip(ui).firehose)
    ui.confirm("Turn on the firehose")
    ui.until(lambda: [each.uses_firehose for each in ui.workspace.watches.all] == [True])
    publish("us.a", "lost")
    ui.shows(ui.feed.table, 1, "No queue")
    assert cells(ui.feed.table, 2) == ["key “us.a” at amq.topic: lost"]
    ui.row(ui.feed.table, 0)
    ui.reads(ui.inspector.note, "Not to “shop”: Word 1 is “us”, not “eu”.")
    ui.menu("File", "Close Node")
    ui.until(lambda: not rabbit.firehose.is_on())


def test_a_firehose_that_was_left_on_is_offered_to_be_turned_off(ui, rabbit, monkeypatch):
    with monkeypatch.context() as dying:
        dying.setattr(RabbitFirehose, "turn_off", lambda self: None)
        rabbit.watch_firehose().close()
    open_broker(ui, rabbit)
    ui.confirm("Turn the firehose off?")
    ui.says("Turned the firehose off")
    assert not rabbit.firehose.is_on()

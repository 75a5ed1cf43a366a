import pytest

from engine import connect
from engine.api.routing import Binding
from engine.model import errors
from engine.operations import undo
from tests.support.rabbit_witness import QUORUM, Witness, until

ODD_NAMES = [
    ".",
    "..",
    "a/b",
    "../vhosts",
    "%2F",
    "%",
    "a b?#",
    "Ünï😀",
    "x" * 255,
    " ",
    "a\0b",
    "A",
]


@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_an_odd_name_addresses_its_own_queue(witness, rabbit, name):
    queue = rabbit.create_queue(name)
    witness.channel.queue_bind(name, "amq.direct", "odd")
    queue.send(b"0")
    assert (queue.info().address, queue.peek().body, witness.depth(name)) == (name, b"0", 1)
    assert name in [each.name for each in rabbit.driver.queues()]
    with pytest.raises(errors.QueueExists):
        rabbit.create_queue(name)
    queue.delete()
    assert not rabbit.exists(name)
    undo.undo(rabbit)
    witness.channel.basic_publish("amq.direct", "odd", b"1")
    assert witness.numbers(name) == [0, 1]


@pytest.mark.parametrize("name", ["", "near\n", "ne\rar", "é" * 128, "\ud800"], ids=ascii)
def test_a_name_that_the_broker_would_change_reaches_no_queue(witness, driver, name):
    witness.queue(1, name="near")
    with pytest.raises(errors.InvalidAddress):
        driver.create(name, {})
    assert driver.queue(name) is None
    for attempt in (driver.purge, driver.delete, lambda name: next(driver.look(name, None))):
        with pytest.raises(errors.QueueNotFound):
            attempt(name)
    assert witness.numbers("near") == [0]


def test_the_broker_s_own_names_can_be_used_but_not_made(witness, rabbit):
    with pytest.raises(errors.InvalidAddress, match="for itself"):
        rabbit.create_queue("amq.mine")
    name = witness.channel.queue_declare("", durable=True).method.queue
    rabbit.open(name).send(b"0")
    assert witness.numbers(name) == [0]


def test_settings_become_arguments(witness, rabbit):
    given = {"max_messages": 5, "max_bytes": 2**40, "queue_type": "quorum", "label": ""}
    queue = rabbit.create_queue("limited", **given, arguments={"x-message-ttl": 9000})
    listed = witness.web.get(f"queues/{witness.host}/limited").json()
    assert listed["durable"]
    assert listed["arguments"] == {
        "x-queue-type": "quorum",
        "x-max-length": 5,
        "x-max-length-bytes": 2**40,
        "x-overflow": "reject-publish",
        "x-message-ttl": 9000,
    }
    info = queue.info()
    assert (info.settings.max_messages, info.settings.max_bytes) == (5, 2**40)
    assert {("Type", "quorum"), ("x-message-ttl", "9000")} <= set(info.traits)
    dropping = rabbit.open(witness.queue(0, {"x-max-length": 5}))
    assert dropping.info().settings.max_messages is None


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"journal": True}, errors.Unsupported),
        ({"max_messages": 1, "queue_type": "stream"}, errors.Unsupported),
        ({"max_messages": 0}, errors.InvalidSetting),
        ({"queue_type": "lazy"}, errors.InvalidSetting),
        ({"arguments": {"x-max-length": "many"}}, errors.InvalidSetting),
        ({"arguments": {"a": object()}}, errors.InvalidSetting),
        ({"max_messages": 1, "arguments": {"x-overflow": "drop-head"}}, errors.InvalidSetting),
    ],
)
def test_a_setting_that_would_not_be_kept_makes_no_queue(rabbit, settings, error):
    with pytest.raises(error):
        rabbit.create_queue("refused", **settings)
    assert not rabbit.exists("refused")


def test_a_deleted_queue_comes_back_as_its_owner_declares_it(witness, rabbit):
    arguments = QUORUM | {"x-max-length": 9, "x-dead-letter-exchange": "dead"}
    name = witness.queue(2, arguments)
    witness.channel.exchange_declare("passing", "fanout")
    witness.channel.queue_bind(name, "passing")
    witness.channel.queue_bind(name, "amq.headers", "", {"x-match": "all", "n": 1})
    rabbit.open(name).delete()
    witness.channel.exchange_delete("passing")
    undo.undo(rabbit)
    witness.queue(0, arguments, name)
    [binding] = next(e for e in rabbit.routing.exchanges() if e.name == "amq.headers").bindings
    assert (binding.destination, binding.arguments) == (name, {"x-match": "all", "n": 1})
    assert witness.numbers(name) == [0, 1]


def test_a_purge_spares_what_a_consumer_holds(witness, driver):
    queue = witness.queue(3)
    with witness.connection.channel() as channel:
        channel.basic_get(queue)
        assert driver.purge(queue) == 2
    assert witness.numbers(queue) == [0]


def test_the_list_has_counts_once_the_broker_reports_them(witness, driver):
    queue = witness.queue(12)
    witness.channel.basic_get(queue, auto_ack=True)
    assert driver.queue(queue).ready == 11

    def counts():
        facts = next(each for each in driver.queues() if each.name == queue)
        return facts.ready, facts.size, facts.departed

    assert until(lambda: counts() == (11, 13, 1))


def test_exchanges_and_bindings(witness, rabbit):
    routing, queue = rabbit.routing, witness.queue()
    routing.create_exchange("a/b", "topic")
    routing.create_exchange("inner", "fanout")
    with pytest.raises(errors.QueueExists):
        routing.create_exchange("inner", "fanout")
    outer, inner = Binding("a/b", "inner", "#.%é/x", to_exchange=True), Binding("inner", queue)
    routing.bind(outer)
    routing.bind(inner)
    witness.channel.queue_bind(queue, "inner", "k", {"n": 1})
    witness.channel.basic_publish("a/b", "any.%é/x", b"0")
    assert witness.numbers(queue) == [0]
    for binding in (outer, inner, Binding("inner", queue, "k", arguments={"n": 1})):
        assert binding in [each for exchange in routing.exchanges() for each in exchange.bindings]
        routing.unbind(binding)
    assert not any(each.bindings for each in routing.exchanges() if each.name in ("a/b", "inner"))
    routing.delete_exchange("a/b")
    for attempt in (lambda: routing.bind(outer), lambda: routing.delete_exchange("a/b")):
        with pytest.raises(errors.QueueNotFound, match="exchange"):
            attempt()
    for name in ("", "amq.direct"):
        with pytest.raises(errors.AccessDenied):
            routing.delete_exchange(name)


def test_a_virtual_host_goes_only_when_it_has_no_queues(rabbitmq, rabbit):
    routing = rabbit.routing
    routing.create_virtual_host("shop/é")
    with connect(routing.virtual_hosts()["shop/é"], password="guest") as shop:
        queue = shop.create_queue("orders")
        with Witness(rabbitmq, "shop/é") as inside:
            assert inside.depth("orders") == 0
        with pytest.raises(errors.AccessDenied, match="has queues"):
            routing.delete_virtual_host("shop/é")
        queue.delete()
    routing.delete_virtual_host("shop/é")
    assert "shop/é" not in routing.virtual_hosts()
    for attempt in (routing.create_virtual_host, routing.delete_virtual_host):
        with pytest.raises(errors.InvalidAddress):
            attempt("..")

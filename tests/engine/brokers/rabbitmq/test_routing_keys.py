"""Whatever puts a message back keeps its routing key, and no other queue gets a copy."""

from uuid import uuid4

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from engine import Message, connect
from engine.brokers.driver import RawMessage
from engine.brokers.undo_store import UndoBatch
from engine.model import errors, extension
from engine.operations import dead_letters, transfer, undo
from engine.operations.files.exporting import export_messages
from engine.operations.files.importing import import_messages
from engine.signing import Status, sign, verify
from tests.engine.security.support import certificate_file
from tests.support.rabbit_witness import QUORUM, until


class Shop:
    """`work` is fed by a direct exchange, and dead-letters into `dead`, both by one key."""

    def __init__(self, witness, arguments=None):
        self.witness, channel = witness, witness.channel
        self.key, self.exchange, deaths = (uuid4().hex for _ in range(3))
        self.work = witness.queue(0, {"x-dead-letter-exchange": deaths} | (arguments or {}))
        self.dead = witness.queue()
        for exchange, queue in ((self.exchange, self.work), (deaths, self.dead)):
            channel.exchange_declare(exchange, "direct")
            channel.queue_bind(queue, exchange, self.key)

    def publish(self, count):
        for number in range(count):
            self.witness.channel.basic_publish(self.exchange, self.key, b"%d" % number)
        until(lambda: self.witness.depth(self.work) == count)

    def fail(self, count):
        for _ in range(count):
            self.witness.kill_first(self.work)
        until(lambda: self.witness.depth(self.dead) == count)


def keys_in(witness, queue):
    return [method.routing_key for method, *_ in witness.drain(queue)]


def limited(witness, configure="^$", write=".*"):
    user = witness.add_user("management")
    witness.put(f"permissions/{witness.host}/{user}", configure=configure, write=write, read=".*")
    return connect(witness.url.replace("guest", user, 1), password="guest")


@pytest.fixture(params=["all rights", "no configure right"])
def user(request, witness, rabbit):
    with rabbit if request.param == "all rights" else limited(witness) as node:
        yield node


@pytest.mark.parametrize("has_namesake", [False, True])
@pytest.mark.parametrize("arguments", [{}, QUORUM], ids=str)
def test_replayed_messages_that_fail_again_die_again(witness, user, arguments, has_namesake):
    shop = Shop(witness, arguments)
    bystander = witness.queue(name=shop.key if has_namesake else None)
    shop.publish(5)
    shop.fail(5)
    assert dead_letters.replay(user.open(shop.dead)).done == 5
    assert undo.undo(user).done == undo.redo(user).done == 5
    shop.fail(5)
    assert sorted(witness.numbers(shop.dead)) == list(range(5))
    assert witness.depth(bystander) == 0
    assert not any(each.name.startswith("queuescope") for each in user.routing.exchanges())


def test_every_way_back_keeps_the_key(witness, user, orders, tmp_path):
    shop = Shop(witness)
    work, parked = user.open(shop.work), user.open(witness.queue())
    neighbour = witness.queue()

    def edit():
        message = work.peek()
        transfer.edit(work, message.key, replace(message, body=b"9"))

    def through_a_file():
        export_messages(work, tmp_path / "work.jsonl")
        work.purge()
        import_messages(work, tmp_path / "work.jsonl")

    for way in (
        lambda: (transfer.delete(work, None), undo.undo(user)),
        lambda: (work.purge(), undo.undo(user)),
        lambda: (transfer.move(work, parked), undo.undo(user)),
        lambda: (transfer.move(work, parked), transfer.move(parked, work)),
        lambda: (transfer.move(work, orders), transfer.move(orders, work)),
        lambda: work.send(work.receive()),
        edit,
        through_a_file,
    ):
        shop.publish(1)
        witness.channel.queue_bind(neighbour, shop.exchange, shop.key)
        way()
        witness.channel.queue_unbind(neighbour, shop.exchange, shop.key)
        assert work.peek().routing_key == shop.key
        assert work.peek().exchange == ("" if "guest@" not in user.location else shop.exchange)
        assert keys_in(witness, shop.work) == [shop.key]
        assert witness.depth(neighbour) == parked.depth() == 0


def test_a_job_that_fails_keeps_the_key_of_what_it_publishes_again(witness, user):
    shop = Shop(witness, QUORUM | {"x-delivery-limit": 0})
    shop.publish(2)
    with pytest.raises(errors.QueueFull):
        transfer.move(user.open(shop.work), user.open(witness.queue(1, {"x-max-length": 1})))
    assert keys_in(witness, shop.work) == [shop.key] * 2


@pytest.mark.parametrize("stays_locally", [False, True])
def test_a_dead_letter_gets_back_the_key_that_its_death_replaced(
    witness, rabbit, orders, stays_locally
):
    dead = rabbit.open(witness.queue())
    shop = Shop(witness, {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead.address})
    shop.publish(1)
    witness.kill_first(shop.work)
    until(dead.depth)
    if stays_locally:
        transfer.move(dead, orders)
        transfer.move(orders, rabbit.open(shop.work))
    else:
        dead_letters.replay(dead)
    assert rabbit.open(shop.work).peek().exchange == shop.exchange
    assert keys_in(witness, shop.work) == [shop.key]


def test_mixed_keys_keep_their_order_and_tell_twins_apart(witness, user):
    source, target = user.open(witness.queue()), user.open(witness.queue())
    keys = ["a", "", "é" * 127, "b", "a.b"]
    witness.channel.exchange_declare(source.address, "fanout")
    witness.channel.queue_bind(source.address, source.address)
    for key in keys:
        witness.channel.basic_publish(source.address, key, b"same")
    until(lambda: source.depth() == 5)
    assert transfer.move(source, target, [list(source.browse())[3].key]).done == 1
    assert transfer.move(source, target).done == undo.undo(user).done == 4
    assert keys_in(witness, target.address) == ["b"]
    assert keys_in(witness, source.address) == [key for key in keys if key != "b"]


def test_a_moved_message_still_dies_where_only_the_queue_s_name_is_bound(witness, user):
    shop, dead = Shop(witness), witness.queue()
    target = witness.queue(0, {"x-dead-letter-exchange": "amq.direct"})
    witness.channel.queue_bind(dead, "amq.direct", target)
    shop.publish(1)
    transfer.move(user.open(shop.work), user.open(target))
    witness.kill_first(target)
    assert until(lambda: witness.numbers(dead)) == [0]


def test_a_key_that_cannot_be_used_waits_in_a_header(witness, rabbit):
    source, parked, last = witness.queue(1), witness.queue(), witness.queue()
    with limited(witness) as user:
        transfer.move(user.open(source), user.open(parked))
        assert undo.undo(user).done == undo.redo(user).done == 1
    assert witness.depth(source) == 0
    transfer.move(rabbit.open(parked), rabbit.open(last))
    [(method, properties, _)] = witness.drain(last)
    assert (method.routing_key, properties.headers) == (source, None)


def test_a_replay_that_would_lose_a_needed_key_is_refused(witness):
    shop = Shop(witness)
    witness.queue(name=shop.key)
    shop.publish(1)
    shop.fail(1)
    refusal = pytest.raises(errors.AccessDenied, match="dead-letters by the routing key")
    with limited(witness, ".*", r"^amq\.default$|^" + shop.work) as user, refusal:
        dead_letters.replay(user.open(shop.dead))
    assert [witness.depth(each) for each in (shop.dead, shop.work, shop.key)] == [1, 0, 0]


@pytest.mark.parametrize("ending", [".jsonl", ".csv"])
def test_exchange_and_key_are_headers_that_stay(witness, rabbit, orders, tmp_path, ending):
    source, target = rabbit.open(witness.queue()), rabbit.open(witness.queue())
    witness.channel.queue_bind(source.address, "amq.fanout")
    sent = [("amq.fanout", key) for key in ("", " 1 ", target.address)] + [("", source.address)]
    for exchange, key in sent:
        witness.channel.basic_publish(exchange, key, b"same")
    until(lambda: source.depth() == 4)
    assert len(list(source.browse("@exchange = 'amq.fanout' AND @routing_key <> ''"))) == 2
    export_messages(source, tmp_path / f"all{ending}")
    import_messages(orders, tmp_path / f"all{ending}")
    transfer.copy(orders, target)
    for queue in (source, orders, target):
        assert [(each.exchange, each.routing_key) for each in queue.browse()] == sent
    assert [properties.headers for _, properties, _ in witness.drain(target.address)] == [None] * 4
    source.delete()


def test_a_key_that_is_not_text_keeps_its_bytes(driver, orders):
    orders.send(driver.message(RawMessage(b"\0\0", b"", routing_key=b"a\xff")))
    assert orders.peek().routing_key == r"a\xff"
    assert driver.raw_message(orders.peek()).routing_key == b"a\xff"


def test_a_signature_survives_with_a_key(witness, rabbit, tmp_path):
    queue = rabbit.open(witness.queue())
    queue.send(sign(Message("pay", routing_key="a.b"), certificate_file(tmp_path, "billing")))
    assert queue.peek().routing_key == "a.b"
    assert verify(queue.peek(), ()).status is Status.UNTRUSTED  # rather than broken


def test_a_key_that_was_stored_in_the_extension_is_found(witness, rabbit, orders, monkeypatch):
    stored = Message("old", extension=b"\0AMQP-0-9-1\0key\3a.b\0\0")
    with monkeypatch.context() as patch:  # so that it is stored with no header for the key
        patch.setattr("engine.model.message.routing_key_in", lambda _: None)
        orders.send(replace(stored, routing_key=None))
    assert orders.peek().routing_key == "a.b"
    assert orders.peek().extension == stored.extension
    assert sum(map(len, orders.keys("@routing_key = 'a.b'"))) == 1
    transfer.move(orders, target := rabbit.open(witness.queue()))
    assert keys_in(witness, target.address) == ["a.b"]


def test_what_was_stored_without_a_key_goes_by_the_queue_s_name(witness, driver):
    queue = witness.queue()
    released = msgpack.encode({"source": queue, "taken": [[b"\0\0", b"0", 1, "", False]]})
    kept_locally = replace(
        driver.message(RawMessage(b"\0\0", b"1")), extension=extension.AMQP + b"\0\0"
    )
    driver.publish(
        queue, [*msgpack.decode(released, type=UndoBatch).taken, driver.raw_message(kept_locally)]
    )
    assert keys_in(witness, queue) == [queue, queue]


def twins(witness):
    """A queue with two messages that differ only in their exchange."""
    queue = witness.queue()
    for exchange in ("amq.direct", "amq.topic"):
        witness.channel.queue_bind(queue, exchange, queue)
        witness.channel.basic_publish(exchange, queue, b"same")
    until(lambda: witness.depth(queue) == 2)
    return queue


@pytest.mark.parametrize(
    "take",
    [
        lambda queue, selector: queue.receive(selector=selector),
        lambda queue, selector: transfer.delete(queue, selector),
    ],
)
def test_the_exchange_alone_tells_two_messages_apart(witness, rabbit, take):
    take(rabbit.open(queue := twins(witness)), "@exchange = 'amq.topic'")
    assert [method.exchange for method, *_ in witness.drain(queue)] == ["amq.direct"]


def test_an_undo_leaves_a_twin_from_another_exchange(witness, rabbit):
    source, target = rabbit.open(twins(witness)), rabbit.open(witness.queue())
    for exchange in ("amq.direct", "amq.topic"):
        assert transfer.move(source, target, f"@exchange = '{exchange}'").done == 1
    assert undo.undo(rabbit).done == 1
    assert (source.peek().exchange, target.peek().exchange) == ("amq.topic", "amq.direct")

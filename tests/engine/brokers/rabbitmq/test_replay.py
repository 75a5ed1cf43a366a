import pytest
from pika import BasicProperties

from engine import InvalidAddress, QueueNotFound
from engine.operations import dead_letters, undo
from engine.protocols.amqp import fields
from engine.protocols.amqp.head import Head
from tests.support import failed
from tests.support.rabbit_witness import Raw, until


def raw_messages(rabbit, name):
    return [raw for page in rabbit.driver.look(name, None) for raw in page]


def test_all_but_the_failure_keeps_its_bytes(witness, rabbit):
    error, sales = witness.queue(), witness.queue()
    own = [(b"narrow", b"s\0\7"), (b"single", b"f\x3f\xc0\0\0"), (b"zz", b"S\0\0\0\1\xff")]
    marks, _ = fields.encode_each(failed.rebus(sales).items())
    native = {"message_id": b"m1", "user_id": rabbit.driver._publisher.user, "app_id": b"shop"}
    head = bytes(Head(native, sorted(own + marks)))
    witness.send(error, b"\0body", properties=Raw(head))
    dead_letters.replay(rabbit.open(error))
    [back] = raw_messages(rabbit, sales)
    kept = sorted(own + [each for each in marks if each[0] == b"rbs2-msg-type"])
    assert (back.head, back.body) == (bytes(Head(native, kept)), b"\0body")
    assert back.routing_key == sales.encode()  # and not the error queue's name
    undo.undo(rabbit)
    [again] = raw_messages(rabbit, error)
    assert (again.head, again.routing_key) == (head, error.encode())


def test_spring_s_exchange_and_key_lead_to_one_queue_only(witness, rabbit):
    error, sales, audit = (witness.queue() for _ in range(3))
    witness.channel.exchange_declare(shop := f"{error}.shop", "topic")
    for queue, key in ((sales, "order.*"), (audit, "*.paid"), (error, "#")):
        witness.channel.queue_bind(queue, shop, key)
    for key in ("order.placed", "order.paid", "nothing"):
        witness.send(error, key.encode(), headers=failed.spring(shop, key))
    with pytest.raises((InvalidAddress, QueueNotFound)) as refusal:
        dead_letters.replay(rabbit.open(error))
    assert all(f"“{each}”" in str(refusal.value) for each in (sales, audit, "nothing"))
    assert [witness.depth(each) for each in (error, sales, audit)] == [2, 1, 0]
    with pytest.raises(QueueNotFound):
        dead_letters.replay(rabbit.open(error), to=sales)
    assert [witness.depth(each) for each in (error, sales, audit)] == [1, 2, 0]
    back = [(each.exchange, each.routing_key) for each in rabbit.open(sales).browse()]
    assert back == [(shop, "order.placed"), (shop, "order.paid")]


def test_a_wait_for_a_retry_gives_neither_origin_nor_lifetime(witness, rabbit):
    error, sales = witness.queue(), witness.queue()
    waited = failed.death("wait", "expired") | {"original-expiration": "1"}
    witness.send(error, b"0", headers=failed.masstransit(sales) | {"x-death": [waited]})
    witness.send(error, b"1", headers={"x-death": [waited, failed.death(sales)]})
    assert dead_letters.replay(rabbit.open(error)).done == 2
    back = [
        (each.time_to_live, "x-death" in each.properties) for each in rabbit.open(sales).browse()
    ]
    assert back == [(None, False)] * 2


def test_a_celery_task_starts_its_retries_again_and_comes_by_an_address_that_lasts(witness, rabbit):
    dead = witness.queue()
    work = witness.queue(0, {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead})
    witness.channel.exchange_declare(tasks := f"{work}.tasks", "topic")
    witness.channel.queue_bind(work, tasks, "shop.#")
    witness.channel.basic_publish(
        tasks, "shop.pay", b"[]", BasicProperties(headers=failed.celery())
    )
    witness.kill_first(work)
    until(lambda: witness.depth(dead))
    dead_letters.replay(rabbit.open(dead))
    [back] = raw_messages(rabbit, work)
    assert dict(Head.parse(back.head).headers)[b"retries"] == b"I\0\0\0\0"
    assert rabbit.open(work).peek().properties == failed.celery() | {"retries": 0}
    delivery, _, _ = witness.channel.basic_get(work)
    assert (delivery.exchange, delivery.routing_key) == (tasks, "shop.pay")

    witness.channel.basic_reject(delivery.delivery_tag, requeue=False)
    witness.channel.queue_bind(other := witness.queue(), tasks, "#")
    until(lambda: witness.depth(dead))
    dead_letters.replay(rabbit.open(dead))
    delivery, _, _ = witness.channel.basic_get(work, auto_ack=True)
    assert (delivery.exchange, delivery.routing_key, witness.depth(other)) == ("", work, 0)


def test_a_paced_replay_lets_go_of_the_messages_between_its_spells(witness, rabbit, monkeypatch):
    monkeypatch.setattr(dead_letters, "_HOLD_SECONDS", 0.002)
    error, sales = witness.queue(), witness.queue()
    witness.send(error, *(b"%d" % n for n in range(5)), headers=failed.nservicebus(sales))
    holds, hold = [], rabbit.driver.hold
    monkeypatch.setattr(rabbit.driver, "hold", lambda **how: holds.append(how) or hold(**how))
    assert dead_letters.replay(rabbit.open(error), rate=1000).done == 5
    assert (len(holds), witness.numbers(sales)) == (3, [0, 1, 2, 3, 4])

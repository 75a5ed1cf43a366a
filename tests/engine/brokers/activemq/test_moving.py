import time

from engine.operations import dead_letters, transfer, undo
from engine.protocols.openwire import commands as wire
from tests.engine.brokers.activemq.support import (
    Stomp,
    counts,
    driver_of,
    fill,
    look,
    messages,
    texts,
)
from tests.engine.operations.support import groups_of
from tests.engine.support import eventually

DEAD = "ActiveMQ.DLQ"


def dead_letters_of(driver, queue, count):
    while (
        len(own := [x for x in look(driver, DEAD) if driver.message(x).destination == queue])
        < count
    ):
        time.sleep(0.05)
    return own


def test_a_deep_move_keeps_ids_types_and_bodies(driver, source, target, java):
    fill(driver, source, range(2600))
    for kind in ("map", "object", "stream", "bytes", "text"):
        java.send(source, "body", kind, n=("Integer", "3"), JMSXGroupID=("String", kind))
    before = java.browse(source)[-5:]
    chosen = look(driver, source)[-5:]
    assert driver.relay(source, chosen, target) == [True] * 5
    assert java.browse(target) == before
    assert driver.relay(target, chosen, source) == [True] * 5
    assert java.browse(source)[-5:] == before
    assert not any(each.reason or each.destination for each in messages(driver, source))


def test_a_move_says_which_went(driver, source, target, client):
    fill(driver, source, "abc")
    a, b, c = look(driver, source)
    client.hold(source, 1)
    assert driver.relay(source, [b], target) == [True]
    assert driver.relay(source, [a, b, c], target) == [False, False, True]
    assert (texts(driver, source), texts(driver, target)) == (["a"], ["b", "c"])


def test_a_queue_that_has_met_the_id_does_not_swallow_the_message(driver, source, target, java):
    java.send(f"{source},{target}", "consumed")
    with driver.hold(False) as hold:
        hold.commit([hold.take(target, 1, 0)[0][0]])
    java.send(f"{source},{target}", "waiting")
    assert driver.relay(source, look(driver, source), target) == [True, True]
    assert java.seen(target, "body") == ["waiting", "consumed", "waiting"]


def test_a_moved_copy_is_not_swallowed_by_the_queue_of_its_twin(
    driver, source, target, new_queue, java
):
    id = java.send(f"{source},{target}", kind="map")
    between = new_queue()
    assert driver.relay(source, look(driver, source), between) == [True]
    assert driver.relay(between, look(driver, between), target) == [True]
    assert java.seen(target, "id") == [id, id]


def test_a_stomp_consumer_can_acknowledge_what_was_moved(
    driver, source, target, new_queue, java, client
):
    client.send(source, "from STOMP", {"persistent": "true"})
    ids = [messages(driver, source)[0].id]
    assert driver.relay(source, look(driver, source), target) == [True]
    client.hold(new_queue(), 0)
    client.send(new_queue(), "so that the broker has seen the subscription")
    ids.append(java.send(source))
    assert driver.relay(source, look(driver, source), target) == [True]
    assert [each.id for each in messages(driver, target)] == ids
    for frame in client.hold(target, 2):
        client.connection.ack(frame.headers["ack"])
    assert eventually(lambda: counts(driver, target) == (0, 0))


def test_moving_away_and_back_lets_a_late_stomp_consumer_acknowledge(
    driver, source, target, new_queue, java, client
):
    id = java.send(source)
    assert driver.relay(source, look(driver, source), target) == [True]
    client.hold(new_queue(), 0)
    client.send(new_queue(), "so that the broker has seen the subscription")
    for start, end in ((target, source), (source, target)):
        assert driver.relay(start, look(driver, start), end) == [True]
    assert [each.id for each in messages(driver, target)] == [id]
    client.connection.ack(client.hold(target, 1)[0].headers["ack"])
    assert eventually(lambda: counts(driver, target) == (0, 0))


def test_a_stomp_consumer_that_is_down_during_a_move_is_served(
    activemq, driver, source, target, new_queue, java, client
):
    earlier = Stomp(activemq)
    earlier.hold(target, 0)
    earlier.send(new_queue(), "so that the broker has seen the subscription")
    with driver_of(activemq.url()) as listing:
        listing.queues()
    earlier.close()
    assert eventually(lambda: driver.queue(target).consumers == 0)
    for to in (other := new_queue(), target):
        id = java.send(source)
        assert driver.relay(source, look(driver, source), to) == [True]
        assert messages(driver, to)[-1].id == id
        assert (java.seen(to, "id")[-1] == id) == (to == other)
    client.connection.ack(client.hold(target, 1)[0].headers["ack"])
    assert eventually(lambda: counts(driver, target) == (0, 0))


def test_an_application_servers_consumer_is_not_taken_for_stomp(driver, source, target, java):
    id = java.send(source)
    with driver._pool.lent() as connection:
        consumer = wire.ConsumerId(connection.id, -1, 1)  # as of Java's ConnectionConsumer
        connection.ask([wire.ConsumerInfo(id=consumer, destination=wire.Queue(target))])
        assert driver.relay(source, look(driver, source), target) == [True]
        connection.ask([wire.RemoveInfo(id=consumer)])
    assert java.seen(target, "id") == [id]


def test_dead_letters_say_why_and_live_again(driver, source, java):
    fill(driver, source, "r")
    with driver.hold(False) as hold:
        hold.reject([hold.take(source, 1, 0)[0][0]])
    java.send(source, kind="map")
    java.poison(source)
    dead_letters_of(driver, source, 2)
    fill(driver, source, "e", time_to_live=0.2)
    while counts(driver, source) != (0, 0):
        look(driver, source)
    dead = dead_letters_of(driver, source, 3)
    reasons = [driver.message(each).reason for each in dead]
    assert reasons == ["Rejected", "Too many deliveries", "Expired"]
    assert driver.relay(DEAD, dead, source) == [True] * 3
    back = messages(driver, source)
    assert [(each.reason, each.destination, each.expires_at) for each in back] == [(None,) * 3] * 3
    assert java.seen(source, "body") == ["r", "x", "e"]
    with driver.hold(False) as hold:
        hold.reject([tag for tag, _ in hold.take(source, 3, 0)])
    assert len(dead_letters_of(driver, source, 3)) == 3


def test_a_dead_letter_remembers_its_queue_through_undo(broker, driver, source, target):
    broker.open(source).send("a")
    with broker.transaction() as transaction:
        transaction.reject(broker.open(source).receive(transaction=transaction))
    dead_letters_of(driver, source, 1)
    dead = broker.open(DEAD)

    def keys():
        return [each.key for each in dead.browse() if each.destination == source]

    assert transfer.move(dead, broker.open(target), keys()).done == 1
    assert broker.open(target).peek().reason is None
    assert undo.undo(broker).done == 1
    assert transfer.delete(dead, keys()).done == 1
    assert undo.undo(broker).done == 1
    assert dead_letters.replay(dead, keys()).done == 1
    assert (keys(), texts(driver, source), texts(driver, target)) == ([], ["a"], [])


def test_the_time_of_death_is_unknown(broker, java, source):
    java.send(source, "a")
    (group,) = groups_of(broker.open(source))
    assert group.last is None


def test_what_a_consumer_holds_is_listed_and_skipped_once(broker, source, target, client):
    queue = broker.open(source)
    queue.send_many(list("abc"))
    client.hold(source, 1)
    snapshot = queue.load()
    assert (snapshot.count, snapshot.depth, snapshot.is_cut) == (3, 3, False)
    with broker.transaction() as transaction:
        assert queue.receive(selector="JMSPriority = 4", transaction=transaction).text == "b"
    progress = transfer.move(queue, broker.open(target))
    assert (progress.done, progress.skipped, progress.total) == (1, 1, 2)

import threading
from dataclasses import replace

import pytest

from engine import connect
from engine.api.progress import Progress
from engine.brokers.rabbitmq import reading
from engine.model import errors
from engine.operations import transfer
from tests.support.rabbit_witness import QUORUM, STREAM, Witness, until

LIMITED = QUORUM | {"x-delivery-limit": 1}
SINGLE = {"x-single-active-consumer": True}


def look(driver, queue, limit=None):
    return [raw for page in driver.look(queue, limit) for raw in page]


def numbers(raw_messages):
    return [int(each.body) for each in raw_messages]


@pytest.mark.parametrize(
    "arguments",
    [
        *({}, QUORUM, SINGLE, QUORUM | SINGLE, {"x-max-priority": 5}),
        *({"x-max-length": 60}, QUORUM | {"x-max-length": 60}),
    ],
    ids=str,
)
def test_looks_of_any_depth_change_neither_order_nor_heads(witness, driver, arguments):
    queue = witness.queue(0, arguments)
    witness.send(queue, *(b"%d" % n for n in range(30)), headers={"z": 1, "a": 2})
    witness.send(queue, *(b"%d" % n for n in range(30, 60)))
    first = look(driver, queue, 40)
    for limit in (1, 10, 50, 3, None, 20):
        assert numbers(look(driver, queue, limit)) == list(range(limit or 60))
    assert [each.head for each in look(driver, queue, 40)] == [each.head for each in first]
    if arguments != QUORUM | SINGLE:  # which refuses the witness's way of reading
        assert witness.numbers(queue) == list(range(60))


def test_a_look_marks_no_more_than_it_was_asked_for(witness, driver):
    queue = witness.queue(20)
    assert {each.deliveries for each in look(driver, queue, 5)} == {0}
    assert look(driver, queue, 0) == []
    assert [method.redelivered for method, *_ in witness.drain(queue)] == [True] * 5 + [False] * 15


def test_a_quorum_queue_counts_each_look(witness, driver):
    queue = witness.queue(1, QUORUM)
    assert [look(driver, queue)[0].deliveries for _ in range(3)] == [0, 1, 2]


@pytest.mark.parametrize("arguments", [{}, QUORUM], ids=str)
def test_consumers_take_turns_past_the_largest_prefetch(witness, driver, monkeypatch, arguments):
    monkeypatch.setattr(reading, "_MOST_PREFETCH", 7)
    queue = witness.queue(50, arguments)
    assert numbers(look(driver, queue)) == witness.numbers(queue) == list(range(50))


def test_a_look_that_is_closed_early_holds_nothing(witness, driver):
    queue = witness.queue(2500)
    pages = driver.look(queue, None)
    assert len(next(pages)) < 2500
    pages.close()
    assert witness.depth(queue) == 2500


def test_priorities_give_the_order(witness, driver):
    queue = witness.queue(0, {"x-max-priority": 9})
    for number, priority in [(2, 1), (0, 9), (3, 1), (1, 5)]:
        witness.send(queue, b"%d" % number, priority=priority)
    assert numbers(look(driver, queue)) == witness.numbers(queue) == [0, 1, 2, 3]


def test_a_look_ends_though_counted_messages_have_expired(witness, driver):
    queue = witness.queue(2)
    witness.send(queue, b"8", b"9", expiration="1")
    witness.connection.sleep(0.01)
    assert numbers(look(driver, queue)) == [0, 1]


@pytest.mark.parametrize("by", ["argument", "policies", "operator-policies"])
def test_a_delivery_limit_refuses_the_look_at_once(witness, rabbit, node, by):
    queue = rabbit.open(witness.queue(3, LIMITED if by == "argument" else QUORUM))
    if by != "argument":
        assert queue.why_unsafe_to_load() == ""
        witness.policy(queue.address, {"delivery-limit": 1}, by)
    for _ in range(3):
        with pytest.raises(errors.UnsafeLook, match="delivery limit of 1"):
            queue.load()
    local = node.create_queue("rescued")
    assert transfer.move(queue, local).done == 3
    assert [each.body for each in local.browse()] == [b"0", b"1", b"2"]


def test_only_the_policy_of_the_highest_priority_counts(witness, driver):
    queue = witness.queue(0, QUORUM)
    witness.policy(queue, {"delivery-limit": 1})
    witness.policy(queue, {"max-length": 5}, priority=1)
    assert driver.why_unsafe(queue) == ""


def test_a_pattern_that_only_the_broker_can_read_refuses_the_look(rabbitmq):
    with Witness(rabbitmq) as own, connect(own.url, password="guest") as rabbit:
        quorum, classic = own.queue(0, QUORUM), own.queue()
        own.policy("[[:xdigit:]]+", {"delivery-limit": 1})
        assert "cannot all be read" in rabbit.driver.why_unsafe(quorum)
        assert rabbit.driver.why_unsafe(classic) == ""


@pytest.mark.parametrize(
    ("version", "argument", "policy", "is_safe"),
    [
        *((3, None, None, True), (3, -1, None, False), (4, None, None, False)),
        *((4, -1, None, True), (4, None, -1, True), (4, -1, 5, False), (4, 0, None, False)),
    ],
)
def test_rabbitmq_4_has_a_limit_unless_it_is_turned_off(
    witness, driver, version, argument, policy, is_safe
):
    shape = replace(
        driver._profiles.read(witness.queue()),
        type="quorum",
        version=(version, 0),
        arguments={"x-delivery-limit": argument},
        policies=[{"delivery-limit": policy}],
    )
    assert (shape.why_unsafe == "") is is_safe


def test_an_auto_delete_queue_outlives_looks_and_waits(witness, rabbit):
    queue = rabbit.open(witness.queue(250, auto_delete=True))
    assert queue.load().count == len(queue.receive_many(300)) == 250
    assert queue.receive(0.1) is None
    threading.Timer(0.05, queue.send, [b"late"]).start()
    assert queue.receive(30).body == b"late"
    assert witness.depth(queue.address) == 0


def test_an_exclusive_queue_is_listed_and_takes_sends_but_no_look(witness, rabbit):
    queue = rabbit.open(witness.queue(1, exclusive=True))
    queue.send(b"1")
    assert ("Exclusive", "yes") in queue.info().traits
    for attempt in (queue.load, queue.receive):
        with pytest.raises(errors.SharingViolation, match="exclusive"):
            attempt()
    assert witness.numbers(queue.address) == [0, 1]


@pytest.mark.parametrize(("arguments", "exclusive"), [({}, True), (SINGLE, False)])
def test_a_sole_consumer_does_not_hide_a_classic_queue(witness, driver, arguments, exclusive):
    queue = witness.queue(5, arguments)
    with witness.connection.channel() as channel:
        channel.basic_qos(prefetch_count=1)
        channel.basic_consume(queue, lambda *_: None, exclusive=exclusive)
        assert numbers(look(driver, queue)) == [1, 2, 3, 4]


def test_a_quorum_queue_with_its_single_consumer_says_so(witness, driver):
    queue = witness.queue(5, QUORUM | SINGLE)
    with witness.connection.channel() as channel:
        channel.basic_qos(prefetch_count=1)
        channel.basic_consume(queue, lambda *_: None)
        with pytest.raises(errors.SharingViolation, match="single consumer"):
            look(driver, queue)


def test_a_stream_is_read_from_its_start_and_gives_up_nothing(witness, rabbit, driver):
    queue = rabbit.open(witness.queue(0, STREAM))
    assert queue.load().count == 0
    queue.send_many(b"%d" % number for number in range(2500))
    assert numbers(look(driver, queue.address)) == list(range(2500))
    assert [each.properties for each in queue.browse(limit=2)] == [{}, {}]
    for attempt in (queue.receive, queue.purge):
        with pytest.raises(errors.Unsupported, match="is a stream"):
            attempt()


@pytest.mark.parametrize("arguments", [{}, QUORUM], ids=str)
def test_deleting_one_message_leaves_the_rest_in_order(witness, rabbit, arguments):
    queue = rabbit.open(witness.queue(100, arguments))
    keys = [each.key for each in queue.browse()]
    assert transfer.delete(queue, [keys[7], keys[30]]).done == 2
    assert witness.numbers(queue.address) == [n for n in range(100) if n not in (7, 30)]


@pytest.mark.parametrize("priority", [None, 9])
def test_a_later_twin_does_not_pass_for_a_message_that_has_gone(witness, driver, priority):
    queue = witness.queue(0, {"x-max-priority": 9} if priority else {})
    witness.send(queue, b"0", priority=priority)
    witness.send(queue, b"1", b"2")
    seen = look(driver, queue)
    witness.channel.basic_get(queue, auto_ack=True)
    witness.send(queue, b"0", priority=priority)
    with driver.hold(for_a_job=True) as hold:
        gone, last = hold.find(queue, [seen[0], seen[2]], 3, Progress())
        assert gone is None
        hold.commit([last])
    assert sorted(witness.numbers(queue)) == [0, 1]


def test_a_search_goes_no_deeper_than_the_look(witness, driver):
    queue = witness.queue(30)
    seen = look(driver, queue, 10)
    witness.channel.basic_get(queue, auto_ack=True)
    with driver.hold(for_a_job=True) as hold:
        assert hold.find(queue, seen[:1], 10, Progress()) == [None]
    assert sum(method.redelivered for method, *_ in witness.drain(queue)) <= 10


def test_a_second_search_sees_what_the_first_passed_over(witness, driver):
    queue = witness.queue(5)
    seen = look(driver, queue)
    with driver.hold(for_a_job=True) as hold:
        for raw in (seen[3], seen[1]):
            hold.commit(hold.find(queue, [raw], 5, Progress()))
    assert witness.numbers(queue) == [0, 2, 4]


def test_jobs_that_fail_do_not_use_up_a_delivery_limit(witness, rabbit):
    source = rabbit.open(witness.queue(3, LIMITED))
    full = rabbit.open(witness.queue(1, {"x-max-length": 1}))
    for _ in range(4):
        with pytest.raises(errors.QueueFull):
            transfer.move(source, full)
    assert witness.numbers(source.address) == [0, 1, 2]


def test_closing_the_connection_amid_a_job_does_not_either(witness):
    queue = witness.queue(2, QUORUM | {"x-delivery-limit": 0})
    with connect(witness.url, password="guest") as rabbit:
        hold = rabbit.driver.hold(for_a_job=True)
        assert len(hold.take(queue, 2, 0)) == 2
    assert witness.numbers(queue) == [0, 1]


@pytest.mark.parametrize("arguments", [{}, QUORUM], ids=str)
def test_a_grip_settles_exactly_the_tags_that_it_is_given(witness, driver, arguments):
    queue = witness.queue(400, arguments)
    with driver.hold(for_a_job=False) as hold:
        tags = [tag for tag, _ in hold.take(queue, 300, 0)]
        assert witness.depth(queue) == 100
        hold.put_back(tags[:1])
        hold.commit(tags[1::2])
    assert sorted(witness.numbers(queue)) == [*range(0, 300, 2), *range(300, 400)]


def test_scattered_deletions_from_a_quorum_queue_never_come_back(witness, rabbit):
    for _ in range(8):  # RabbitMQ 4 forgot them in about one try of five
        queue = rabbit.open(witness.queue(300, QUORUM))
        assert transfer.delete(queue, [each.key for each in queue.browse()][1::2]).done == 150
        assert [int(each.body) for each in queue.browse()] == list(range(0, 300, 2))


def test_an_old_tag_never_settles_a_new_delivery(witness, driver):
    queue = witness.queue(2)
    with driver.hold(for_a_job=False) as hold:
        [(old, _)] = hold.take(queue, 1, 0)
        hold.put_back([old])
        hold.take(queue, 1, 0)
        with pytest.raises(errors.ConnectionLost):
            hold.commit([old])
    assert witness.numbers(queue) == [0, 1]


def test_a_missing_queue_does_not_end_the_grip_on_another(witness, driver):
    queue = witness.queue(1)
    with driver.hold(for_a_job=False) as hold:
        [(tag, _)] = hold.take(queue, 1, 0)
        with pytest.raises(errors.QueueNotFound):
            hold.take("missing", 1, 0)
        hold.commit([tag])
    assert witness.depth(queue) == 0


def test_deleting_the_queue_ends_a_wait(witness, rabbit):
    queue = rabbit.open(witness.queue())
    path = f"queues/{witness.host}/{queue.address}"
    deleting = threading.Timer(0.1, witness.web.delete, [path])
    deleting.start()
    with pytest.raises(errors.QueueNotFound):
        queue.receive(30)
    deleting.join()


@pytest.mark.parametrize(
    ("kind", "key", "is_routed"),
    [
        *(("fanout", "", True), ("direct", "a.b.c", True), ("direct", "other", False)),
        *(("topic", "a.#", True), ("topic", "*.c", False), (None, "", False)),
    ],
)
def test_a_rejection_is_refused_unless_it_reaches_a_queue(witness, rabbit, kind, key, is_routed):
    dead = witness.queue()
    if kind:
        witness.channel.exchange_declare(dead, kind)
        witness.channel.queue_bind(dead, dead, key)
    arguments = {"x-dead-letter-exchange": dead, "x-dead-letter-routing-key": "a.b.c"}
    queue = rabbit.open(witness.queue(1, arguments))
    transaction = rabbit.transaction()
    transaction.reject(queue.receive(transaction=transaction))
    if is_routed:
        transaction.commit()
        assert until(lambda: witness.numbers(dead)) == [0]
    else:
        with pytest.raises(errors.Unsupported, match="would drop"):
            transaction.commit()
        assert witness.numbers(queue.address) == [0]


def test_on_a_cluster_consumers_stay_while_they_hold_and_get_no_more(witness, driver, monkeypatch):
    monkeypatch.setattr(type(driver._management), "is_clustered", True)
    queue = witness.queue(10, QUORUM)
    with driver.hold(for_a_job=True) as hold:
        tags = [tag for tag, _ in hold.take(queue, 4, 0) + hold.take(queue, 2, 0)]
        hold.commit([tags[1], *tags[4:]])
        assert [len(held) for _, held in hold._reader._parked.values()] == [3]
        assert [raw.body for _, raw in hold.take(queue, 1, 0)] == [b"6"]
        assert witness.depth(queue) == 3
    assert sorted(witness.numbers(queue)) == [0, 2, 3, 6, 7, 8, 9]


@pytest.mark.parametrize("has_leader", [False, True])
def test_a_zero_from_a_quorum_queue_is_not_believed(witness, rabbit, monkeypatch, has_leader):
    queue, pool = rabbit.open(witness.queue(2, QUORUM)), rabbit.driver._pool
    zeros, counts, leaders = [(0, 0)], pool.counts, [True, has_leader]
    monkeypatch.setattr("engine.brokers.rabbitmq.pool._ELECTION_SECONDS", 0)
    monkeypatch.setattr(pool, "counts", lambda name: zeros.pop() if zeros else counts(name))
    monkeypatch.setattr(pool.management, "has_leader", lambda _: leaders.pop())
    assert (queue.depth(), len(leaders)) == (2, int(has_leader))

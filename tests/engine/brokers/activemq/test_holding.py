import threading

import pytest

from engine import Message
from engine.api.progress import Progress
from engine.brokers.activemq import mapping
from engine.brokers.activemq.connection import Connection
from engine.model import errors
from engine.protocols.openwire import commands as wire
from tests.engine.brokers.activemq.support import counts, fill, look, raw_messages, texts
from tests.engine.support import eventually


def tags_of(taken):
    return [tag for tag, _ in taken]


def bodies(taken):
    return [mapping.message_of(raw).text for _, raw in taken]


def test_a_look_passes_the_prefetch_and_leaves_nothing_behind(driver, source, java):
    fill(driver, source, range(1200))
    assert texts(driver, source) == list(map(str, range(1200)))
    assert (len(look(driver, source, 7)), look(driver, source, 0)) == (7, [])
    seen = java.browse(source)
    assert not any(each["redelivered"] or "transformation" in each["properties"] for each in seen)
    assert counts(driver, source) == (1200, 0)


def test_a_take_holds_and_marks_no_more_than_it_asked_for(driver, source, java):
    fill(driver, source, "abcdef")
    with driver.hold(False) as hold:
        first, second = hold.take(source, 2, 0), hold.take(source, 1, 0)
        assert bodies(first + second) == list("abc")
        assert [raw.deliveries for _, raw in first] == [0, 0]
        hold.commit(tags_of(first[:1]))
        assert counts(driver, source) == (3, 2)
    assert counts(driver, source) == (5, 0)
    assert java.seen(source, "redelivered") == [True, True, False, False, False]
    with driver.hold(False) as hold:
        taken = hold.take(source, 10, 0)
        assert bodies(taken) == list("bcdef")
        assert [raw.deliveries for _, raw in taken] == [1, 1, 0, 0, 0]
        assert hold.take(source, 1, 0) == []


def test_a_take_waits_for_the_first(driver, source):
    sender = threading.Timer(0.1, fill, (driver, source, "a"))
    with driver.hold(False) as hold:
        assert hold.take(source, 5, 0.01) == []
        sender.start()
        assert bodies(hold.take(source, 5, 60)) == ["a"]
    sender.join()


def test_what_is_put_back_goes_and_the_rest_stays_held(driver, source, client):
    fill(driver, source, "abc")
    with driver.hold(False) as hold:
        a, b, c = tags_of(hold.take(source, 3, 0))
        hold.put_back([b])
        assert client.hold(source, 1)[0].body == b"b"
        hold.commit([a, c])
    assert texts(driver, source) == ["b"]


def test_a_commit_removes_and_sends_as_one(driver, source, target, monkeypatch):
    fill(driver, source, "ab")
    good = raw_messages(driver, "new")[0]
    address = Connection.address

    def spoil(connection, message, *rest):
        address(connection, message, *rest)
        if message.type == "bad":
            message.producer = wire.ProducerId("ID:nobody")
        return message

    monkeypatch.setattr(Connection, "address", spoil)
    sends = [(target, each) for each in (good, *raw_messages(driver, "", type="bad"), good)]
    with driver.hold(False) as hold, pytest.raises(errors.NodeError, match="refused"):
        hold.commit(tags_of(hold.take(source, 1, 0)), sends)
    # The broker rolls back once it sees that the connection has ended.
    assert eventually(lambda: texts(driver, source) == ["a", "b"])
    assert texts(driver, target) == []
    with driver.hold(False) as hold:
        hold.commit(tags_of(hold.take(source, 1, 30)), [(target, good)])
    assert (counts(driver, source), texts(driver, target)) == ((1, 0), ["new"])


def test_a_long_group_is_taken_in_steps_and_found_whole(driver, source):
    fill(driver, source, range(450), properties={"JMSXGroupID": "g"})
    with driver.hold(True) as hold:
        assert bodies(hold.take(source, 1, 0) + hold.take(source, 1, 0)) == ["0", "1"]
        assert len(hold.take(source, 400, 0)) == 400
    with driver.hold(True) as hold:
        hold.commit(hold.find(source, look(driver, source), 450, Progress()))
    assert counts(driver, source) == (0, 0)


def test_find_skips_what_is_held_or_gone_and_marks_no_other(driver, source, client, java):
    fill(driver, source, "abcde")
    a, b, _, d, _ = look(driver, source)
    client.hold(source, 1)
    with driver.hold(True) as hold:
        hold.commit(hold.find(source, [b], 5, Progress()))
        driver.publish(source, [b])
        held, gone, found = hold.find(source, [a, b, d], 5, Progress())
        assert (held, gone) == (None, None)
        hold.commit([found])
    assert java.seen(source, "body") == list("aceb")
    assert not any(java.seen(source, "redelivered"))


def test_what_we_published_is_found_deep_down_and_not_its_older_twin(driver, source):
    twin = fill(driver, source, ["twin"])
    fill(driver, source, range(1500))
    odd = Message("odd", id="it's \\ a:b")
    driver.publish(source, ours := [*twin, driver.raw_message(odd)])
    with driver.hold(True) as hold:
        *tags, never = hold.find(source, ours + raw_messages(driver, "never"), None, Progress())
        hold.commit(tags)
    assert never is None
    assert texts(driver, source) == ["twin", *map(str, range(1500))]


def test_a_rejection_that_would_drop_a_message_is_refused(driver, source, new_queue):
    fill(driver, source, "a", express=True)
    fill(driver, dead := new_queue("DLQ.{}"), "b")
    for queue in (source, dead):
        with driver.hold(False) as hold, pytest.raises(errors.Unsupported, match="drop"):
            hold.reject(tags_of(hold.take(queue, 1, 0)))
        assert counts(driver, queue) == (1, 0)


def test_a_job_counts_no_delivery_and_a_rollback_counts_one(driver, source):
    fill(driver, source, "abc")
    with driver.hold(True) as hold:
        hold.take(source, 3, 0)
    with driver.hold(False) as hold:
        a, b, c = tags_of(hold.take(source, 3, 0))
        hold.put_back([b])
        assert [raw.deliveries for raw in look(driver, source)] == [0, 1, 0]
        hold.commit([a, c])


def test_copies_with_one_id_are_told_apart(driver, source):
    twins = [driver.raw_message(Message(body, id="ID:twin")) for body in "abcd"]
    driver.publish(source, twins)
    with driver.hold(True) as hold:
        hold.commit(hold.find(source, look(driver, source)[1:2], 4, Progress()))
        first, second = hold.take(source, 1, 0), hold.take(source, 1, 0)
        assert bodies(first + second) == ["a", "c"]
        hold.commit(tags_of(second))
    assert texts(driver, source) == ["a", "d"]

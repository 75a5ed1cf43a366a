import os
import signal
import subprocess
import sys
from uuid import uuid4

import pytest

from engine import Arrived, BlindSpots, Missed
from engine.brokers.activemq import tap
from engine.model import errors
from tests.engine.support import eventually
from tests.support.broker_process import PASSWORD

_WATCHER = """
import sys, engine
watcher = engine.connect(sys.argv[1], password=sys.argv[2]).open(sys.argv[3]).watch()
print("watching", flush=True)
arrived = missed = 0
while arrived + missed < int(sys.argv[4]):
    for event in watcher.poll(1):
        arrived += isinstance(event, engine.Arrived)
        missed += event.count if isinstance(event, engine.Missed) else 0
print(arrived, missed)
"""


def gathered(watcher, arrivals):
    """Its events, until so many messages have arrived or been missed."""
    events = []

    def is_complete():
        events.extend(watcher.poll(0.1))
        missed = sum(each.count for each in events if isinstance(each, Missed))
        return missed + len(messages_in(events)) >= arrivals

    assert eventually(is_complete)
    return events


def messages_in(events):
    return [each.message for each in events if isinstance(each, Arrived)]


def blind_spots_in(events):
    return [" ".join(each.reasons) for each in events if isinstance(each, BlindSpots)]


def test_a_topic_and_a_subscription_are_watched_without_taking(topic, java):
    audit = topic.subscribe(f"{uuid4().hex}:audit", selector="n = 2")
    with topic.watch() as everything, audit.watch() as chosen:
        to = f"topic://{topic.info().name}"
        ids = [java.send(to, "é", "map", n=("Integer", n)) for n in "12"]
        seen = messages_in(gathered(everything, 2))
        assert [(each.id, each.value["body"]) for each in seen] == [(id, "é") for id in ids]
        assert [each.id for each in messages_in(gathered(chosen, 1))] == ids[1:]
    assert [each.id for each in audit.browse()] == ids[1:]
    assert eventually(lambda: topic.info().consumers == 1)


def test_a_queue_is_watched_by_its_advisories(broker, new_queue, java):
    queue = broker.open(new_queue("watched.{}"))
    with queue.watch() as watcher:
        id = java.send(queue.address, "whole", qty=("Integer", "3"))
        (seen,) = messages_in(gathered(watcher, 1))
        assert (seen.id, seen.text, seen.properties, seen.lacks) == (id, "whole", {"qty": 3}, "")
        assert not any(blind_spots_in(watcher.poll()))
    with queue.watch() as watcher:
        assert blind_spots_in(watcher.poll()) == []
    assert java.seen(queue.address, "redelivered") == [False]


def test_the_missing_setting_is_named(broker, new_queue, source):
    with broker.open(source).watch() as watcher:
        (reason,) = blind_spots_in(watcher.poll())
    assert f'<policyEntry queue="{source}" advisoryForDelivery="true"' in reason
    queue = broker.open(new_queue("reported.{}"))
    with queue.watch() as watcher:
        queue.send("withheld", label="first")
        queue.send({"a": 1}, label="second")
        events = gathered(watcher, 2) + watcher.poll()
    seen = [
        (each.label, each.lacks_body, each.body, each.properties) for each in messages_in(events)
    ]
    assert seen == [("first", True, b"", {}), ("second", True, b"", {})]
    assert "withholds the bodies without includeBodyForAdvisory" in blind_spots_in(events)[-1]


def test_a_watcher_that_does_not_read_is_told_what_it_missed(topic, monkeypatch):
    monkeypatch.setattr(tap, "MOST_WAITING_BYTES", 1)
    with topic.watch() as watcher:
        topic.send_many(["x"] * 50)
        assert eventually(lambda: watcher._tap._waiting[1:] == [Missed(49)])
        events = gathered(watcher, 50)
    assert (len(messages_in(events)), events[-1]) == (1, Missed(49))


def test_a_frozen_watcher_holds_up_and_dead_letters_nothing(activemq, broker, driver):
    topic, count = broker.create_topic(f"stock.{uuid4().hex}"), 200
    topic.send(bytes(2**20))  # so that the watcher asks for few at a time
    dead = driver.queue("ActiveMQ.DLQ")
    arguments = activemq.url(), PASSWORD, topic.address, str(count)
    with subprocess.Popen(
        [sys.executable, "-c", _WATCHER, *arguments], stdout=subprocess.PIPE
    ) as watcher:
        try:
            assert watcher.stdout.readline() == b"watching\n"
            os.kill(watcher.pid, signal.SIGSTOP)
            topic.send_many(["x"] * count)
            os.kill(watcher.pid, signal.SIGCONT)
            arrived, missed = map(int, watcher.communicate(timeout=30)[0].split())
        finally:
            watcher.kill()
    assert 0 < arrived < missed == count - arrived
    assert driver.queue("ActiveMQ.DLQ") == dead
    assert eventually(lambda: topic.info().consumers == 0)
    topic.delete()


def test_a_tap_outlasts_a_break_but_creates_no_topic(broker, driver, topic):
    with driver.tap(topic.address) as tapped:
        tapped._feed._connection.close()
        assert eventually(lambda: tapped.read(0.1) == [Missed(0)])
        topic.send("after")
        assert driver.message(eventually(lambda: tapped.read(0.1))[0].raw).text == "after"
        topic.delete()
        tapped._feed._connection.close()
        with pytest.raises(errors.QueueNotFound):
            eventually(lambda: tapped.read(0.1))
    assert not broker.exists(topic.address)

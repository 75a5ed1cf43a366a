import socket
from uuid import uuid4

import pytest

from engine.api.progress import Progress
from engine.backends import parse_url
from engine.brokers.access import Login
from engine.brokers.activemq.connection import Connection
from engine.brokers.activemq.jolokia import Jolokia
from engine.model import errors
from engine.operations import undo
from tests.engine.brokers.activemq.support import counts, fill, look, raw_messages, texts


def test_a_queue_is_created_counted_purged_and_deleted(driver, client, source):
    fill(driver, source, range(5))
    client.hold(source, 2)
    (facts,) = (each for each in driver.queues() if each.name == source)
    assert facts == driver.queue(source)
    assert (facts.ready, facts.unacknowledged, facts.consumers, facts.arrived) == (3, 2, 1, 5)
    assert len(look(driver, source)) == driver.visible(facts) == 5
    with pytest.raises(errors.QueueExists):
        driver.create(source, {})
    assert driver.purge(source) == 5
    assert counts(driver, source) == (0, 0)
    driver.delete(source)
    assert driver.queue(source) is None


def test_a_setting_is_refused(driver):
    with pytest.raises(errors.InvalidSetting, match="max_messages"):
        driver.create(name := uuid4().hex, {"max_messages": 5})
    assert driver.queue(name) is None


def test_nothing_else_makes_a_queue(driver, source):
    absent, sent = uuid4().hex, fill(driver, source, "a")
    with driver.hold(True) as hold:
        for use in (
            lambda: look(driver, absent),
            lambda: hold.take(absent, 1, 0.1),
            lambda: hold.find(absent, sent, None, Progress()),
            lambda: hold.commit([], [(absent, sent[0])]),
            lambda: driver.publish(absent, sent),
            lambda: driver.relay(absent, sent, source),
            lambda: driver.relay(source, sent, absent),
            lambda: driver.purge(absent),
            lambda: driver.delete(absent),
        ):
            with pytest.raises(errors.QueueNotFound):
                use()
    assert absent not in [each.name for each in driver.queues()]
    assert texts(driver, source) == ["a"]


@pytest.mark.parametrize("use", ["look", "take"])
def test_a_queue_deleted_just_before_a_subscription_stays_deleted(driver, source, monkeypatch, use):
    subscribe = Connection.subscribe

    def delete_first(*arguments):
        driver.delete(source)
        return subscribe(*arguments)

    monkeypatch.setattr(Connection, "subscribe", delete_first)
    with driver.hold(False) as hold:
        assert (look(driver, source) if use == "look" else hold.take(source, 1, 0.1)) == []
    assert driver.queue(source) is None


def test_a_connection_that_is_dialled_amid_closing_is_closed_too(activemq, monkeypatch):
    login = Login(parse_url(activemq.url()), "", 30)
    web, dial, dialled = Jolokia(login), socket.create_connection, []

    def close_first(*arguments, **options):
        web.close()
        dialled.append(dial(*arguments, **options))
        return dialled[-1]

    monkeypatch.setattr(socket, "create_connection", close_first)
    with pytest.raises(errors.NodeClosed):
        web.bind("")
    assert [each.fileno() for each in dialled] == [-1]


def test_a_name_that_would_address_something_else_is_refused(driver, source):
    before = len(driver.queues())
    odd = ["", "a,b", "a.*", ">", "a?x=1", " a", "a ", "a\n", "a\0", "\ud800", "[null]", '""']
    for name in (*odd, f"queue://{source}", "topic://a", "temp-queue://a", "a" * 1001):
        for use in (driver.queue, driver.delete, lambda name: driver.create(name, {})):
            with pytest.raises(errors.InvalidAddress):
                use(name)
        with pytest.raises(errors.InvalidAddress):
            driver.publish(name, raw_messages(driver, "a"))
    assert len(driver.queues()) == before


@pytest.mark.parametrize("pattern", ['it\'s:"{}"=a', "/topic/{}\\n!/ %2F&", "ID:{}..é😀. <b"])
def test_an_odd_name_addresses_that_queue(driver, new_queue, java, pattern):
    one, other = new_queue(pattern), new_queue(pattern)
    assert one in [each.name for each in driver.queues()]
    fill(driver, one, "ab")
    assert driver.relay(one, look(driver, one, 1), other) == [True]
    with driver.hold(False) as hold:
        hold.commit([hold.take(one, 1, 0)[0][0]], [(other, *raw_messages(driver, "c"))])
    assert (texts(driver, one), texts(driver, other)) == ([], ["a", "c"])


def test_names_with_the_same_mbean_are_not_confused(driver, new_queue):
    real = new_queue("{}_a")
    twin = real.replace("_", ":")
    fill(driver, real, "a")
    assert driver.queue(twin) is None
    with pytest.raises(errors.QueueNotFound):
        driver.purge(twin)
    with pytest.raises(errors.InvalidAddress, match="could not tell"):
        driver.create(twin, {})
    assert texts(driver, real) == ["a"]


def test_a_denied_deletion_says_where_the_messages_are(broker, driver, source, monkeypatch):
    def deny(name):
        raise errors.AccessDenied("Forbidden.")

    fill(driver, source, "a")
    monkeypatch.setattr(broker.driver, "delete", deny)
    with pytest.raises(errors.AccessDenied, match="gone to the Trash"):
        broker.open(source).delete()
    undo.undo(broker)
    assert texts(driver, source) == ["a"]

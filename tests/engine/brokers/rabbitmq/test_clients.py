import warnings

import pika
import pytest

from engine import AccessDenied, QueueNotFound, Subscription, connect
from engine.model.clients import NO_LIMIT
from tests.support.broker_process import HOST, IS_RABBITMQ_4, LOGIN, PASSWORD
from tests.support.rabbit_witness import QUORUM, until


def named(broker, host, name):
    login, given = pika.PlainCredentials(LOGIN, PASSWORD), {"connection_name": name}
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return pika.BlockingConnection(
            pika.ConnectionParameters(HOST, broker.base, host, login, client_properties=given)
        )


def test_clients_are_listed_and_closed_as_each_user_may(rabbitmq, witness, rabbit):
    """In one test, since the broker takes seconds to report them."""
    orders, refunds, audit = witness.queue(5, QUORUM), witness.queue(1), witness.queue()
    worker = named(rabbitmq, witness.host, "billing")
    shared, alone = worker.channel(), worker.channel()
    shared.basic_qos(prefetch_count=3)
    for channel, queue in ((shared, orders), (shared, refunds), (alone, audit)):
        channel.basic_consume(queue, print, exclusive=channel is alone)
    early = rabbit.clients(orders)
    assert early or "has 1 consumer now" in early.caveat

    def reported():
        found = (each for each in rabbit.clients() if each.name == "billing")
        return [each for each in found if (len(each.subscriptions), each.unacknowledged) == (3, 4)]

    (billing,) = until(reported)
    assert (billing.user, billing.protocol, billing.is_ours) == (LOGIN, "AMQP 0-9-1", False)
    uses = {each.queue: each for each in billing.subscriptions}
    assert uses[orders] == Subscription(orders, prefetch=3, unacknowledged=4, shared_by=2)
    assert uses[audit].prefetch == (None if IS_RABBITMQ_4 else NO_LIMIT)
    assert "exclusive" in uses[audit].notes
    assert until(lambda: [each for each in rabbit.clients() if each.is_ours])
    (narrowed,) = until(lambda: rabbit.clients(orders))
    assert (narrowed.name, narrowed.subscriptions) == ("billing", (uses[orders],))
    assert not rabbit.clients(orders).caveat

    url = witness.url.replace(LOGIN, witness.add_user("management"), 1)
    with connect(url, password=PASSWORD) as limited:
        assert billing.id not in [each.id for each in limited.clients()]
        assert "monitoring tag" in limited.clients().caveat
        (nameless,) = found = limited.clients(orders)
        assert (nameless.host, nameless.subscriptions[0].unacknowledged) == (billing.host, None)
        assert "monitoring tag" in found.caveat
        assert limited.alarms() == []
        with pytest.raises(AccessDenied, match="administrator tag"):
            limited.close_client(billing)

    rabbit.read_only = True
    with pytest.raises(AccessDenied, match="read-only"):
        rabbit.close_client(billing)
    rabbit.read_only = False
    assert rabbit.close_client(billing)
    with pytest.raises(pika.exceptions.ConnectionClosedByBroker, match="from QueueScope"):
        until(worker.process_data_events)
    until(lambda: witness.depth(orders) == 5)
    counted = [(each.headers or {}).get("x-delivery-count") for _, each, _ in witness.drain(orders)]
    assert counted.count(1) == 3
    assert f"remove client “billing at {billing.host}”" in rabbit.actions.log(1)[0].summary


def test_a_queue_without_consumers_is_known_to_have_none(witness, rabbit):
    found = rabbit.clients(witness.queue())
    assert (list(found), found.caveat) == ([], "")
    with pytest.raises(QueueNotFound):
        rabbit.clients("missing")

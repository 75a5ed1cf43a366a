import pytest
from msgspec.structs import replace

from engine import QueueNotFound, Subscription
from tests.engine.brokers.activemq.support import counts, fill
from tests.support.activemq_witness import stomp_consumer
from tests.support.rabbit_witness import until


def test_a_consumer_is_listed_and_closed(activemq, broker, driver, source, target):
    fill(driver, source, range(5), properties={"region": "EU"})
    with stomp_consumer(activemq, "billing:1", source, "region = 'EU'"):
        wanted = Subscription(source, prefetch=2, unacknowledged=2, selector="region = 'EU'")
        until(lambda: [each.subscriptions for each in broker.clients(source)] == [(wanted,)])
        (billing,) = broker.clients(source)
        assert (billing.name, billing.protocol, billing.is_ours) == ("billing:1", "stomp", False)
        assert billing in broker.clients()
        assert any(each.is_ours for each in broker.clients())
        assert "populateUserNameInMBeans" in broker.clients().caveat
        assert not broker.clients(target)
        assert not broker.close_client(replace(billing, id="org.apache.activemq:type=Broker"))
        assert broker.close_client(billing)
        until(lambda: counts(driver, source) == (5, 0))
        until(lambda: billing.id not in [each.id for each in broker.clients()])
        assert not broker.close_client(billing)
    with pytest.raises(QueueNotFound):
        broker.clients("missing")


def test_a_consumer_by_wildcard_is_one_of_the_queue_s(activemq, broker, new_queue):
    queue = new_queue("{}.eu")
    with stomp_consumer(activemq, "all", pattern := queue.replace(".eu", ".*")):
        (client,) = until(lambda: broker.clients(queue))
        assert [each.queue for each in client.subscriptions] == [pattern]

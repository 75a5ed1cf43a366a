import pytest

from engine import AccessDenied, InvalidSelector, Message, QueueFull, QueuePaused, connect
from tests.engine.support import contents, texts

pytestmark = pytest.mark.contract


@pytest.fixture
def prices(node):
    return node.create_topic("prices")


def test_each_subscription_gets_its_own_copy_of_what_matches(node, prices):
    prices.send("before anyone")
    everything, large = prices.subscribe("all"), prices.subscribe(selector="qty > 2")
    ids = prices.send_many(Message(str(n), properties={"qty": n}) for n in (1, 9))
    assert [message.id for message in everything.receive_many(9)] == ids
    assert [message.id for message in large.browse()] == ids[1:]
    assert (large.info().parent, large.info().depth) == (prices.address, 1)
    assert [info.name for info in node.list_topics()] == ["prices"]


def test_only_a_durable_subscription_collects_while_nobody_listens(node, prices, node_path):
    with prices.subscribe("audit", selector="n = 1"), prices.subscribe() as transient:
        prices.send("kept", properties={"n": 1})
    assert not node.exists(transient.address)
    node.close()
    with connect(node_path) as again:
        audit = again.open("prices").subscribe("AUDIT")
        again.open("prices").send("unfiltered")
        assert texts(audit.browse()) == ["kept", "unfiltered"]


def test_one_full_subscription_fails_the_whole_publication(prices):
    roomy, tight = prices.subscribe("roomy"), prices.subscribe("tight")
    tight.configure(max_messages=1)
    prices.send("a")
    with pytest.raises(QueueFull, match="tight"):
        prices.send("b")
    assert (roomy.depth(), prices.info().arrived) == (1, 1)


def test_a_subscription_has_dead_letters_of_its_own(node, prices, clock):
    slow, quick = prices.subscribe("slow"), prices.subscribe("quick")
    prices.send("x", time_to_live=1)
    quick.receive()
    clock.advance(2)
    assert [len(contents(node, f"{each.address};deadletter")) for each in (slow, quick)] == [1, 0]


def test_topics_and_subscriptions_refuse_what_only_queues_do(orders, prices):
    audit = prices.subscribe("audit")
    for use in (prices.receive, prices.peek, prices.purge, audit.send, orders.subscribe):
        with pytest.raises(AccessDenied):
            use()
    prices.configure(send_paused=True)
    with pytest.raises(QueuePaused):
        prices.send("x")


def test_a_bad_selector_neither_makes_nor_changes_a_subscription(node, prices):
    prices.subscribe("audit", selector="n = 1")
    before = node.describe()
    for name in ("audit", "new", None):
        with pytest.raises(InvalidSelector):
            prices.subscribe(name, selector="n =")
    assert node.describe() == before


def test_deleting_a_topic_takes_its_subscriptions(node, prices):
    prices.subscribe("audit")
    prices.delete()
    assert [info.address for info in node.describe()] == ["system$;deadletter", "system$;journal"]

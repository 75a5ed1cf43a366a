"""Reports to an administration queue, replies, and the history of a traced message."""

import pytest

from engine import Acknowledge, InvalidMessage, MessageClass, QueueNotFound, Step
from tests.engine.support import contents, reap

pytestmark = pytest.mark.contract

FATES = {
    "received": MessageClass.ACK_RECEIVE,
    "expired": MessageClass.NACK_RECEIVE_TIMEOUT,
    "rejected": MessageClass.NACK_RECEIVE_REJECTED,
    "poison": MessageClass.NACK_RECEIVE_REJECTED,
    "purged": MessageClass.NACK_Q_PURGED,
    "deleted": MessageClass.NACK_Q_DELETED,
    "late": MessageClass.NACK_REACH_QUEUE_TIMEOUT,
    "homeless": MessageClass.NACK_BAD_DST_Q,
}


@pytest.fixture
def admin(node):
    return node.create_queue("admin")


@pytest.mark.parametrize("fate", FATES)
def test_each_fate_is_reported_to_exactly_those_who_asked(node, admin, clock, fate):
    queue, transaction = node.create_queue("orders", max_deliveries=1), node.transaction()
    times = {"time_to_live": 10, "time_to_reach_queue": 1, "admin_queue": "admin"}
    asked = {
        wish: queue.send("x", acknowledge=wish, transaction=transaction, **times)
        for wish in (Acknowledge.NONE, *Acknowledge)
    }
    clock.advance(2 if fate == "late" else 0)
    if fate == "homeless":
        queue.delete()
    transaction.commit()
    if fate in ("received", "rejected", "poison"):
        for message in queue.receive_many(9, transaction=transaction):
            if fate == "rejected":
                transaction.reject(message)
        transaction.rollback() if fate == "poison" else transaction.commit()
    elif fate in ("purged", "deleted"):
        queue.purge() if fate == "purged" else queue.delete()
    reap(node, clock)
    expected = [(asked[FATES[fate].requested_by], FATES[fate])]
    if fate not in ("late", "homeless"):
        expected.insert(0, (asked[Acknowledge.ARRIVAL], MessageClass.ACK_REACH_QUEUE))
    assert [(each.correlation_id, each.message_class) for each in admin.browse()] == expected


def test_a_report_copies_the_headers_and_only_a_nack_carries_the_body(node, orders, admin, clock):
    copied = {"label": "l", "priority": 7, "app_specific": 3, "extension": b"e", "express": True}
    id = orders.send("x", admin_queue="admin", acknowledge=Acknowledge.ALL, **copied)
    orders.purge()
    assert admin.depth() == 1
    reap(node, clock)
    ack, nack = admin.browse()
    assert (ack.body, nack.text, nack.reason) == (b"", "x", "Its queue was purged.")
    assert len({id, ack.id, nack.id}) == 3
    for report in (ack, nack):
        assert {name: getattr(report, name) for name in copied} == copied
        assert (report.reply_to, report.acknowledge) == ("orders", Acknowledge.NONE)


def test_peeking_rolling_back_and_reading_the_journal_report_nothing(node, admin):
    queue = node.create_queue("orders", journal=True)
    queue.send("x", admin_queue="admin", acknowledge=Acknowledge.FULL_RECEIVE)
    queue.peek()
    with queue.consumer("client") as consumer:
        consumer.receive()
    assert admin.depth() == 0
    assert queue.receive().id == node.open("orders;journal").receive().id
    assert admin.depth() == 1


@pytest.mark.parametrize(
    ("spoil", "outcome"),
    [
        (lambda admin: admin.configure(max_messages=1), MessageClass.NACK_Q_EXCEED_QUOTA),
        (lambda admin: admin.configure(send_paused=True), MessageClass.NACK_ACCESS_DENIED),
        (lambda admin: admin.delete(), MessageClass.NACK_BAD_DST_Q),
    ],
)
def test_an_undeliverable_report_is_dead_lettered(node, orders, admin, spoil, outcome):
    id = orders.send("x", admin_queue="admin", acknowledge=Acknowledge.ALL)
    spoil(admin)
    assert orders.receive().id == id
    (dead,) = contents(node, "system$;deadletter")
    assert (dead.correlation_id, dead.message_class, dead.destination) == (id, outcome, "admin")


def test_a_missing_administration_queue_fails_the_send(orders):
    with pytest.raises(QueueNotFound, match="administration"):
        orders.send("x", admin_queue="missing", acknowledge=Acknowledge.ALL)
    assert orders.depth() == 0


def test_a_request_gets_its_own_reply_and_leaves_no_queue_behind(node, orders, other):
    def answer(request):
        other.reply(request, "stray", correlation_id="another")
        other.reply(request, request.text.upper())

    with other.open("orders").listen(answer):
        assert orders.request("ping", timeout=60).text == "PING"
    assert orders.request("unanswered", timeout=0) is None
    assert [info.name for info in node.list_queues()] == ["orders"]


def test_a_reply_needs_a_response_queue(node, orders):
    orders.send("x")
    with pytest.raises(InvalidMessage, match="response queue"):
        node.reply(orders.receive(), "y")


def test_a_request_its_reply_and_its_acknowledgement_lead_to_each_other(node, orders, admin):
    replies = node.create_queue("replies")
    orders.send("x", reply_to="replies", admin_queue="admin", acknowledge=Acknowledge.ARRIVAL)
    orders.send("unrelated")
    node.reply(orders.peek(), "y")
    heads = {queue.address: queue.peek() for queue in (admin, orders, replies)}
    for start, message in heads.items():
        related = [(address, other.id) for address, other in node.related(message)]
        assert related == [
            (address, head.id) for address, head in heads.items() if address != start
        ]


def test_a_history_says_what_happened_when_by_whom_and_why(node, host, orders, clock):
    start = clock.now
    with node.transaction() as transaction:
        id = orders.send("x", trace=True, delay=1, time_to_live=10, transaction=transaction)
    clock.advance(2)
    orders.receive(transaction=transaction)
    node.release(orders.held()[0].holder)
    clock.advance(10)
    host.open("orders;deadletter").receive()
    history = node.history(id)
    assert [(entry.step, round(entry.at - start)) for entry in history] == [
        *((Step.SENT, 0), (Step.STAGED, 0), (Step.DELAYED, 0)),
        *((Step.ARRIVED, 2), (Step.LOCKED, 2), (Step.ROLLED_BACK, 2)),
        *((Step.EXPIRED, 12), (Step.DEAD_LETTERED, 12), (Step.MOVED, 12), (Step.RECEIVED, 12)),
    ]
    assert "administrator" in history[5].why
    assert (history[6].who, history[-1].queue) == ("the node", "orders;deadletter")


def test_only_traced_messages_and_queues_have_a_history(node, orders, clock):
    plain = orders.send("x")
    orders.configure(trace=True)
    traced = orders.send("y")
    orders.configure(trace=False)
    assert [entry.step for entry in node.history(traced)] == [Step.SENT, Step.ARRIVED]
    assert node.history(plain) == node.history("\ud800") == []

"""Store-and-forward between three nodes in a row, with batches carried by hand."""

from contextlib import ExitStack

import pytest

from engine import (
    AccessDenied,
    Acknowledge,
    Message,
    MessageClass,
    QueueNotFound,
    Step,
    connect,
)
from engine.api.channels import KNOWN_NODES
from engine.operations.dead_letters import replay
from engine.operations.transfer import move
from tests.engine.support import contents, counts, texts

NAMES = ("head", "hub", "branch")


@pytest.fixture
def row(tmp_path, clock):
    with ExitStack() as stack:
        nodes = [stack.enter_context(connect(tmp_path / f"{n}.mq", clock=clock)) for n in NAMES]
        for node in nodes:
            for name in set(NAMES) - {node.name}:
                node.define(KNOWN_NODES, name, "{}")
        nodes[2].create_queue("orders")
        yield nodes


def take(source, target):
    onward = NAMES.index(target.name) > NAMES.index(source.name)
    beyond = NAMES[NAMES.index(target.name) :: 1 if onward else -1]
    return source.channels.take(str(target.guid), target.name, beyond)


def pump(row, may_send=lambda _: True):
    pairs = [(row[a], row[b]) for a, b in ((0, 1), (1, 2), (2, 1), (1, 0))]
    while moving := [(a, b, batch) for a, b in pairs if (batch := take(a, b))]:
        for source, target, batch in moving:
            target.channels.accept(str(source.guid), batch, may_send)
            source.channels.settle(str(target.guid), batch.number)


def test_messages_wait_and_then_arrive_whole_and_in_order(row):
    head, hub, branch = row
    outgoing = head.open("Branch\\orders")
    sent = outgoing.send_many(Message(str(n), properties={"n": 1.0}) for n in range(2500))
    assert (outgoing.depth(), outgoing.info().kind) == (2500, "outgoing")
    with pytest.raises(AccessDenied, match="on another node"):
        outgoing.receive()
    pump(row)
    arrived = contents(branch, "orders")
    assert [each.id for each in arrived] == sent
    first = arrived[0]
    assert (first.source, [hop.node for hop in first.route]) == ("head", ["head", "hub"])
    assert repr(first.properties) == "{'n': 1.0}"
    assert counts(outgoing) == counts(hub.open("branch\\orders")) == (0, 0, 0, 0)
    with pytest.raises(QueueNotFound, match="knows no “nowhere”"):
        head.open("nowhere\\orders")


def test_a_batch_in_doubt_stays_put_and_is_stored_once(row, clock):
    head, hub, _ = row
    inbox, outgoing = hub.create_queue("inbox"), head.open("hub\\inbox")
    outgoing.send("once", time_to_live=5)
    batch = take(head, hub)
    hub.channels.accept(str(head.guid), batch, bool)
    assert texts(inbox.receive_many(9)) == ["once"]
    outgoing.send("later")
    clock.advance(10)
    (held,) = outgoing.held()
    assert (held.holder, move(outgoing, head.create_queue("x"), [held.message.key]).done) == (
        None,
        0,
    )
    assert take(head, hub) == batch
    pump(row)
    assert (texts(inbox.browse()), contents(head, "system$;deadletter")) == (["later"], [])


def test_removing_a_link_keeps_what_is_in_doubt(row):
    head, hub, _ = row
    head.open("hub\\inbox").send("maybe")
    take(head, hub)
    assert head.channels.in_doubt(str(hub.guid)) == {"hub": 1}
    assert head.channels.abandon(str(hub.guid)) == 1
    assert "may have arrived" in contents(head, "system$;deadletter")[0].reason


def test_acknowledgements_and_replies_find_their_way_home(row):
    head, _, branch = row
    admin, replies = head.create_queue("admin"), head.create_temporary_queue()
    wishes = {"admin_queue": "admin", "acknowledge": Acknowledge.ALL, "journal": True}
    id = head.open("branch\\orders").send("ask", reply_to=replies.address, **wishes)
    assert admin.depth() == 0
    pump(row)
    branch.reply(branch.open("orders").receive(), "answer")
    pump(row)
    assert [(each.message_class.name, each.correlation_id) for each in admin.browse()] == [
        ("ACK_REACH_QUEUE", id),
        ("ACK_RECEIVE", id),
    ]
    assert replies.receive(correlation_id=id).text == "answer"
    assert [len(contents(node, "system$;journal")) for node in row] == [1, 0, 0]


@pytest.mark.parametrize(
    ("to", "nack"),
    [
        ("missing", "BAD_DST_Q"),
        ("full", "Q_EXCEED_QUOTA"),
        ("secret", "ACCESS_DENIED"),
        ("door", "ACCESS_DENIED"),
    ],
)
def test_what_cannot_be_delivered_is_dead_lettered_there_and_nacked(row, to, nack):
    head, _, branch = row
    branch.create_queue("full", max_messages=1).send("x")
    branch.create_queue("secret")
    branch.create_queue("door", target="secret")
    admin = head.create_queue("admin")
    head.open(f"branch\\{to}").send(
        "lost?", admin_queue="admin", acknowledge=Acknowledge.NOT_ARRIVED
    )
    head.open("branch\\orders").send("fine")
    pump(row, lambda address: address != "secret")
    (dead,) = contents(branch, "system$;deadletter")
    assert (dead.text, dead.destination, dead.message_class.name) == (
        "lost?",
        f"branch\\{to}",
        f"NACK_{nack}",
    )
    assert [(each.text, each.message_class) for each in admin.browse()] == [
        ("lost?", dead.message_class)
    ]
    assert texts(contents(branch, "orders")) == ["fine"]


def test_a_link_cannot_fill_a_queue_by_naming_it_for_acknowledgements(row):
    head, _, branch = row
    secret = branch.create_queue("secret")
    head.open("branch\\orders").send("x", admin_queue="branch\\secret", acknowledge=Acknowledge.ALL)
    pump(row, lambda address: address != "secret")
    assert (secret.depth(), len(contents(branch, "system$;deadletter"))) == (0, 1)


def test_time_runs_out_in_the_outgoing_queue_and_a_replay_sends_it_on(row, clock):
    head, _, branch = row
    outgoing = head.open("branch\\orders")
    outgoing.send_many([Message("a", time_to_reach_queue=5), Message("b", time_to_live=6)])
    clock.advance(7)
    dead = head.open("system$;deadletter")
    assert [each.message_class for each in dead.browse()] == [
        MessageClass.NACK_REACH_QUEUE_TIMEOUT,
        MessageClass.NACK_RECEIVE_TIMEOUT_AT_SENDER,
    ]
    replay(dead)
    pump(row)
    assert texts(contents(branch, "orders")) == ["a", "b"]


def test_a_loop_ends_at_the_hop_limit(row):
    head, hub, _ = row
    head.open("branch\\orders").send("round")
    for _ in range(20):
        for source, target in ((head, hub), (hub, head)):
            if batch := source.channels.take(str(target.guid), target.name, ["branch"]):
                target.channels.accept(str(source.guid), batch, bool)
                source.channels.settle(str(target.guid), batch.number)
    (dead,) = contents(head, "system$;deadletter") + contents(hub, "system$;deadletter")
    assert (dead.message_class, len(dead.route)) == (MessageClass.NACK_HOP_COUNT_EXCEEDED, 15)


def test_a_traced_message_shows_its_route_at_both_ends(row):
    head, _, branch = row
    reports = head.create_queue("reports")
    head.configure(report_queue="reports")
    id = head.open("branch\\orders").send("x", trace=True)
    pump(row)
    assert {each.label for each in reports.browse(correlation_id=id)} == {
        *("Node head passed it to hub.", "It reached node hub."),
        *("Node hub passed it to branch.", "It reached node branch."),
    }
    assert "It reached node branch." in [each.why for each in head.history(id)]
    there = [each.why for each in branch.history(id) if each.step is Step.FORWARDED]
    assert there == ["From node head.", "From node hub."]


def test_a_guest_acts_in_its_own_name_and_holds_nothing_once_it_has_left(node, orders):
    orders.send("first")
    with node.visit("clerk", "clerk (over the network)") as guest:
        queue, temporary = guest.open("orders"), guest.create_temporary_queue()
        queue.send("second")
        queue.receive(transaction=guest.transaction())
        guest.create_queue("made")
        assert {each.who for each in orders.openers()} >= {"clerk (over the network)"}
        with pytest.raises(AccessDenied):
            node.open(temporary.address).receive()
    assert [each.sender == "clerk" for each in orders.browse()] == [False, True]
    assert (node.exists(temporary.address), node.actions.log()[0].user) == (False, "clerk")

"""Several hops, and routes that change."""

import pytest

from engine import Acknowledge, Message
from tests.engine.support import contents, eventually, texts


def numbered(start, stop):
    return [Message(str(n)) for n in range(start, stop)]


@pytest.fixture
def square(site):
    """From a to d by b or by c; the first by name wins."""
    a, b, c, d = site("a"), site("b").start(), site("c").start(), site("d")
    d.node.create_queue("orders")
    for end in (a, d):
        end.join(b)
        end.join(c)
        end.start(served=False)

    def is_settled():
        surveys = [each.survey() for each in (a, b, c, d)]
        return all(
            [span.up for span in each.spans] == [True] * 4
            and not any(route.is_changing for route in each.routes.values())
            for each in surveys
        )

    assert eventually(is_settled)
    assert a.survey().routes["d"].via == "b"
    return a, b, c, d


def test_a_request_its_reply_acknowledgements_and_reports_cross_two_hops(square):
    a, _, _, d = square
    for name in ("admin", "reports"):
        a.node.create_queue(name)
    a.node.configure(report_queue="reports")
    replies = a.node.create_temporary_queue()
    wishes = {"admin_queue": "admin", "acknowledge": Acknowledge.ALL, "trace": True}
    id = a.node.open("d\\orders").send("ask", reply_to=replies.address, **wishes)
    (request,) = d.gets("orders", 1)
    d.node.reply(request, "answer")
    assert [hop.node for hop in request.route] == ["a", "b"]
    assert replies.receive(30, correlation_id=id).text == "answer"
    acknowledged = [each.message_class.name for each in a.gets("admin", 2)]
    assert acknowledged == ["ACK_REACH_QUEUE", "ACK_RECEIVE"]
    assert "It reached node d." in [each.label for each in a.gets("reports", 4)]
    assert eventually(lambda: [each.address for each in a.survey().directory] == ["d\\orders"])


def test_order_survives_a_change_of_route_with_messages_stuck_in_the_middle(square, monkeypatch):
    monkeypatch.setattr("engine.service.channels.network_state.BACKLOG_SECONDS", 0.05)
    a, b, _, d = square
    b.links.change("d", enabled=False)
    d.fails("b", "has paused the link")
    outgoing = a.node.open("d\\orders")
    outgoing.send_many(numbered(0, 1500))
    assert eventually(lambda: b.channel("d").backlog == 1500)
    assert eventually(lambda: (1500, 0) in [span.backlogs for span in a.survey().spans])
    b.links.change("d", cost=10)  # so that b's own best route is back by a
    assert eventually(lambda: a.survey().routes["d"].draining)
    outgoing.send_many(numbered(1500, 1600))
    for each in (a, b):
        each.stop()
        each.start(served=each is b)
    a.reaches("b")
    route = a.survey().routes["d"]
    assert (route.path, route.via, route.draining, route.backlog) == (
        ("a", "c", "d"),
        "b",
        True,
        100,
    )
    assert d.node.open("orders").depth() == 0
    b.links.change("d", enabled=True)
    arrived = d.gets("orders", 1600)
    assert texts(arrived) == texts(numbered(0, 1600))
    assert [each.route[-1].node for each in arrived] == ["b"] * 1500 + ["c"] * 100
    b.routes("d", "a")


def test_order_survives_changes_of_route_amid_traffic(square):
    a, b, _, d = square
    outgoing, sent = a.node.open("d\\orders"), 0
    for cost, via in ((10, "c"), (1, "b")) * 2:
        b.links.change("d", cost=cost)

        def has_changed(via=via):
            nonlocal sent
            sent += len(outgoing.send_many(numbered(sent, sent + 20)))
            return a.survey().routes["d"].via == via

        assert eventually(has_changed)
    assert texts(d.gets("orders", sent)) == texts(numbered(0, sent))


def test_messages_go_round_when_the_middle_loses_its_link(square):
    a, b, _, d = square
    b.links.change("d", enabled=False)
    d.fails("b", "has paused the link")
    a.node.open("d\\orders").send_many(numbered(0, 5))
    assert eventually(lambda: b.channel("d").backlog == 5)
    b.links.unlink("d")
    arrived = d.gets("orders", 5)
    assert texts(arrived) == texts(numbered(0, 5))
    assert [hop.node for hop in arrived[0].route] == ["a", "b", "a", "c"]


def test_a_neighbour_cannot_make_outgoing_queues_without_end(square, monkeypatch):
    monkeypatch.setattr("engine.local.jobs.accepting.MOST_OUTGOING_QUEUES", 2)
    a, b, _, d = square
    a.node.open("d\\orders").send("leaves its queue empty")
    d.gets("orders", 1)
    b.drains("d")
    b.links.change("d", enabled=False)
    d.fails("b", "has paused the link")
    for name in "xyz":
        a.node.open(f"d\\{name}").send(name)
        a.drains("b")
    (dead,) = contents(b.node, "system$;deadletter")
    assert (dead.text, dead.message_class.name) == ("z", "NACK_Q_EXCEED_QUOTA")
    assert {i.address for i in b.node.describe() if i.kind == "outgoing"} == {"d\\x", "d\\y"}


@pytest.mark.parametrize("end", [0, 1])
def test_a_pause_between_other_nodes_is_known_whichever_end_made_it(site, end):
    a, b, c = site("a"), site("b").start(), site("c")
    for each in (a, c):
        each.join(b)
        each.start(served=False).reaches("b")
    assert eventually(lambda: [span.up for span in a.survey().spans] == [True, True])
    (b, c)[end].links.change("cb"[end], enabled=False)
    assert eventually(lambda: [span.paused for span in a.survey().spans] == [False, True])

from pathlib import Path

import pytest

from engine.lab.player import Player
from tests.engine.lab.support import LESSONS, choose, figure, flights, texts, without_guids


@pytest.mark.parametrize(
    ("name", "position", "expected"),
    [
        ("first-message", 2, [("inbox", "receiver", "Hello", "looked at")]),
        ("call-or-queue", 2, [("shop", "warehouse", "Order 2", "fails")]),
        (
            "publish-and-subscribe",
            0,
            [("newsroom", "news", "Fog", "travels"), ("news", None, "Fog", "fails")],
        ),
        (
            "acknowledgement-modes",
            1,
            [("auto", None, "Mail", "fails"), ("client", "bills", "Bill", "returns")],
        ),
        (
            "transactions",
            2,
            [("invoices", None, "Invoice", "fails"), ("clerk", "orders", "Order", "returns")],
        ),
        (
            "expiry",
            2,
            [("offers", "dead", "Pears", "dies"), ("offers", "receipts", "Pears", "travels")],
        ),
        (
            "poison-message",
            3,
            [("packer", "dead", "Garbled", "dies"), ("orders", "packer", "Order 3", "travels")],
        ),
        ("power-cut", 2, [("events", None, f"{n}%", "fails") for n in (80, 75, 70)]),
        (
            "store-and-forward",
            0,
            [
                ("till", "at_shop", "Sale 1", "travels"),
                ("at_shop", "at_hub", "Sale 1", "travels"),
                ("at_hub", "sales", "Sale 1", "travels"),
            ],
        ),
    ],
)
def test_flights_follow_the_engine(name, position, expected):
    with Player(LESSONS[name]) as player:
        player.go_to(position)
        assert flights(player.step()) == expected


def test_a_piece_is_the_message_that_its_node_holds():
    with Player(LESSONS["priorities"]) as player:
        scene = player.go_to(2)
        assert texts(scene, "tickets") == ["Outage", "Printer", "Mouse"]
        piece = figure(scene, "tickets").pieces[0]
        assert player.nodes[piece.node].open(piece.address).peek() == piece.message


def test_locked_and_staged_messages_are_shown_with_their_bodies():
    with Player(LESSONS["transactions"]) as player:
        scene = player.go_to(2)
    shown = {
        id: [(piece.message.text, piece.state) for piece in figure(scene, id).pieces]
        for id in ("orders", "clerk", "invoices")
    }
    locked = [("Order", "locked")]
    assert shown == {"orders": locked, "clerk": locked, "invoices": [("Invoice", "staged")]}


def test_outcomes_are_read_from_the_engine():
    with Player(LESSONS["first-message"]) as player:
        player.step()
        player.nodes["office"].open("inbox").purge()
        player.step()
        assert player.misses == [
            'Step 2 (Messages line up): inbox.texts is ["Goodbye"], not ["Hello", "Goodbye"].'
        ]


def test_stepping_back_keeps_only_the_earlier_deeds_of_the_user():
    with Player(LESSONS["first-message"]) as player:
        start = without_guids(player.scene())
        choose(player, "sender", "Send a message", "Early")
        player.step()
        choose(player, "inbox", "Send an urgent message", "Late")
        player.step()
        assert texts(player.scene(), "inbox") == ["Late", "Early", "Hello", "Goodbye"]
        assert player.code(2) == 'inbox.send("Late", priority=9)\ninbox.send("Goodbye")'
        assert "Late" not in player.program()
        assert texts(player.go_to(1), "inbox") == ["Early", "Hello"]
        assert texts(player.go_to(2), "inbox") == ["Early", "Hello", "Goodbye"]
        assert without_guids(player.go_to(0)) == start
        player.go_to(99)
        assert (player.position, player.misses) == (5, [])


def test_a_user_adds_slows_and_breaks_consumers():
    with Player(LESSONS["competing-consumers"]) as player:
        player.step()
        assert flights(choose(player, "orders", "Add a consumer")) == [
            ("orders", "packer_1_2", "Order 2", "travels")
        ]
        assert "Add a consumer" not in [offer.title for offer in player.offers("orders")]
        choose(player, "packer_1", "Make it slow")
        choose(player, "packer_1_2", "Make it fail")
        choose(player, None, "Jump 10 seconds ahead")
        slow, failing = (figure(player.scene(), id) for id in ("packer_1", "packer_1_2"))
        assert (slow.caption, slow.count) == ("slow", 3)
        assert (failing.title, failing.at, failing.count) == ("Consumer 4", (2, 3), 0)


def test_a_consumer_that_always_fails_does_not_make_a_jump_endless():
    with Player(LESSONS["acknowledgement-modes"]) as player:
        player.step()
        choose(player, "client", "Make it fail")
        last = choose(player, None, "Jump 1 hour ahead")[-1]
        assert (last.scene.seconds, texts(last.scene, "bills")) == (3600, ["Bill"])
        assert last.remark == "The consumers rest after 100 rounds of work."


def test_a_power_cut_ends_transactions():
    with Player(LESSONS["transactions"]) as player:
        player.go_to(4)
        choose(player, "office", "Cut the power")
        scene = player.scene()
        assert (texts(scene, "orders"), texts(scene, "invoices")) == (["Order"], [])
        assert figure(scene, "courier").is_down


def test_a_power_cut_reaches_outgoing_queues():
    with Player(LESSONS["store-and-forward"]) as player:
        player.go_to(2)
        choose(player, "till", "Send an express message", "Quick")
        assert texts(player.scene(), "at_hub") == ["Sale 2", "Quick"]
        choose(player, "hub", "Cut the power")
        choose(player, "hub_office", "Mend the link")
        assert texts(player.scene(), "at_hub") == ["Sale 2"]
        choose(player, "hub", "Restore the power")
        assert texts(player.scene(), "sales") == ["Sale 1", "Sale 2"]


def test_it_leaves_nothing_behind(private_home):
    with Player(LESSONS["bank-transfer"]) as player:
        folders = [Path(player.nodes["north"].location).parent]
        player.go_to(3)
        player.go_to(1)
        folders.append(Path(player.nodes["north"].location).parent)
    assert not any(path.exists() for path in (*folders, private_home))

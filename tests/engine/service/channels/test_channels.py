"""One link: what it carries, how it is steered, and what a neighbour cannot do."""

import time
from contextlib import contextmanager
from uuid import uuid4

import pytest
from msgspec import msgpack

from engine import Acknowledge, Message
from engine.api.channels import Batch, BatchNumbers, ChannelMessage
from engine.model import errors
from engine.service.channels.handshake import Handshake, open_wire, send_frame
from engine.service.channels.model import Advert, Marker
from engine.service.channels.network_state import NetworkState
from tests.engine.support import contents, eventually, texts


def test_one_connection_carries_both_directions_at_once(pair):
    bodies = [bytes([n]) * 3 * 2**20 for n in range(4)]
    for source, target in (pair, pair[::-1]):
        source.node.open(f"{target.name}\\orders").send_many(map(Message, bodies))
    for each in pair:
        assert [message.body for message in each.gets("orders", 4)] == bodies


def test_messages_wait_while_the_other_node_is_down(pair):
    head, branch = pair
    branch.reaches("Head")
    head.stop()
    branch.node.open("head\\orders").send_many(Message(str(n)) for n in range(3))
    branch.fails("Head", "refused the connection")
    channel = branch.channel("Head")
    assert (channel.state, channel.backlog) == ("retrying", 3)
    assert channel.retry_at > channel.trouble.at
    head.start()
    assert texts(head.gets("orders", 3)) == ["0", "1", "2"]
    branch.drains("Head")


def test_retry_does_not_wait_for_its_time(site, monkeypatch):
    monkeypatch.setattr("engine.service.channels.dialler.FIRST_RETRY_SECONDS", 9000)
    monkeypatch.setattr("engine.service.channels.dialler.LAST_RETRY_SECONDS", 9000)
    head, branch = site("head").start(), site("branch")
    branch.join(head)
    head.stop()
    branch.start(served=False).fails("head", "refused")
    head.start()
    assert branch.channel("head").retry_at > time.time() + 4000
    branch.links.retry("HEAD")
    branch.reaches("head")


@pytest.mark.parametrize("end", [0, 1])
def test_a_pause_at_either_end_holds_both_directions(pair, end):
    pauser, other = pair[end], pair[1 - end]
    other.reaches(pauser.name)
    pauser.links.change(other.name, enabled=False)
    other.fails(pauser.name, "has paused the link")
    assert [span.paused for each in pair for span in each.survey().spans] == [True, True]
    assert eventually(lambda: other.channel(pauser.name).state != "running")
    other.node.open(f"{pauser.name}\\orders").send("held")
    assert (pauser.channel(other.name).state, other.channel(pauser.name).backlog) == ("paused", 1)
    pauser.links.change(other.name, enabled=True)
    assert texts(pauser.gets("orders", 1)) == ["held"]
    assert eventually(lambda: not other.channel(pauser.name).trouble)
    assert not other.survey().spans[0].paused


def test_a_pause_is_told_even_if_the_dialler_ends_before_it_is_stored(pair, monkeypatch):
    monkeypatch.setattr("engine.service.channels.dialler._FAREWELL_SECONDS", 60)
    head, branch = pair
    head.reaches("branch")
    (dialler,), approve = branch.channels._pollers[0]._diallers, branch.links.approve

    def approve_and_linger(stored):
        approve(stored)
        branch.channels.refresh()
        assert eventually(lambda: dialler.stopping.is_set())

    monkeypatch.setattr(branch.links, "approve", approve_and_linger)
    branch.links.change("head", enabled=False)
    head.fails("branch", "has paused the link")


def test_a_running_channel_keeps_no_error(pair):
    head, branch = pair
    branch.reaches("Head")
    branch.links.note_failure(branch.links.named("head").value, "A call crossed ours.", False, 1)
    assert eventually(lambda: not branch.channel("Head").trouble)
    head.links.change("branch", cost=2)
    assert eventually(lambda: branch.survey().spans[0].cost == 2)
    assert eventually(lambda: not branch.channel("Head").trouble)


def test_when_both_are_served_either_dials(site):
    head, branch, shy = site("head").start(), site("branch").start(), site("shy").start()
    branch.node.create_queue("orders")
    branch.join(head)
    shy.join(head, tells_address=False)
    head.reaches("shy")
    assert [each.entry.value.port for each in head.survey().channels] == [branch.port, 0]
    branch.links.change("head", port=0)
    head.node.open("branch\\orders").send("called back")
    assert texts(branch.gets("orders", 1)) == ["called back"]


def test_another_connection_takes_over_the_dialling(pair, site):
    head, branch = pair
    branch.reaches("Head")
    second = site("branch").start(served=False)
    branch.close()
    second.node.open("head\\orders").send("still moving")
    assert texts(head.gets("orders", 1)) == ["still moving"]


def test_the_directory_lists_what_is_public_and_outlasts_its_node(pair):
    head, branch = pair
    kind = uuid4()
    head.node.create_queue("private$\\diary")
    temporary = head.node.create_temporary_topic()
    head.node.create_queue("bills", label="Billing", type_guid=kind, transactional=True)
    head.node.create_topic("prices")
    assert eventually(lambda: len(branch.survey().directory) == 3)
    head.stop()
    listed = {each.address: each.listing for each in branch.survey().directory}
    assert set(listed) == {"Head\\orders", "Head\\bills", "Head\\topic$\\prices"}
    bills = listed["Head\\bills"]
    assert (bills.label, bills.type, bills.transactional) == ("Billing", kind, True)
    temporary.close()
    branch.node.open("head\\private$\\diary").send("by its full address")
    head.start()
    assert texts(head.gets("private$\\diary", 1)) == ["by its full address"]


def test_a_narrowed_link_sends_only_where_it_may(pair):
    head, branch = pair
    head.node.create_queue("payroll")
    branch.node.create_queue("admin")
    branch.stop()
    head.links.change("branch", may_send=("ord*",))
    branch.start(served=False)
    wishes = {"admin_queue": "admin", "acknowledge": Acknowledge.NOT_ARRIVED}
    for name in ("payroll", "orders"):
        branch.node.open(f"head\\{name}").send(name, **wishes)
    (nack,) = branch.gets("admin", 1)
    assert (nack.text, nack.message_class.name) == ("payroll", "NACK_ACCESS_DENIED")
    assert (texts(head.gets("orders", 1)), contents(head.node, "payroll")) == (["orders"], [])


def test_removing_a_link_buries_what_is_in_doubt_and_keeps_the_rest(pair):
    _, branch = pair
    branch.stop()
    id, outgoing = branch.links.named("head").value.id, branch.node.open("head\\orders")
    outgoing.send("in doubt")
    branch.node.channels.take(id, "Head", ["head"])
    outgoing.send("waiting")
    assert branch.links.unlink("head") == 1
    assert branch.node.channels.take(id, "Head", ["head"]) is None
    assert texts(contents(branch.node, "system$;deadletter")) == ["in doubt"]
    found = branch.survey()
    assert (found.channels, found.directory, found.stranded) == ((), (), {"head": 1})
    with pytest.raises(errors.QueueNotFound, match="knows no"):
        branch.node.open("head\\other")


@contextmanager
def by_hand(head, branch):
    branch.stop()
    head.reaches("branch", "awaits a call")
    with open_wire("127.0.0.1", head.port, head.pin) as wire:
        handshake = Handshake(branch.node, branch.home, wire)
        handshake.call(handshake.hello(link=branch.links.named("head").value.id))
        send_frame(wire, "NUMBERS", BatchNumbers(0, 0, 0))
        yield wire


PARCEL = ChannelMessage("Head\\orders", msgpack.encode({}), b"x")


@pytest.mark.parametrize(
    ("command", "value", "reason"),
    [
        ("PURGE", "orders", "no use for “PURGE”"),
        ("BATCH", Batch(1, [PARCEL] * 1001), "length <= 1000"),
        ("BATCH", Batch(2, [PARCEL]), "cannot follow"),
        (
            "BATCH",
            Batch(1, [PARCEL, ChannelMessage("Head\\orders", b"\xc1", b"")]),
            "cannot be read",
        ),
        ("ADVERTS", [{"name": "a\\b", "guid": uuid4(), "version": 1}], "cannot contain"),
    ],
)
def test_a_bad_frame_ends_the_call_and_stores_nothing(pair, command, value, reason):
    head, _ = pair
    with by_hand(*pair) as wire:
        send_frame(wire, command, value)
        head.fails("branch", reason)
    assert contents(head.node, "orders") == []


def test_nothing_is_kept_about_nodes_to_which_no_link_leads(pair):
    head, _ = pair
    with by_hand(*pair) as wire:
        send_frame(wire, "ADVERTS", [Advert(name, uuid4(), 2**62) for name in ("ghost", "Head")])
        send_frame(wire, "MARKER", Marker("ghost", "head", 1))
        send_frame(wire, "BATCH", Batch(1, [PARCEL]))
        head.gets("orders", 1)
    known = NetworkState.of(head.node)
    assert (set(known.adverts), known.markers) == ({"head", "branch"}, {})
    assert known.adverts["head"].guid == head.node.guid


def test_heart_beats_are_sent_and_a_silence_ends_the_call(pair, monkeypatch):
    head, _ = pair
    monkeypatch.setattr("engine.service.channels.conversation.BEAT_SECONDS", 0.02)
    monkeypatch.setattr("engine.service.channels.conversation.SILENCE_SECONDS", 0.5)
    with by_hand(*pair) as wire:
        heard, feed = [], wire.parser.feed
        wire.parser.feed = lambda data: (heard.append(data), feed(data))
        while wire.read(30).command != "ERROR":
            pass
    assert b"\n" in heard
    head.fails("branch", "“branch” did not answer in time")


def test_a_new_link_makes_no_queue_and_reaches_no_part_of_one(pair):
    head, _ = pair
    head.node.create_topic("prices").subscribe("audit")
    before = {each.address for each in head.node.describe()}
    closed = ("missing", "orders;journal", "orders;deadletter", "topic$\\prices\\audit")
    parcels = [ChannelMessage(f"Head\\{each}", PARCEL.headers, b"x") for each in closed]
    with by_hand(*pair) as wire:
        send_frame(wire, "BATCH", Batch(1, parcels))
        assert len(head.gets("system$;deadletter", 4)) == 4
    assert {each.address: each.depth for each in head.node.describe()} == dict.fromkeys(before, 0)

from decimal import Decimal

from engine import Message
from engine.service.definitions.supervisor import Register
from engine.service.triggers.model import TRIGGERS, Forward, Outcome, Trigger, When
from tests.engine.support import eventually, texts

RUNNER = """
    from pathlib import Path
    from engine.service.triggers.supervisor import TriggerSupervisor
    def fired(firing):
        say(firing.text)
        sys.stdin.read()
    node = connect(path)
    TriggerSupervisor(node, Path(arguments[0]), lambda _: None, fired).start()
    sys.stdin.read()
"""


def test_a_move_takes_the_backlog_and_what_follows_and_keeps_the_messages(node, orders, runner):
    archive = node.create_queue("archive")
    properties = {"n": 1, "price": Decimal("1.10"), "none": None}
    body = bytes(range(256))
    sent = orders.send(body, label="old", priority=7, properties=properties, time_to_live=3600)
    orders.send("stays")
    runner.add(Forward("archive"), selector="n = 1")
    orders.send("new", properties={"n": 1}, delay=0.01)
    assert eventually(lambda: archive.depth() == 2)
    old, new = archive.browse()
    assert (old.body, old.label, old.priority, old.delivery_count) == (body, "old", 7, 0)
    assert (old.id, old.properties, old.forwarded_by) == (sent, properties, "t")
    assert old.expires_at == old.sent_at + 3600 < old.arrived_at + 3600
    assert (new.text, new.delay) == ("new", 0)
    assert texts(orders.browse()) == ["stays"]
    assert node.actions.reversible() == []


def test_a_copy_has_each_arrival_once_though_a_consumer_is_quicker(node, orders, runner):
    audit = node.create_queue("audit")
    orders.send("earlier")
    runner.add(Forward("audit", copy=True))
    bodies = [f"{n}" * (50_000 if n % 100 == 0 else 1) for n in range(1500)]
    orders.send_many(bodies)
    assert len(orders.receive_many(2000)) == 1501
    assert eventually(lambda: audit.depth() >= 1500)
    assert texts(audit.browse()) == bodies


def test_at_a_depth_all_that_waits_is_moved(node, orders, runner):
    archive = node.create_queue("archive")
    orders.send_many(list("ab"))
    runner.add(Forward("archive"), when=When.DEPTH, depth=3)
    orders.send("c")
    assert eventually(lambda: runner.firings)
    assert runner.texts(Outcome.DONE) == ["Moved 3 messages to “archive”."]
    assert texts(archive.browse()) == list("abc")


def test_a_missing_or_full_target_loses_nothing(node, orders, runner):
    orders.configure(max_deliveries=1)
    orders.send_many(list("abcde"))
    runner.add(Forward("archive"))
    runner.fails("It keeps trying.")
    archive = node.create_queue("archive", max_messages=2)
    assert [archive.receive(20).text for _ in range(5)] == list("abcde")
    assert (orders.depth(), archive.depth(), node.open("orders;deadletter").depth()) == (0, 0, 0)


def test_a_paused_queue_is_left_alone(node, orders, runner):
    archive = node.create_queue("archive")
    runner.add(Forward("archive"))
    orders.configure(receive_paused=True)
    orders.send("a")
    runner.fails("paused")
    assert (orders.depth(), archive.depth()) == (1, 0)
    orders.configure(receive_paused=False)
    assert archive.receive(20).text == "a"


def test_a_circle_ends_and_blocks_no_other_message(node, orders, runner):
    node.create_queue("archive")
    runner.add(Forward("archive"), "out")
    runner.add(Forward("orders"), "back", "archive", selector="JMSType = 'circling'")
    orders.send("round", type="circling")
    runner.fails("it would go in a circle")
    orders.send("straight")
    assert node.open("archive").peek(20).text == "straight"
    (stuck,) = orders.browse()
    assert (stuck.text, stuck.forwarded_by) == ("round", "out,back")


def test_a_circle_of_copies_through_a_topic_ends(node, runner):
    topic = node.create_topic("prices")
    everything = topic.subscribe("all")
    runner.add(Forward(topic.address, copy=True), queue=everything.address)
    topic.send("a")
    runner.fails("it would go in a circle")
    assert texts(everything.browse()) == ["a", "a"]


def test_a_killed_runner_is_taken_over_and_each_message_arrives_once(
    node, orders, start, spawn, private_home
):
    archive = node.create_queue("archive")
    bodies = [str(n) for n in range(3000)]
    orders.send_many(Message(each, express=True) for each in bodies)
    Register(node, TRIGGERS, private_home).save("t", Trigger("orders", Forward("archive")))
    first = spawn(RUNNER, private_home)
    assert first.stdout.readline() == "Moved 1,000 messages to “archive”.\n"
    second = start()
    assert eventually(lambda: second.service_list.runner)
    assert f"process {first.pid}" in second.service_list.runner
    assert (second.service_list.here, archive.depth()) == (False, 1000)
    first.kill()
    assert eventually(lambda: second.service_list.here and archive.depth() >= 3000)
    assert texts(archive.browse()) == bodies
    assert (orders.depth(), orders.info().locked) == (0, 0)

from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import QueueKind
from engine.brokers.activemq import addresses, backlog
from engine.brokers.activemq.addresses import Subscriber, TopicAddress
from engine.model import errors
from engine.operations import losses, transfer
from engine.operations.files.exporting import export_messages
from engine.operations.undo import undo
from tests.engine.support import eventually

_NAMES = st.lists(st.sampled_from(["a", "%", "25", "3A", "5C", ":", "\\"]), min_size=1).map("".join)


@pytest.fixture
def client_id():
    return f"ID:{uuid4().hex}"


def texts(queue):
    return [each.text for each in queue.browse()]


@given(_NAMES, _NAMES, _NAMES)
def test_an_address_gives_back_any_names(topic, client_id, name):
    for place in (TopicAddress(topic), TopicAddress(topic, Subscriber(client_id, name))):
        assert addresses.parse(str(place)) == place
    assert str(place).count("\\") == 2


def test_topics_and_subscriptions_are_listed_but_no_advisories(broker, topic, java, client_id):
    java.subscriber(topic.info().name, client_id, "a:b,c\\d", "n > 1")
    topic.send("small", properties={"n": 1})
    topic.send("large", properties={"n": 2})
    (info,) = (each for each in broker.describe() if each.parent == topic.address)
    assert (info.name, info.kind) == (f"{client_id}:a%3Ab,c%5Cd", QueueKind.SUBSCRIPTION)
    assert (info.depth, info.consumers, info.settings.selector) == (1, 0, "n > 1")
    assert texts(broker.open(info.address)) == ["large"]
    listed = {each.address: each.arrived for each in broker.list_topics()}
    assert listed[topic.address] == 2
    assert not any("Advisory" in each for each in listed)


def test_a_send_creates_no_topic_and_a_queue_of_that_name_wins(broker, driver, topic):
    with pytest.raises(errors.QueueNotFound):
        broker.open(f"{topic.address}x")
    with pytest.raises(errors.QueueNotFound, match="The topic is"):
        broker.open(topic.info().name)
    topic.delete()
    with pytest.raises(errors.QueueNotFound):
        topic.send("x")
    assert not broker.exists(topic.address)
    broker.create_topic(topic.address.removeprefix("topic$\\"))
    driver.recreate(topic.address, "")
    broker.open(topic.address).send("x")
    (info,) = (each for each in broker.describe() if each.address == topic.address)
    assert (info.kind, info.depth) == (QueueKind.BROKER, 1)
    driver.delete(topic.address)


def test_looking_disturbs_no_subscriber_online_or_offline(broker, topic, java, client_id):
    name = topic.info().name
    topic.subscribe(f"{client_id}-slow:audit")
    with pytest.raises(errors.InvalidSelector, match="knows no field x-n"):
        topic.subscribe(f"{client_id}:audit", selector="x-n > 0")
    own = topic.subscribe(f"{client_id}:audit", selector="n > 0")
    for n in range(4):
        topic.send(str(n), properties={"n": n})
    assert texts(own) == ["1", "2", "3"]
    assert java.subscriber(name, client_id, selector="n > 0", count=1, stay=True) == [["1", False]]
    assert eventually(lambda: texts(own) == ["2", "3"])
    assert "worked out" in own.snapshot().doubt
    with pytest.raises(errors.SharingViolation, match="is connected"):
        topic.delete()
    assert texts(broker.open(f"{topic.address}\\{client_id}-slow:audit")) == list("0123")
    assert java.subscriber(name, client_id, count=2) == [["2", False], ["3", False]]
    assert eventually(lambda: own.info().consumers == 0)
    assert texts(own) == []


def test_every_kind_is_copied_whole_from_a_backlog(broker, topic, java, source, client_id):
    audit, to = topic.subscribe(f"{client_id}:audit"), f"topic://{topic.info().name}"
    for kind in ("text", "bytes", "map", "stream", "object", "none"):
        for compressed in (False, True):
            options = {"compressed": compressed, "headers": True, "qty": ("Short", "3")}
            java.send(to, "é😀" * 200, kind, **options)
            java.send(source, "é😀" * 200, kind, **options)
    sent = java.browse(source)
    broker.open(source).purge()
    assert transfer.copy(audit, broker.open(source)).done == 12
    copies, listed = java.browse(source), list(audit.browse())
    assert [each["id"] for each in copies] == [each.id for each in listed]
    for copy, twin in zip(copies, sent, strict=True):
        stamp, expiry, *rest = copy.pop("headers")
        assert (expiry - stamp, rest) == (3_600_123, twin.pop("headers")[2:])
        assert copy | {"id": ""} == twin | {"id": ""}
    assert (audit.depth(), audit.snapshot().doubt) == (12, "")


def test_a_long_backlog_is_cut_at_its_own_start(topic, java, client_id):
    topic.subscribe(f"{client_id}-slow:audit")
    topic.send_many(map(str, range(10)))
    late = topic.subscribe(f"{client_id}:audit")
    topic.send_many(map(str, range(10, 420)))
    assert texts(late) == list(map(str, range(10, 400)))
    assert (late.snapshot().is_cut, late.snapshot().depth) == (True, 410)


def test_what_is_listed_in_part_is_not_copied(
    broker, topic, source, client_id, tmp_path, monkeypatch
):
    monkeypatch.setattr(backlog, "WHOLE_BYTES", 5000)
    audit = topic.subscribe(f"{client_id}:audit")
    topic.send("small")
    topic.send("x" * 5000, properties={"n": 1})
    topic.send(b"bytes")
    small, text, other = audit.browse()
    assert (small.lacks, other.lacks) == ("", "its body")
    assert (text.text, text.properties, bool(text.lacks)) == ("x" * 5000, {"n": 1}, True)
    with pytest.raises(errors.InvalidMessage, match="would not be whole"):
        transfer.copy(audit, broker.open(source), [text.key])
    with pytest.raises(errors.InvalidMessage, match="would not be whole"):
        export_messages(audit, tmp_path / "audit.jsonl")
    assert broker.open(source).depth() == 0


def test_what_cannot_work_says_why_and_changes_nothing(broker, topic, source, client_id):
    audit, queue = topic.subscribe(name := f"{client_id}:audit"), broker.open(source)
    queue.send("kept")
    transfer.copy(queue, topic)
    for use, words in (
        (audit.receive, "Only its own program"),
        (audit.purge, "Only its own program"),
        (lambda: transfer.move(audit, queue), "Only its own program"),
        (lambda: transfer.delete(audit, None), "Only its own program"),
        (lambda: transfer.move(queue, topic), "keeps nothing itself"),
        (audit.send, "only from its topic"),
        (topic.peek, "read one of its subscriptions"),
        (topic.subscribe, "needs a name"),
        (lambda: queue.subscribe(name), "not a topic"),
        (lambda: topic.subscribe("audit"), "client id"),
        (lambda: topic.subscribe(name, selector="n = 1"), "would drop its backlog"),
        (lambda: topic.subscribe("a:b", selector="n ="), "selector|expected"),
        (lambda: broker.create_topic(topic.info().name), "already has"),
        (lambda: broker.create_topic("a.>"), "wildcards"),
        (lambda: broker.create_queue(topic.address), "address of a topic"),
    ):
        with pytest.raises(errors.MessagingError, match=words):
            use()
    assert texts(topic.subscribe(name)) == texts(queue) == ["kept"]


def test_deleting_is_final_and_a_wildcard_spares_its_topics(broker, java, client_id):
    topic = broker.create_topic(f"{(root := uuid4().hex)}.eu")
    audit = topic.subscribe(f"{client_id}:own")
    java.subscriber(f"{root}.>", client_id)
    topic.send("x")
    wild = broker.open(f"topic$\\{root}.>\\{client_id}:audit")
    assert wild.depth() == 1
    with pytest.raises(errors.Unsupported, match="several topics"):
        texts(wild)
    with pytest.raises(errors.SharingViolation, match="with a wildcard"):
        topic.delete()
    broker.open(wild.info().parent).delete()
    assert (broker.exists(wild.address), texts(audit)) == (False, ["x"])
    assert losses.final_if_no_copy([topic]).startswith("This is final.")
    topic.delete()
    assert broker.describe([topic.address, audit.address]) == []
    with pytest.raises(errors.NothingToUndo):
        undo(broker)


def test_a_broker_without_a_scheduler_has_nothing_scheduled(broker, source):
    queue = broker.open(source)
    assert (queue.held(), queue.info().known("delayed"), queue.unschedule()) == ([], 0, 0)

import json
from uuid import uuid4

import pytest

from engine import InvalidSetting, QueueExists, connect
from engine.service.definition_files.document import export_definitions
from engine.service.definition_files.importing import apply, compare

NOTIFY = {"queue": "orders", "action": {"do": "notify"}}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.json"


def state(node):
    queues = {info.address: info.settings for info in node.describe() if not info.temporary}
    return queues, node.settings(), node.definitions("trigger"), node.definitions("alert")


def test_all_that_is_defined_goes_to_another_node(node, orders, path, tmp_path):
    orders.configure(journal=True, max_messages=5, type_guid=uuid4(), journal_max_bytes=None)
    node.create_queue("private$\\Größe", transactional=True)
    prices = node.create_topic("prices", label="Prices")
    prices.subscribe("audit", selector="qty > 2").configure(max_deliveries=3)
    node.create_queue("a", target="topic$\\prices\\audit")
    node.open("system$;journal").configure(journal_max_messages=9)
    node.configure(trash_days=2)
    node.define("trigger", "run", json.dumps(NOTIFY, separators=(",", ":")))
    node.define("alert", "deep", '{"measure":"depth","limit":10}')
    node.create_temporary_queue(), prices.subscribe()
    assert export_definitions(node, path).done == 8
    assert '\n    "topic$\\\\prices": {\n      "label": "Prices"\n' in path.read_text("utf-8")
    assert compare(node, path) == []
    with connect(tmp_path / "other.mq") as other:
        apply(other, compare(other, path))
        assert state(other) == state(node)


def test_the_difference_is_shown_and_nothing_is_deleted(node, orders, path):
    archive = node.create_queue("archive")
    orders.configure(label="old", max_messages=5)
    orders.send("stays")
    node.define("trigger", "same", '{"a": 1, "b": 2}')
    queues = {"ORDERS": {"Label": "new"}, "alias": {"target": ".\\Fresh"}, "fresh": {}}
    text = json.dumps({"Queues": queues, "triggers": {"same": {"b": 2, "a": 1}}}, indent=1)
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    differences = compare(node, path)
    assert [(each.verb, each.kind, each.name, each.details) for each in differences] == [
        ("change", "queue", "orders", 'label: "old" → "new", max_messages: 5 → null'),
        ("create", "queue", "fresh", ""),
        ("create", "alias", "alias", 'target: "fresh"'),
    ]
    apply(node, differences)
    assert (orders.info().label, orders.depth(), archive.depth()) == ("new", 1, 0)
    assert node.definitions("trigger") == {"same": '{"a": 1, "b": 2}'}
    assert compare(node, path) == []


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ({"queues": {"a;b": {}}}, "cannot contain “;”"),
        ({"queues": {"a": {"colour": 1}}}, "“a”: A queue has no setting “colour”"),
        ({"queues": {"a": {"max_messages": 0}}}, "Max messages must be"),
        ({"queues": {"a": {}, "A": {}}}, "given twice"),
        ({"queues": {"orders": {"transactional": True}}}, "transactional is fixed"),
        ({"queues": {"orders": {"target": "a"}, "a": {}}}, "alias is fixed"),
        ({"queues": {"a": {"target": "nowhere"}}}, "Its target “nowhere”"),
        ({"queues": {"a": {"target": "a"}}}, "an alias itself"),
        ({"queues": {"topic$\\t": {"journal": True}}}, "does not apply to a topic"),
        ({"queues": {"topic$\\t\\s": {}}}, "Its topic is neither"),
        ({"queues": {"topic$\\t": {}, "topic$\\t\\s": {"selector": "a >"}}}, "of the selector"),
        ({"queues": {"far\\a": {}}}, "Write orders"),
        ({"node": {"trash_days": -1}}, "the node: Trash days must be"),
        ({"alerts": {"": {}}}, "at least one character"),
        ({"trigers": {}}, "unknown field `trigers`"),
        ({"triggers": {"t": NOTIFY | {"selecter": "a"}}}, "trigger “t”: .*field `selecter`"),
        ({"triggers": {"t": NOTIFY | {"action": {"do": "notfy"}}}}, "“t”: .*notfy.*action"),
        ({"triggers": {"t": NOTIFY | {"queue": "ordres"}}}, "“t”: The queue “ordres” is not"),
        ({"triggers": {"t": NOTIFY | {"action": {"do": "forward", "to": "x"}}}}, "queue “x”"),
        ({"bridges": {"b": {"source": {"queue": "orders"}, "target": {"queue": "x"}}}}, "“x”"),
        ({"alerts": {"a": {"measure": "age", "limit": 1, "queue": "x"}}}, "alert “a”: .*“x”"),
        ('{"queues": {"a": {"journal": true}, "a": {}}}', "“queues”: “a” is given twice"),
        ('{"queues": {"a": {}}, "Queues": {}}', "“queues” is given twice"),
        ({"queues": {"a": {"label": "x", "Label": "y"}}}, "“a”: “label” is given twice"),
        ({"queuescope_definitions": 2}, "newer QueueScope"),
        ({"body": "x"}, "not a file of definitions"),
        ('{\n"queues": {},\n}', "line 3: .*trailing comma"),
        ("", "line 1: .*truncated"),
    ],
)
def test_what_the_node_would_refuse_is_found_beforehand(node, orders, path, content, problem):
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(InvalidSetting, match=rf"^shop\.json.*{problem}"):
        compare(node, path)


@pytest.mark.parametrize("is_listed", [True, False], ids=["today's export", "the first version's"])
def test_an_exported_trigger_whose_queue_is_gone_is_imported(node, path, tmp_path, is_listed):
    node.define("trigger", "orphan", json.dumps(NOTIFY))
    export_definitions(node, path)
    exported = json.loads(path.read_text())
    assert exported.pop("missing_queues") == ["orders"]
    if not is_listed:
        path.write_text(json.dumps(exported))
    with connect(tmp_path / "other.mq") as other:
        apply(other, compare(other, path))
        assert json.loads(other.definitions("trigger")["orphan"]) == NOTIFY


def test_a_step_that_still_fails_takes_back_the_others(node, orders, path):
    queues = {"a": {}, "orders": {"label": "new"}, "topic$\\t": {}, "topic$\\t\\s": {}}
    path.write_text(json.dumps({"queues": queues | {"z": {"target": "a"}}}))
    differences = compare(node, path)
    node.create_queue("z")
    before = state(node)
    with pytest.raises(QueueExists):
        apply(node, differences)
    assert state(node) == before


def test_outgoing_queues_stay_behind_with_the_links(node, orders, path, tmp_path):
    node.define("node", "far", "{}")
    node.open("far\\orders").configure(max_messages=5)
    node.create_queue("front", target="far\\orders")
    result = export_definitions(node, path)
    assert (result.done, [each.name for each in result.left_out]) == (1, ["front"])
    with connect(tmp_path / "other.mq") as other:
        apply(other, compare(other, path))
        assert [each.address for each in other.list_queues()] == ["orders"]

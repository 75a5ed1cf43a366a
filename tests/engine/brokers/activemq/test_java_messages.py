"""Whatever is done with a Java program's messages, a Java program finds them as they were."""

import pytest
from msgspec.structs import replace

from engine import Message
from engine.operations import transfer, undo
from engine.operations.files.exporting import export_messages
from engine.operations.files.importing import import_messages

KINDS = ("text", "bytes", "map", "stream", "object", "none")
TEXTS = {"Boolean": "true", "Byte": "-1", "Short": "2", "Integer": "3", "Long": "4", "Float": "0.1"}
TEXTS |= {"Double": "0.1", "String": "5 😀", "null": "null", "ArrayList": "a", "HashMap": "k"}
PROPERTIES = {kind: (kind, text) for kind, text in TEXTS.items()} | {"JMSXGroupID": ("String", "g")}


@pytest.fixture
def sent(java, source):
    """Every kind of message, compressed and not, as Java sees them."""
    for compressed in (False, True):
        for kind in KINDS:
            java.send(
                source, "needle é😀\0", kind, compressed=compressed, headers=True, **PROPERTIES
            )
    java.send(source, None)
    java.send(source, "", "bytes")
    java.send(source, "{}", "bytes", **{"content-type": ("String", "application/json")})
    java.send(source, "a", "text", **{"content-type": ("String", "application/x-own")})
    return java.browse(source)


def test_they_are_shown_and_searched(broker, source, sent):
    queue = broker.open(source)
    messages = list(queue.browse())
    assert [each.kind for each in messages[:12]] == [*KINDS, *KINDS]
    assert [each.id for each in messages] == [each["id"] for each in sent]
    assert messages[2].value["Long"] == 4
    assert messages[9].value[:5] == ["needle é😀\0", True, 1, 2, "é"]
    assert sum(map(len, queue.keys(words=["needle"]))) == 10
    assert sum(map(len, queue.keys("Short = 2 AND Boolean"))) == 12


def test_they_are_moved_deleted_and_undone(broker, java, source, target, sent):
    queue = broker.open(source)
    assert queue.why_final() == ""
    assert transfer.move(queue, broker.open(target)).done == len(sent)
    assert (java.browse(source), java.browse(target)) == ([], sent)
    assert len(java.browse(target, f"Integer = 3 AND JMSMessageID = '{sent[0]['id']}'")) == 1
    assert undo.undo(broker).done == len(sent)
    assert (java.browse(source), java.browse(target)) == (sent, [])
    for remove in (lambda: transfer.delete(queue, None), queue.purge):
        remove()
        assert java.browse(source) == []
        undo.undo(broker)
        assert java.browse(source) == sent


def test_they_stay_in_a_node_file(broker, java, orders, source, target, sent):
    assert transfer.move(broker.open(source), orders).done == len(sent)
    assert transfer.move(orders, broker.open(target)).done == len(sent)
    assert java.browse(target) == sent


@pytest.mark.parametrize("name", ["all.jsonl", "all.csv"])
def test_they_are_exported_and_imported(broker, java, source, target, sent, tmp_path, name):
    export_messages(broker.open(source), tmp_path / name)
    import_messages(broker.open(target), tmp_path / name)
    assert java.browse(target) == sent


@pytest.mark.parametrize(("kind", "place"), [("map", "body"), ("stream", 0)])
def test_an_edit_keeps_the_types_of_the_rest(broker, java, source, kind, place):
    java.send(source, "old", kind, compressed=True, n=("Short", "3"))
    queue, (before,) = broker.open(source), java.browse(source)
    message = queue.peek()
    value = message.value
    value[place] = "new"
    transfer.edit(queue, message.key, replace(message, body=Message(value).body))
    (after,) = java.browse(source)
    assert (after["kind"], after["body"], after["values"]) == (kind, "new", before["values"])
    assert after["properties"]["n"] == ["Short", "3"]

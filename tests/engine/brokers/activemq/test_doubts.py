"""What STOMP does not give is called unknown, and what it cannot send is refused."""

import pytest
from msgspec.structs import replace

from engine import InvalidMessage
from engine.operations import dead_letters, transfer
from engine.operations.files.exporting import export_messages


def test_a_withheld_body_is_not_called_empty(broker, java, source, tmp_path):
    java.send(source, kind="object")
    java.send(source, "")
    withheld, empty = broker.open(source).browse()
    assert (withheld.is_body_withheld, empty.is_body_withheld) == (True, False)
    with pytest.raises(InvalidMessage, match="without its object or stream body"):
        export_messages(broker.open(source), tmp_path / "all.jsonl")


def test_the_time_of_death_is_unknown(broker, java, source):
    java.send(source, "a")
    assert [
        each.last_at for each in dead_letters.DeadLetterGroups().groups(broker.open(source))
    ] == [None]


def test_a_java_program_s_numbers_never_become_strings_unasked(broker, java, source, target):
    java.send(source, "a", qty=("Integer", "3"))
    queue, before = broker.open(source), java.browse(source)
    message = queue.peek()
    for attempt in (
        lambda: transfer.edit(queue, message.key, replace(message, body=b"b")),
        lambda: transfer.copy(queue, broker.open(target)),
    ):
        with pytest.raises(InvalidMessage, match="turn the property “qty”"):
            attempt()
    assert (java.browse(source), java.browse(target)) == (before, [])
    transfer.edit(queue, message.key, replace(message, properties={"qty": "3"}))
    assert queue.peek().properties == {"qty": "3"}

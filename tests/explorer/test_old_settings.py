"""Columns and filters as the first release saved them."""

import json

import msgspec

from engine import Acknowledge, Message
from explorer.state.old_settings import upgraded
from explorer.state.preferences import QueueLook
from explorer.state.query import Query

PRICE = {
    "origin": "body",
    "name": '$.lines[0]["unit price"]',
    "path": [["$", 0], ["lines", 0], ["0", 0], ["unit price", 0]],
}
ID = {"origin": "body", "name": "/o/l[2]/@id", "path": [["$", 0], ["o", 0], ["l", 1], ["@id", 0]]}


def field(origin, name):
    return {"origin": origin, "name": name, "path": []}


def loaded(stored, kind):
    return msgspec.convert(json.loads(json.dumps(stored), object_hook=upgraded), kind)


def test_columns_get_their_spellings_and_keep_their_widths():
    columns = [PRICE, ID, field("property", "a b"), field("header", "notes")]
    widths = {'lines[0]["unit price"]': 50, "/o/l[2]/@id": 60, "a b": 70, "Notes": 80}
    look = loaded({"columns": columns, "widths": widths}, QueueLook)
    names = [PRICE["name"], "$.o.l[1].@id", "[a b]"]
    assert list(map(str, look.columns)) == [*names, "@notes"]
    assert [look.widths[name] for name in (*names, "Notes")] == [50, 60, 70, 80]
    assert loaded(msgspec.to_builtins(look), QueueLook) == look


def test_conditions_become_selectors():
    equal = [
        [PRICE, ["1.50", "number"]],
        [field("property", "due"), ["2027-01-31 14:30:00+00:00", "datetime"]],
        [field("header", "message_class"), ["0", "MessageClass"]],
        [field("header", "acknowledge"), ["1", "Acknowledge"]],
        [field("header", "reason"), ["null", "null"]],
    ]
    wanted = loaded({"text": "n > 1", "equal": equal}, Query).filter()
    properties = {"n": 2, "due": "2027-01-31T14:30:00+00:00"}
    for price, matches in (("1.5", True), ("2", False)):
        body = f'{{"lines": [{{"unit price": {price}}}]}}'
        message = Message(body, properties=properties, acknowledge=Acknowledge(1))
        assert wanted.matches(message) is matches
    wanted = loaded({"equal": [[ID, ["2", "string"]]]}, Query).filter()
    assert wanted.matches(Message('<o><l id="1"/><l id="2"/></o>'))

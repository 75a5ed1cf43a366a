"""Fields of many messages, for sorting, counting and tables."""

import csv
import gzip
from decimal import Decimal

import pytest

from engine import InvalidSetting, Message
from engine.operations.field_values import field_values
from engine.operations.files.exporting import export_messages
from engine.query.fields import parse_fields
from tests.engine.operations.support import keys

MESSAGES = [
    Message('{"total": 12.50, "tags": ["a", "b"]}', label="=1+1", properties={"x-n": 1}),
    Message(gzip.compress(b'{"total": 7}'), properties={"x-n": "007"}),
    Message("<a><total>3</total></a>"),
]


def test_values_keep_in_step_with_the_keys(orders):
    orders.send_many(MESSAGES)
    asked = [5, *keys(orders)[::-1]]
    expected = {
        "x-n": [None, None, "007", 1],
        "@label": [None, "", "", "=1+1"],
        "JMSRedelivered": [None, False, False, False],
        "$.total": [None, None, 7, Decimal("12.50")],
        "$.a.total": [None, "3", None, None],
        "$.tags[*]": [None, None, None, ("a", "b")],
    }
    assert field_values(orders, asked, parse_fields(",".join(expected))) == [*expected.values()]
    for name, values in expected.items():
        assert field_values(orders, asked, parse_fields(name)) == [values]


def test_an_export_with_columns_is_a_table(orders, tmp_path):
    orders.send_many(MESSAGES)
    path, columns = tmp_path / "table.csv", ["@label", "x-n", "$.total", "$.tags[*]"]
    assert export_messages(orders, path, "$.total > 0", columns=columns).done == 2
    assert list(csv.reader(path.read_text("utf-8-sig").splitlines())) == [
        ["'@label", "x-n", "$.total", "$.tags[*]"],
        ["'=1+1", "1", "12.50", "a, b"],
        ["", "'007", "7", ""],
    ]
    with pytest.raises(InvalidSetting, match=r"\.csv"):
        export_messages(orders, tmp_path / "table.jsonl", columns=columns)

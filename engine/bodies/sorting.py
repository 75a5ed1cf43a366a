"""The order of a table's rows."""

import re
from array import array
from decimal import Decimal

from engine.bodies.outline import summary
from engine.bodies.tree import TOP, Records, Tree
from engine.child_process import Work, apart

_MOST_NEARBY_ROWS = 10_000
_NUMBER = re.compile(r"\s*[-+]?\d{1,1000}(?:\.\d{1,1000})?(?:[eE][-+]?\d{1,4})?\s*", re.ASCII)
# A comma that cannot stand between thousands: 9,5 and 0,125 and 1.234,500.
_DECIMAL_COMMA = re.compile(
    r"\s*[-+]?(?:\d+,(?!\d{3}\s*$)\d+|(?:0|\d{4,}|\d{1,3}(?:\.\d{3})+),\d+)\s*$", re.ASCII
)
_GROUPED = {
    mark: re.compile(rf"\s*[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^{mark}\d]\d*)?\s*", re.ASCII)
    for mark in ",."
}

SortKey = tuple[int, Decimal, str]


def sorted_rows(tree: Tree, table: Records, column: int, descending: bool) -> Work["array[int]"]:
    """A table's row numbers, sorted by one column. A long one is sorted in a child process."""
    fields = table.cells[column :: len(table.columns)]
    texts = ["" if field == TOP else summary(tree, field)[:1000] for field in fields]
    if len(texts) <= _MOST_NEARBY_ROWS:
        return order(texts, descending)
    return (yield from apart(order, texts, descending))


def order(texts: list[str], descending: bool) -> "array[int]":
    """The indexes of the texts, sorted: numbers by value, then other texts, and blanks last."""
    thousands = "." if any(map(_DECIMAL_COMMA.match, texts)) else ","
    keys = {row: _key(text, thousands) for row, text in enumerate(texts) if text}
    blanks = [row for row, text in enumerate(texts) if not text]
    return array("q", sorted(keys, key=keys.__getitem__, reverse=descending) + blanks)


def _key(text: str, thousands: str) -> SortKey:
    digits = text.replace(thousands, "") if _GROUPED[thousands].fullmatch(text) else text
    if _NUMBER.fullmatch(digits := digits.replace(",", ".")):
        return 0, Decimal(digits), ""
    return 1, Decimal(), text.casefold()

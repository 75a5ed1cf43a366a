"""Finds the tables in a tree (lists of records, runs of XML elements), and sorts their rows."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from engine.bodies.outline import summary
from engine.bodies.tree import ROOT_NAME, TOP, FieldTable, Shape, Tree
from engine.child_process import Work, run_in_child

_MOST_TABLES = 20
_MOST_COLUMNS = 200
_MOST_CELLS = 4_000_000
_MOST_IN_PROCESS_ROWS = 10_000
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


def find_tables(tree: Tree) -> list[FieldTable]:
    """The tables in a tree, largest first. What lies within a table's rows makes no other."""
    tables: list[FieldTable] = []
    waiting = [each for each in tree.children(TOP) if tree.names[each] == ROOT_NAME]
    for parent in waiting:
        for name, rows in _runs(tree, parent):
            listed = tree.shapes[parent] == Shape.LIST
            table = tabulate(tree, name, rows) if listed or len(rows) > 1 else None
            if table:
                tables.append(table)
            else:
                waiting += rows
        if len(tables) >= _MOST_TABLES:
            break
    return sorted(tables, key=lambda table: -len(table.cells))


def tabulate(tree: Tree, name: str, rows: list[int]) -> FieldTable | None:
    """A table with a column for each field of any row. None if it has none, or too many."""
    rows_of_cells = [dict(_cells(tree, row, "")) for row in rows]
    columns = list({column: None for cells in rows_of_cells for column in cells})
    if not 0 < len(columns) <= min(_MOST_COLUMNS, _MOST_CELLS // len(rows)):
        return None
    cells = array("i", (each.get(column, TOP) for each in rows_of_cells for column in columns))
    return FieldTable(name, [column for column, _ in columns], cells)


def _runs(tree: Tree, parent: int) -> list[tuple[str, list[int]]]:
    """The groups of children that may be the rows of a table, each with its name."""
    children = list(tree.children(parent))
    branches = [each for each in children if tree.shapes[each] >= Shape.MAP]
    if tree.shapes[parent] == Shape.LIST and len(branches) == len(children):
        return [(tree.names[parent], branches)] if branches else []
    if tree.shapes[parent] != Shape.ELEMENT:
        return [
            (tree.names[each], [each]) for each in branches if tree.shapes[parent] != Shape.LIST
        ]
    runs = defaultdict(list)
    for each in branches:
        runs[tree.names[each]].append(each)
    return list(runs.items())


def _cells(tree: Tree, row: int, prefix: str) -> Iterator[tuple[tuple[str, int], int]]:
    """A row's fields by column.

    A record within a record is spread out. A name that repeats gets a column each time.
    """
    seen: dict[str, int] = {}
    for field in tree.children(row):
        name = prefix + tree.names[field]
        seen[name] = seen.get(name, 0) + 1
        if not prefix and tree.shapes[field] in (Shape.MAP, Shape.ELEMENT) and seen[name] == 1:
            yield from _cells(tree, field, f"{name}.")
        else:
            yield (name, seen[name]), field


def sorted_rows(tree: Tree, table: FieldTable, column: int, descending: bool) -> Work["array[int]"]:
    """A table's row numbers, sorted by one column. A long one is sorted in a child process."""
    fields = table.cells[column :: len(table.columns)]
    texts = ["" if field == TOP else summary(tree, field)[:1000] for field in fields]
    if len(texts) <= _MOST_IN_PROCESS_ROWS:
        return order(texts, descending)
    return (yield from run_in_child(order, texts, descending))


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

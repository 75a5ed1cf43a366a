"""Finds the tables in a tree: lists of records, and runs of XML elements with one name."""

from array import array
from collections import defaultdict
from collections.abc import Iterator

from engine.bodies.tree import ROOT_NAME, TOP, Records, Shape, Tree

_MOST_TABLES = 20
_MOST_COLUMNS = 200
_MOST_CELLS = 4_000_000


def find_tables(tree: Tree) -> list[Records]:
    """The tables in a tree, largest first. What lies within a table's rows makes no other."""
    tables: list[Records] = []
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


def tabulate(tree: Tree, name: str, rows: list[int]) -> Records | None:
    """A table with a column for each field of any row. None if it has none, or too many."""
    rows_of_cells = [dict(_cells(tree, row, "")) for row in rows]
    columns = list({column: None for cells in rows_of_cells for column in cells})
    if not 0 < len(columns) <= min(_MOST_COLUMNS, _MOST_CELLS // len(rows)):
        return None
    cells = array("i", (each.get(column, TOP) for each in rows_of_cells for column in columns))
    return Records(name, [column for column, _ in columns], cells)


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

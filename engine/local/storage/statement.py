"""SQLAlchemy Core statements that are compiled once and then run on the driver's cursor.

Going through `Connection.execute` each time would halve the rate of sends and receives.
"""

import sqlite3
from collections.abc import Callable, Iterable
from functools import cached_property
from operator import itemgetter
from typing import Any

from sqlalchemy import ClauseElement, ColumnElement, Select, Table, bindparam, func, insert, select
from sqlalchemy.dialects.sqlite.base import SQLiteCompiler, SQLiteDialect


class _Compiler(SQLiteCompiler):
    def visit_bindparam(self, bindparam: Any, **options: Any) -> Any:  # type: ignore[override]
        # Constants go into the text, where the planner can match them with partial indexes.
        options["literal_binds"] = not bindparam.required
        text = super().visit_bindparam(bindparam, **options)  # type: ignore[no-untyped-call]
        # SQLite plans a statement anew on every run if a bare value could suit a partial index.
        return f"+{text}" if bindparam.required else text


class _Dialect(SQLiteDialect):
    statement_compiler = _Compiler


DIALECT = _Dialect(paramstyle="qmark")


class Statement:
    """A statement that is built on first use, and run by calling it with a cursor.

    `build` gets a placeholder for each of its parameters; a call passes the values in order.
    """

    def __init__(self, build: Callable[..., ClauseElement], arity: int | None = None) -> None:
        self._build = build
        self._arity = build.__code__.co_argcount if arity is None else arity

    @classmethod
    def insert(cls, table: Table, *columns: str) -> "Statement":
        """A statement that inserts one row, given the values of these columns."""
        return cls(
            lambda *values: insert(table).values(dict(zip(columns, values, strict=True))),
            len(columns),
        )

    def __call__(self, cursor: sqlite3.Cursor, *values: object) -> sqlite3.Cursor:
        text, arrange = self._compiled
        return cursor.execute(text, arrange(values) if arrange else values)

    def many(self, cursor: sqlite3.Cursor, rows: Iterable[tuple[Any, ...]]) -> None:
        """Runs it once for each row of values."""
        text, arrange = self._compiled
        cursor.executemany(text, map(arrange, rows) if arrange else rows)

    def one(self, cursor: sqlite3.Cursor, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self(cursor, *values).fetchall()
        return rows[0][0] if rows else None

    def column(self, cursor: sqlite3.Cursor, *values: object) -> list[Any]:
        """The first column of all rows."""
        return [row[0] for row in self(cursor, *values)]

    @cached_property
    def _compiled(self) -> tuple[str, Callable[[Any], Any] | None]:
        names = [f"p{index}" for index in range(self._arity)]
        compiled: Any = self._build(*map(bindparam, names)).compile(dialect=DIALECT)
        order = [names.index(name) for name in compiled.positiontup]
        return str(compiled), None if order == list(range(self._arity)) else itemgetter(*order)


def each(array: ColumnElement[Any], mask: int = -1) -> Select[Any]:
    """The numbers in a JSON array, for `in_`."""
    value = func.json_each(array).table_valued("value").c.value
    return select(value if mask == -1 else value.op("&")(mask))

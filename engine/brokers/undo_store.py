"""What this user has done to a broker, with the copies that let them take it back.

It is one SQLite file in the user's own folder, made when there is first something to keep.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from msgspec import Struct, field, json, msgpack
from msgspec.structs import replace
from sqlalchemy import Column, Integer, LargeBinary, Table, Text, func

from engine.brokers.driver import RawMessage
from engine.model.actions import Action, ActionState, Doubt, NodeSettings, Peer, Verb
from engine.model.errors import NodeTooNew, NothingToUndo
from engine.sqlite_errors import STORAGE_ERRORS, translate

_VERSION = 2
_MOST_ACTIONS = 10_000
_BUSY_SECONDS = 30
_PAGE_BYTES = 2**14  # a batch has about a megabyte, and each page takes a system call
# In `undone`, for the batch of a noted step. It is as long as an empty list, so that SQLite need
# not write the batch again when the step is recorded.
_PLANNED = b"{}"
_NODE = "node"  # the kind and the name of the definition that holds the settings

_tables = sql.MetaData()
_actions = Table(
    "actions",
    _tables,
    Column("id", Integer, primary_key=True),
    Column("record", LargeBinary, nullable=False),
    Column("is_listed", Integer, nullable=False),
    # It orders those that can be undone or redone, and is null once they are final.
    Column("turn", Integer, index=True),
    Column("definition", Text, nullable=False, default=""),  # of a deleted queue
    sqlite_autoincrement=True,
)
_batches = Table(
    "batches",
    _tables,
    Column("action", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("undone", LargeBinary, nullable=False, default=b"[]"),  # positions
    Column("batch", LargeBinary, nullable=False),
)
_steps = Table(
    "steps",
    _tables,
    Column("action", Integer, primary_key=True),
    Column("queue", Text, nullable=False),
    Column("step", LargeBinary, nullable=False),
)
_internal_steps = Table(
    "exchanges",
    _tables,
    Column("action", Integer, primary_key=True),
    Column("exchange", LargeBinary, nullable=False),
)
_definitions = Table(
    "definitions",
    _tables,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("definition", Text, nullable=False),
)


Side = tuple[str | None, list[RawMessage]]


class UndoBatch(Struct, frozen=True):
    """What one step took from a queue and put in one. Positions pair them."""

    source: str | None
    taken: list[RawMessage]
    target: str | None = None
    put: list[RawMessage] | None = None  # None where they are those that were taken
    by_broker: bool = False  # its own move did it
    places: list[int] | None = None  # of those that were put, among those that were offered

    def sides(self, undo: bool) -> tuple[Side, Side]:
        """What an undo, or else a redo, publishes and what it takes away, each with its queue."""
        old, new = (self.source, self.taken), (self.target, self.put or self.taken)
        return (old, new) if undo else (new, old)


class CrossingStep(Struct, frozen=True):
    """A step of a move between nodes, as it is noted before the broker is asked for anything."""

    raw_messages: list[RawMessage] = field(name="parcels")  # the stored name
    before: int  # the action's count
    depth: int  # the queue's
    doubt: Doubt | None = None  # at the near end
    is_closed: bool = False  # at the far end: the move may store no more
    is_unknown: bool = False  # and what was not found there may have arrived


class InternalStep(Struct, frozen=True):
    """A step within the broker, as it is noted before it publishes or removes anything."""

    number: int  # of the batch that it adds or reverses
    going_depth: int  # of the queue that it takes from, with its messages still there
    coming_depth: int = 0  # of the queue that it publishes to
    batch: UndoBatch | None = None  # that it is to add, if it publishes
    positions: list[int] | None = None  # that it reverses, if it is an undo or a redo
    undo: bool = field(default=False, name="back")  # the stored name


class UndoStore:
    """The file with one broker's actions, copies of messages, noted steps and settings."""

    def __init__(self, path: Path, user: str, who: str) -> None:
        self._path = path
        self._author = user, who
        self._is_ready = False
        self._engine = sql.create_engine(
            "sqlite://",
            creator=lambda: sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None),
            poolclass=sql.NullPool,
        )

    def log(self, limit: int) -> list[Action]:
        """The latest actions, the newest first."""
        newest = sql.select(_actions.c.record).order_by(_actions.c.id.desc())
        return list(map(_action, self._column(newest.where(_actions.c.is_listed).limit(limit))))

    def reversible(self) -> list[Action]:
        """The actions that are not final, from the one last done or undone."""
        return list(map(_action, self._column(_REVERSIBLE)))

    def definitions(self, kind: str) -> dict[str, str]:
        """The definitions of that kind, by name."""
        both = sql.select(func.json_array(*_definitions.c["name", "definition"]))
        return dict(map(json.decode, self._column(both.where(_definitions.c.kind == kind))))

    def define(self, kind: str, name: str, definition: str | None) -> None:
        """Stores a definition, or removes it if it is None."""
        with self._open() as connection:
            connection.execute(_definitions.delete().filter_by(kind=kind, name=name))
            if definition is not None:
                connection.execute(_definitions.insert().values((kind, name, definition)))

    def settings(self) -> NodeSettings:
        """The node's settings, which a broker cannot keep itself."""
        return json.decode(self.definitions(_NODE).get(_NODE, "{}"), type=NodeSettings)

    def configure(self, settings: NodeSettings) -> None:
        """Stores the node's settings."""
        self.define(_NODE, _NODE, json.encode(settings).decode())

    def begin(
        self, now: float, verb: Verb, queue: str, detail: str = "", peer: Peer | None = None
    ) -> int:
        """Starts an action and returns its id. It is listed once `add` has counted for it."""
        state = ActionState.DONE if verb.is_reversible else ActionState.FINAL
        with self._open() as connection:
            row = _actions.insert().values(record=b"", is_listed=False).returning(_actions.c.id)
            id: int = connection.execute(row).scalar_one()
            record = Action(
                id, now, *self._author, verb, queue, detail, 0, state, 0, 0, now, peer, 0
            )
            _store(connection, record, turn=id if verb.is_reversible else None)
            old = (_actions.c.id <= id - _MOST_ACTIONS) & _actions.c.turn.is_(None)
            connection.execute(_actions.delete().where(old))
        return id

    def add(
        self, id: int, count: int, batch: UndoBatch | None = None, undone: Sequence[int] = ()
    ) -> None:
        """Adds to an action's count, and stores a batch with the positions that stand undone.

        Once this returns, the batch is on disk.
        """
        with self._open() as connection:
            action = _one(connection, id)
            if batch and action.state is ActionState.FINAL and action.verb.is_reversible:
                raise NothingToUndo("The Trash was emptied meanwhile, so the action stopped.")
            if batch and action.verb.is_reversible:
                _add_batch(connection, id, msgpack.encode(batch), json.encode(undone))
                action = replace(
                    action,
                    trashed=action.trashed + len(batch.taken),
                    trashed_bytes=action.trashed_bytes + sum(len(p.body) for p in batch.taken),
                )
            _store(connection, replace(action, count=action.count + count), is_listed=True)

    def action(self, id: int) -> tuple[Action, str]:
        """An action that is not final, with its queue's definition. Raises `NothingToUndo`."""
        with self._open() as connection:
            row = connection.execute(
                _REVERSIBLE.add_columns(_actions.c.definition).filter_by(id=id)
            )
            if found := row.first():
                return _action(found[0]), found[1]
        raise NothingToUndo("That action has become final.")

    def entry(self, id: int) -> Action | None:
        """The action, in whatever state it is."""
        return next(
            map(_action, self._column(sql.select(_actions.c.record).filter_by(id=id))), None
        )

    def step(self, id: int) -> CrossingStep | None:
        """The action's noted step."""
        found = self._column(sql.select(_steps.c.step).filter_by(action=id))
        return msgpack.decode(found[0], type=CrossingStep) if found else None

    def actions_with_steps(self, queue: str) -> Sequence[int]:
        """The ids of the actions on that queue that have a noted step."""
        return self._column(sql.select(_steps.c.action).filter_by(queue=queue))

    def note_step(self, id: int, queue: str, step: CrossingStep | None) -> None:
        """Replaces the action's noted step. One at the near end lists it, for an undo to find."""
        with self._open() as connection:
            connection.execute(_steps.delete().filter_by(action=id))
            if step:
                connection.execute(_steps.insert().values((id, queue, msgpack.encode(step))))
            _relist(connection, id, bool(step and step.doubt))

    def internal_step(self, id: int) -> InternalStep | None:
        """The action's noted internal step."""
        found = self._column(sql.select(_internal_steps.c.exchange).filter_by(action=id))
        step = msgpack.decode(found[0], type=InternalStep) if found else None
        if step and (planned := self._column(sql.select(_batches.c.batch).where(_planned(id)))):
            return replace(step, batch=msgpack.decode(planned[0], type=UndoBatch))
        return step

    def actions_with_internal_steps(self) -> Sequence[int]:
        """The ids of the actions that have a noted internal step."""
        return self._column(sql.select(_internal_steps.c.action))

    def note_internal_step(self, id: int, step: InternalStep | None) -> None:
        """Replaces the action's noted internal step, which lists it for an undo to find."""
        with self._open() as connection:
            connection.execute(_internal_steps.delete().filter_by(action=id))
            connection.execute(_batches.delete().where(_planned(id)))
            if step and step.batch:
                row = (
                    id,
                    connection.scalar(_count_batches(id)),
                    _PLANNED,
                    msgpack.encode(step.batch),
                )
                connection.execute(_batches.insert().values(row))
            if step:
                note = msgpack.encode(replace(step, batch=None))
                connection.execute(_internal_steps.insert().values((id, note)))
            _relist(connection, id, step is not None)

    def lock_path(self, id: int) -> Path:
        """The file whose lock shows that a step of the action is under way."""
        return self._path.with_suffix(f".step-{id}")

    def start_over(self, id: int, definition: str) -> None:
        """Clears the deletion of a queue, which takes whatever the queue holds each time."""
        with self._open() as connection:
            connection.execute(_batches.delete().filter_by(action=id))
            action = replace(_one(connection, id), count=0, trashed=0, trashed_bytes=0, undone=0)
            _store(connection, action, definition=definition)

    def batch_count(self, id: int) -> int:
        """How many batches the action has."""
        return sum(self._column(_count_batches(id)))

    def batch(self, id: int, number: int) -> tuple[UndoBatch, set[int]] | None:
        """One batch of an action, with the positions that stand undone, or None."""
        wanted = sql.select(*_batches.c["batch", "undone"]).filter_by(action=id, number=number)
        with self._open() as connection:
            row = connection.execute(wanted.where(_IS_RECORDED)).first()
        return (msgpack.decode(row[0], type=UndoBatch), set(json.decode(row[1]))) if row else None

    def mark(self, id: int, number: int, undone: set[int]) -> None:
        """Sets which positions of a batch stand undone."""
        with self._open() as connection:
            row = _batches.update().filter_by(action=id, number=number)
            connection.execute(row.values(undone=json.encode(undone)))

    def recount(self, id: int) -> None:
        """Counts anew how many of an action's messages stand undone, after an undo broke off."""
        lengths = func.json_array_length(sql.cast(_batches.c.undone, Text))
        undone = sum(self._column(sql.select(lengths).where(_batches.c.action == id)))
        self.change(id, undone=undone)

    def change(self, id: int, order: int | None = None, **changes: Any) -> None:
        """Changes fields of an action, and with `order` its place among the reversible ones."""
        with self._open() as connection:
            action = replace(_one(connection, id), **changes)
            _store(connection, action, **({"turn": order} if order else {}))

    def make_final(self, ids: Sequence[int]) -> None:
        """Drops the copies of these actions, after which they cannot be undone."""
        with self._open() as connection:
            for id in ids:
                connection.execute(_batches.delete().filter_by(action=id).where(_IS_RECORDED))
                connection.execute(_batches.update().filter_by(action=id).values(number=-1))
                ended = {"final_at": None, "trashed": 0, "trashed_bytes": 0}
                action = replace(_one(connection, id), state=ActionState.FINAL, **ended)
                _store(connection, action, turn=None, definition="")

    def _column(self, query: sql.Select[Any]) -> Sequence[Any]:
        if not self._path.exists():
            return []
        with self._open() as connection:
            return connection.execute(query).scalars().all()

    @contextmanager
    def _open(self) -> Iterator[sql.Connection]:
        try:
            if not self._path.exists():
                self._is_ready = False
                self._path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._path.parent.mkdir(mode=0o700, exist_ok=True)
                self._path.touch(0o600)
            with self._engine.begin() as connection:
                self._prepare(connection)
                yield connection
        except sql.exc.DBAPIError as error:
            raise translate(error.orig or error, self._path) from None
        except STORAGE_ERRORS as error:
            raise translate(error, self._path) from None

    def _prepare(self, connection: sql.Connection) -> None:
        run = connection.exec_driver_sql
        version = _VERSION if self._is_ready else run("PRAGMA user_version").scalar_one()
        if version > _VERSION:
            raise NodeTooNew(f"A later release of QueueScope wrote {self._path}.")
        if version == 0:
            run(f"PRAGMA page_size = {_PAGE_BYTES}")
            run("PRAGMA auto_vacuum = FULL")
        run("PRAGMA fullfsync = ON")
        run("PRAGMA secure_delete = ON")
        run("BEGIN IMMEDIATE")
        if version < _VERSION:
            _tables.create_all(connection)
            run(f"PRAGMA user_version = {_VERSION}")
        self._is_ready = version == _VERSION


_IS_RECORDED = _batches.c.undone != _PLANNED
_REVERSIBLE = (
    sql.select(_actions.c.record)
    .where(_actions.c.turn.is_not(None), _actions.c.is_listed)
    .order_by(_actions.c.turn.desc())
)


def _action(record: bytes) -> Action:
    return json.decode(record, type=Action)


def _one(connection: sql.Connection, id: int) -> Action:
    return _action(connection.execute(sql.select(_actions.c.record).filter_by(id=id)).scalar_one())


def _store(connection: sql.Connection, action: Action, **columns: object) -> None:
    row = _actions.update().filter_by(id=action.id)
    connection.execute(row.values(record=json.encode(action), **columns))


def _relist(connection: sql.Connection, id: int, is_in_doubt: bool) -> None:
    if record := connection.scalar(sql.select(_actions.c.record).filter_by(id=id)):
        is_listed = is_in_doubt or _action(record).count > 0
        connection.execute(_actions.update().filter_by(id=id).values(is_listed=is_listed))


def _count_batches(id: int) -> sql.Select[Any]:
    last = sql.select(_batches.c.number + 1).filter_by(action=id).where(_IS_RECORDED)
    return sql.select(
        func.coalesce(last.order_by(_batches.c.number.desc()).limit(1).scalar_subquery(), 0)
    )


def _planned(id: int) -> sql.ColumnElement[bool]:
    """Picks the batch of the action's noted step. It follows the others, or has the number -1."""
    numbers = [-1, _count_batches(id).correlate(None).scalar_subquery()]
    return (_batches.c.action == id) & _batches.c.number.in_(numbers)


def _add_batch(connection: sql.Connection, id: int, batch: bytes, undone: bytes) -> None:
    """Stores an action's next batch, which is mostly there already, as planned."""
    number = connection.execute(_count_batches(id)).scalar_one()
    planned = _batches.update().filter_by(action=id, number=number)
    if not connection.execute(planned.filter_by(batch=batch).values(undone=undone)).rowcount:
        connection.execute(planned.values(number=-1))
        connection.execute(_batches.insert().values((id, number, undone, batch)))

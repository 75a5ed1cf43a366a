"""Two node files of numbered messages, and the checks that they are sound.

A *state* gives, for each queue that exists, the numbers of its messages in order.
"""

import random
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from engine import Message, connect
from engine.local.storage.counters import SPENDING
from engine.model.limits import ARRIVAL_MASK
from engine.operations.files.importing import import_messages
from tests.engine.support import sql

FAR = "far"  # the one queue of the second node
BACKUP, RESTORED, EXPORT = "backup.mq", "restored.mq", "export.jsonl"  # in a state, like queues

_SIZE_OF = f"(SELECT length(body) FROM messages WHERE arrival = t.key & {ARRIVAL_MASK})"
_MISCOUNTED = {
    "a queue's counts differ from its rows": f"""
        SELECT address FROM queues q WHERE (depth, locked, staged, delayed, size) != (
            (SELECT count(*) FROM tickets WHERE shelf = q.shelf),
            (SELECT count(*) FROM locks WHERE queue = q.id),
            (SELECT count(*) FROM pending WHERE queue = q.id AND holder),
            (SELECT count(*) FROM pending WHERE shelf = q.shelf),
            (SELECT total({_SIZE_OF}) FROM tickets t WHERE shelf = q.shelf)
            + (SELECT total({_SIZE_OF}) FROM locks t WHERE queue = q.id)
            + (SELECT total(length(body)) FROM pending
               WHERE shelf = q.shelf OR queue = q.id AND holder))""",
    "the Trash's counts differ from its rows": f"""
        SELECT shelf FROM trash s WHERE (depth, size) != (
            (SELECT count(*) FROM tickets WHERE shelf = s.shelf),
            (SELECT total({_SIZE_OF}) FROM tickets t WHERE shelf = s.shelf)
            + (SELECT total(length(body)) FROM pending WHERE shelf = s.shelf))""",
    "tickets lie on no shelf": """
        SELECT shelf FROM tickets EXCEPT SELECT shelf FROM queues EXCEPT SELECT shelf FROM trash""",
    "a message is not in exactly one state": f"""
        SELECT key FROM (
            SELECT key, 1 AS row, 0 AS state FROM messages
            UNION ALL SELECT key, 0, 1 FROM tickets
            UNION ALL SELECT key, 0, 1 FROM messages, unsettled WHERE arrival > after_arrival
            UNION ALL SELECT key, 0, 1 FROM locks
            UNION ALL SELECT value, 0, 1 FROM changes c, json_each(message_keys)
                WHERE kind IN {SPENDING} AND c.id > (SELECT reaped_change FROM node)
                AND NOT EXISTS (SELECT * FROM unsettled WHERE c.id > after_change)
        ) GROUP BY key HAVING sum(row) != 1 OR sum(state) != 1""",
}


def audit(path):
    """SQLite's own check, and that the stored counts agree with the rows."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("BEGIN")
        if connection.execute("PRAGMA user_version").fetchone() == (1,):
            connection.execute("CREATE TEMP TABLE unsettled (after_arrival, after_change)")
        verdict = connection.execute("PRAGMA integrity_check").fetchall()
        assert verdict == [("ok",)], verdict
        for fault, query in _MISCOUNTED.items():
            found = connection.execute(query).fetchmany(5)
            assert not found, f"{fault}: {found}"


def priority(number):
    return number * 7 % 10


@lru_cache(20_000)
def message(number):
    """All of it follows from its number, so any change to it shows."""
    size = 20_000 if number % 97 == 0 else number * 131 % 1500
    return Message(
        random.Random(number).randbytes(size),
        label=str(number),
        priority=priority(number),
        properties={"number": number, "half": number / 2},
        express=number % 5 == 0,
    )


def number_of(found):
    sent = message(number := int(found.label))
    for name in ("body", "priority", "properties", "express"):
        assert getattr(found, name) == getattr(sent, name), f"message {number}'s {name} changed"
    return number


class World(ExitStack):
    def __init__(self, folder, ahead=0):
        """Its clock is `ahead` by so many seconds."""
        super().__init__()
        self.folder, self._ahead = folder, ahead
        self.open()

    def open(self):
        self.nodes = self.near, self.far = [
            self.enter_context(connect(self.folder / name, clock=lambda: time.time() + self._ahead))
            for name in ("near.mq", "far.mq")
        ]

    def queue(self, name):
        return (self.far if name == FAR else self.near).open(name)

    def stock(self, state):
        for name, numbers in state.items():
            queue = (self.far if name == FAR else self.near).create_queue(name)
            queue.send_many(map(message, numbers))

    def state(self, ids=None):
        """`ids` remembers each id's message, so that an id which is used again shows."""
        state, ids = {}, {} if ids is None else ids
        for node in self.nodes:
            node.tidy()
            audit(node.location)
            assert not sql(node.location, "SELECT 1 FROM trash WHERE owner"), "An import lingers."
            for info in node.describe():
                found = list(node.open(info.address).browse())
                counts = (info.depth, info.locked, info.staged)
                assert counts == (len(found), 0, 0), f"{info.address} counts {counts}"
                if found or not info.kind.is_part:
                    state[info.address] = numbers = tuple(map(number_of, found))
                    for each, number in zip(found, numbers, strict=True):
                        assert ids.setdefault(each.id, number) == number, f"{each.id} is reused"
        files = (self.folder / name for name in (BACKUP, RESTORED, EXPORT))
        return state | {path.name: _numbers_in(path) for path in files if path.exists()}


def _numbers_in(path):
    with TemporaryDirectory() as folder:
        copy = Path(folder, "copy.mq")
        if path.suffix == ".mq":
            audit(shutil.copy(path, copy))
        with connect(copy) as node:
            if path.suffix != ".mq":
                import_messages(node.create_queue("orders"), path)
            return tuple(map(number_of, node.open("orders").browse()))


def is_doubled(state):
    return not set(state[FAR]).isdisjoint(state.get("orders", ()))


def difference(expected, found):
    """In a line, where the states themselves may hold thousands of numbers."""
    notes = []
    for name in sorted(expected.keys() | found.keys()):
        if (wanted := expected.get(name)) != (got := found.get(name)):
            lacking, extra = set(wanted or ()) - set(got or ()), set(got or ()) - set(wanted or ())
            notes.append(f"{name} lacks {len(lacking)} and has {len(extra)} too many")
    return "; ".join(notes) or "nothing differs"

"""Small helpers that the engine's tests share."""

import sqlite3
import time
from contextlib import closing

from engine import Progress


def texts(messages):
    return [message.text for message in messages]


def contents(node, address):
    return list(node.open(address).browse())


def counts(queue):
    info = queue.info()
    return info.depth, info.locked, info.staged, info.delayed


def drain(watcher):
    return [event for events in iter(watcher.poll, []) for event in events]


def reap(node, clock):
    """Lets the Trash and the reaper run their course."""
    clock.advance(61)
    node.actions.empty_trash(None, Progress())
    node.tidy()


def eventually(condition):
    """For what a background thread or another process brings about."""
    give_up = time.monotonic() + 60
    while not (result := condition()) and time.monotonic() < give_up:
        time.sleep(0.01)
    return result


def is_waiting(node):
    """Whether someone, in any process, has asked the node's doorbell for a call."""
    return any(node.store.database.doorbell.slots[::64])


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def is_intact(path):
    return sql(path, "PRAGMA integrity_check") == [("ok",)]


def spoil(path, old, new):
    """Changes bytes of a closed file, as a failing disk does."""
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))

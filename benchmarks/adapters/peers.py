"""The other queues, each set to the same safety as QueueScope."""

from contextlib import contextmanager, suppress

import diskcache
import litequeue
import persistqueue
import simplebroker
from huey.storage import SqliteStorage

from benchmarks.adapters.base import BODY, DURABLE, Adapter

TEXT = BODY.decode()  # for those that take only text


def _synchronous(mode):
    return "FULL" if mode == DURABLE else "NORMAL"


@contextmanager
def _unsynced(connection):
    """For the untimed fill, which one sync a message would drag out for minutes on most disks."""
    (level,) = connection.execute("PRAGMA synchronous").fetchone()
    connection.execute("PRAGMA synchronous=NORMAL")
    yield
    connection.execute(f"PRAGMA synchronous={level}")


class Huey(Adapter):
    name = "huey"

    def __init__(self, folder, mode):
        self.queue = SqliteStorage("q", f"{folder}/q.db", fsync=True)
        # Its own fsync=False turns syncing off altogether, which risks the file.
        self.queue.sql(f"PRAGMA synchronous={_synchronous(mode)}")

    def fill(self, count):
        with _unsynced(self.queue.conn):
            super().fill(count)

    def send(self):
        self.queue.enqueue(BODY)

    def receive(self):
        return self.queue.dequeue()


class PersistQueue(Adapter):
    name = "persist-queue"
    modes = (DURABLE,)
    shared_by_threads = False

    def __init__(self, folder, mode):
        self.queue = persistqueue.SQLiteQueue(folder, auto_commit=True)

    def fill(self, count):
        with _unsynced(self.queue._putter):
            super().fill(count)

    def send(self):
        self.queue.put(BODY)

    def receive(self):
        with suppress(persistqueue.Empty):
            return self.queue.get(block=False)


class LiteQueue(Adapter):
    name = "litequeue"
    shared_by_threads = False

    def __init__(self, folder, mode):
        self.queue = litequeue.LiteQueue(f"{folder}/q.db")
        self.queue.conn.execute(f"PRAGMA synchronous={_synchronous(mode)}")  # it has no option

    def send(self):
        self.queue.put(TEXT)

    def receive(self):
        if message := self.queue.pop():
            self.queue.done(message.message_id)
        return message

    def send_many(self, count):
        with self.queue.transaction("IMMEDIATE"):
            for _ in range(count):
                self.queue.put(TEXT)


class SimpleBroker(Adapter):
    name = "simplebroker"

    def __init__(self, folder, mode):
        config = simplebroker.resolve_config(override={"BROKER_SYNC_MODE": _synchronous(mode)})
        path = f"{folder}/q.db"
        self.queue = simplebroker.Queue("q", db_path=path, persistent=True, config=config)

    def send(self):
        self.queue.write(TEXT)

    def receive(self):
        return self.queue.read_one()

    def send_many(self, count):
        first = self.queue.generate_timestamp()  # the bulk call wants ids from the caller
        self.queue.insert_messages((TEXT, first + each) for each in range(count))

    def receive_many(self, count):
        return self.queue.read_many(count)

    def listen(self, arrived):
        simplebroker.QueueWatcher(self.queue, lambda body, stamp: arrived()).run_forever()


class DiskCache(Adapter):
    name = "diskcache"

    def __init__(self, folder, mode):
        level = 2 if mode == DURABLE else 1
        cache = diskcache.Cache(folder, eviction_policy="none", sqlite_synchronous=level)
        self.queue = diskcache.Deque.fromcache(cache)

    def send(self):
        self.queue.append(BODY)

    def receive(self):
        with suppress(IndexError):
            return self.queue.popleft()

    def send_many(self, count):
        with self.queue.transact():
            self.queue.extend([BODY] * count)

    def receive_many(self, count):
        with self.queue.transact():
            return [self.queue.popleft() for _ in range(count)]

    def close(self):
        self.queue.cache.close()

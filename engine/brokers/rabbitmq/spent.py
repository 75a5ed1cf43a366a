"""Copies on disk of held messages that have no delivery left.

If their connection or this program ends, the broker drops them instead of taking them back. Each
hold keeps its copies in a file that it has locked, so a file without a lock is to be restored.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from msgspec import msgpack

from engine.brokers.driver import RawMessage
from engine.brokers.rabbitmq.publishing import Publisher
from engine.model.errors import MessagingError, PartlyStored
from engine.sqlite_errors import STORAGE_ERRORS, translate

_BUSY_SECONDS = 30
_SETTINGS = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
_TABLE = "CREATE TABLE copies (tag INTEGER PRIMARY KEY, queue TEXT, message BLOB)"


class SpentCopies:
    """The copies of one hold. Their file lies beside the broker's Trash, while it has any."""

    def __init__(self, trash: Path, publisher: Publisher) -> None:
        self._path = trash.with_suffix(f".spent-{uuid4().hex}")
        self._publisher = publisher
        self._file: sqlite3.Connection | None = None
        self._tags: set[int] = set()

    def keep(self, queue: str, by_tag: Mapping[int, RawMessage]) -> None:
        """Returns once these messages are safely on disk."""
        rows = [(tag, queue, msgpack.encode(raw)) for tag, raw in by_tag.items()]
        with self._writing() as file:
            file.executemany("INSERT INTO copies VALUES (?, ?, ?)", rows)
        self._tags.update(by_tag)

    def forget(self, tags: Iterable[int]) -> None:
        """Drops the copies with these tags, as the messages are safe elsewhere."""
        if own := self._tags.intersection(tags):
            with self._writing() as file:
                _delete(file, own)
            self._tags -= own

    def restore(self) -> None:
        """Publishes what is left, now that nothing is held. On failure, it stays on disk."""
        file, self._file, self._tags = self._file, None, set()
        path, self._path = self._path, self._path.with_suffix(f".spent-{uuid4().hex}")
        if file:
            file.close()
            _restore(path, self._publisher)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            if self._file is None:
                self._path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._path.parent.mkdir(mode=0o700, exist_ok=True)
                self._path.touch(0o600)
                self._file = sqlite3.connect(self._path, _BUSY_SECONDS, check_same_thread=False)
                self._file.executescript(_SETTINGS + _TABLE)
            with self._file:
                yield self._file
        except STORAGE_ERRORS as error:
            raise translate(error, self._path) from None


def restore_all(trash: Path, publisher: Publisher) -> list[RawMessage]:
    """Publishes the copies that earlier holds on this broker have left, and returns them."""
    paths = trash.parent.glob(f"{trash.stem}.spent-{'?' * 32}")
    return [raw for path in paths for raw in _restore(path, publisher)]


def _restore(path: Path, publisher: Publisher) -> list[RawMessage]:
    restored: list[RawMessage] = []
    with suppress(*STORAGE_ERRORS):  # as when its hold is alive
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", 0, uri=True)) as file:
            file.executescript(_SETTINGS + "BEGIN EXCLUSIVE; COMMIT")
            for (queue,) in file.execute("SELECT DISTINCT queue FROM copies").fetchall():
                restored += _restore_queue(file, queue, publisher)
            is_empty = not file.execute("SELECT count(*) FROM copies").fetchone()[0]
        if is_empty:
            path.unlink()
    return restored


def _restore_queue(file: sqlite3.Connection, queue: str, publisher: Publisher) -> list[RawMessage]:
    rows = file.execute("SELECT tag, message FROM copies WHERE queue = ?", [queue]).fetchall()
    raw_messages = [msgpack.decode(data, type=RawMessage) for _, data in rows]
    stored = list(range(len(rows)))
    try:
        publisher.publish_again(queue, raw_messages)
    except MessagingError as error:
        stored = list(error.stored) if isinstance(error, PartlyStored) else []
    with file:
        _delete(file, (rows[at][0] for at in stored))
    return [raw_messages[at] for at in stored]


def _delete(file: sqlite3.Connection, tags: Iterable[int]) -> None:
    file.executemany("DELETE FROM copies WHERE tag = ?", ([tag] for tag in tags))

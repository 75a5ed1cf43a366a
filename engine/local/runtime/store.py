"""The parts of one connection to a node file, from opening to closing."""

import atexit
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import UUID

from msgspec import convert

from engine import files, sqlite_errors
from engine.api.deadline import Deadline
from engine.local.runtime import openfile
from engine.local.runtime.database import Database
from engine.local.runtime.housekeeper import Housekeeper
from engine.local.runtime.openings import Openings
from engine.local.runtime.outbox import Outbox
from engine.local.runtime.owners import Owner
from engine.local.storage import nodefile
from engine.model import identity
from engine.model.errors import MessagingError

_BRIEF_SECONDS = 0.1  # opening and closing do upkeep only if they need not wait for it
_CLOSING_SECONDS = 2.0

_open_stores: set["Store"] = set()
_registry = threading.RLock()  # also keeps a fork away from a half-open connection


class Store:
    """One connection's database, owner, openings, outbox and upkeep.

    It closes itself once `is_wanted` returns something false, and when the program ends.
    """

    def __init__(
        self,
        path: Path,
        name: str,
        create: bool,
        clock: Callable[[], float],
        is_wanted: Callable[[], object],
    ) -> None:
        self.user = identity.user()
        self._is_wanted = is_wanted
        self._closing = threading.Lock()
        with _registry, ExitStack() as undo:
            with sqlite_errors.errors_of(path):
                nodefile.find_or_create(path, create)
                self.database = database = Database(path, name if create else None, clock)
                undo.callback(database.close)
                self.name, self.guid = database.name, convert(database.guid, UUID)
            self.owner = Owner(database)
            self.openings = Openings(database, self.owner)
            self.outbox = Outbox(database, self.name)
            self.release_dead_owners()
            self.housekeeper = Housekeeper(
                database, self.owner, self.openings, self._close_if_unused
            )
            _open_stores.add(self)
            files.open_nodes.append(path)
            undo.pop_all()

    def close(self) -> None:
        """Releases what the connection holds, and closes it. A second call does nothing."""
        if self.database.closed or not self._closing.acquire(blocking=False):
            return
        self.housekeeper.stop()
        # If this fails, the owner's lock is still dropped, and the next connection does the rest.
        with suppress(MessagingError):
            self.owner.close(_CLOSING_SECONDS)
            self.housekeeper.catch_up(Deadline(_BRIEF_SECONDS), _BRIEF_SECONDS)
        with _registry:
            self.database.close()
            self.owner.unlock()  # in case another thread has only just become an owner
            _open_stores.discard(self)
            files.open_nodes.remove(self.database.path)

    def release_dead_owners(self) -> None:
        """Releases what dead programs held, if that can be done at once."""
        with suppress(MessagingError):  # looking must work even where writing does not
            self.owner.release_dead(everyone=True, patience=_BRIEF_SECONDS)

    def _close_if_unused(self) -> None:
        if not self._is_wanted():
            self.close()


# SQLite keeps its locks in memory that a forked child inherits without the locks themselves, so
# the child could lose messages even on a connection of its own. None is open during a fork.
def _before_fork() -> None:
    _registry.acquire()
    for store in _open_stores:
        store.database.disconnect()
    openfile.before_fork()


def _after_fork() -> None:
    for store in _open_stores:
        store.database.resume()
    _registry.release()


def _after_fork_in_child() -> None:
    for store in _open_stores:
        store.database.closed = "This connection belongs to the parent process; connect again."
        store.database.resume()
        store.database.doorbell.close(remove=False)
    openfile.after_fork_in_child()
    _open_stores.clear()
    files.open_nodes.clear()
    _registry.release()


@atexit.register
def _close_all() -> None:
    for store in list(_open_stores):
        store.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child
    )

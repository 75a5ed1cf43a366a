"""A connection to a node file."""

import secrets
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from pathlib import Path
from typing import Any

from sqlalchemy import select, update

from engine.api.actions import Actions
from engine.api.arguments import access_of
from engine.api.channels import Batch, BatchNumbers, Channels
from engine.api.deadline import Deadline, check_timeout
from engine.api.node import Node
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.api.watcher import WATCHED_BODY_BYTES, Watcher
from engine.local.actions import LocalActions
from engine.local.jobs import (
    accepting,
    actionlog,
    catalog,
    describing,
    followups,
    forwarding,
    holds,
    services,
)
from engine.local.jobs.reading import body_limit, whole_number
from engine.local.queue import LocalQueue
from engine.local.runtime import backup
from engine.local.runtime.database import Database
from engine.local.runtime.guests import GuestStore
from engine.local.runtime.store import Store
from engine.local.storage import nodefile, schema
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement
from engine.local.transaction import LocalTransaction
from engine.local.watcher import LocalWatcher
from engine.model import identity
from engine.model.actions import NodeSettings
from engine.model.activity import Finding, HistoryEntry, Vitals
from engine.model.address import PRIVATE, check_name, parse_address
from engine.model.capabilities import OWN_ENGINE, Capability
from engine.model.errors import InvalidSetting, NodeDamaged
from engine.model.identity import Guest
from engine.model.queues import Access, QueueInfo

_PING = Statement(lambda: update(schema.node).values(ping=schema.node.c.ping + 1))
_PINGS = Statement(lambda: select(schema.node.c.ping))


class LocalNode(Node):
    """A node in a file on this machine. Most methods run one job on its database."""

    capabilities = OWN_ENGINE | {Capability.HOSTING}

    def __init__(self, path: Path, name: str, create: bool, clock: Callable[[], float]) -> None:
        self.store = Store(path, name, create, clock, is_wanted=weakref.ref(self))
        self.name = self.store.name
        self.guid = self.store.guid
        self.location = str(path)
        self._database = self.store.database
        self._host: LocalNode | None = None  # a node that nothing refers to closes itself

    def __repr__(self) -> str:
        return f"<Node {self.name} at {self.location}>"

    def close(self) -> None:
        self.store.close()

    def create_queue(self, address: str, **settings: Any) -> Queue:
        self.check_writable()
        record = self._database.write(catalog.create_queue, address, settings, None, sync=True)
        return LocalQueue(self, record)

    def create_topic(self, name: str, **settings: Any) -> Queue:
        self.check_writable()
        record = self._database.write(catalog.create_topic, name, settings, None, sync=True)
        return LocalQueue(self, record)

    def create_temporary_queue(self, **settings: Any) -> Queue:
        self.check_writable()
        address, owner = f"{PRIVATE}\\{_temporary_name()}", self.store.owner.id()
        record = self._database.write(catalog.create_queue, address, settings, owner)
        return LocalQueue(self, record, temporary=True)

    def create_temporary_topic(self, **settings: Any) -> Queue:
        self.check_writable()
        name, owner = _temporary_name(), self.store.owner.id()
        record = self._database.write(catalog.create_topic, name, settings, owner)
        return LocalQueue(self, record, temporary=True)

    def open(
        self, address: str, *, access: Access | str | None = None, exclusive: bool = False
    ) -> Queue:
        access = access_of(access)
        if exclusive and Access.RECEIVE not in (access := access or Access.ALL):
            raise InvalidSetting("Only a receiver can be exclusive.")
        record = self._database.read(_existing, address)
        if record is None:
            self.check_writable()
            record = self._database.write(catalog.addressed, address)
        return LocalQueue(self, record, access, exclusive)

    def describe(self, addresses: Iterable[str] | None = None) -> list[QueueInfo]:
        return self._database.read(describing.describe, None if addresses is None else [*addresses])

    def transaction(self) -> Transaction:
        return LocalTransaction(self._database, self.store.owner)

    def release(self, holder: int) -> int:
        self.check_writable()
        return self._database.write(holds.release, whole_number(holder, "A holder"), sync=True)

    @property
    def actions(self) -> Actions:
        return LocalActions(self)

    @property
    def channels(self) -> Channels:
        self.check_writable()
        return LocalChannels(self._database)

    def visit(self, user: str, who: str) -> Node:
        guest = copy(self)
        guest.store = GuestStore(self.store, Guest(user, who))
        guest._database, guest._host = guest.store.database, self
        return guest

    def settings(self) -> NodeSettings:
        return self._database.read(actionlog.settings)

    def configure(self, **settings: Any) -> NodeSettings:
        self.check_writable()
        return self._database.write(actionlog.configure, settings, sync=True)

    def vitals(self) -> dict[str, Vitals]:
        return self._database.read(describing.vitals)

    def definitions(self, kind: str) -> dict[str, str]:
        return self._database.read(services.defined, kind)

    def define(self, kind: str, name: str, definition: str | None, logged: bool = True) -> None:
        self.check_writable()
        self._database.write(
            services.define,
            kind,
            name if definition is None else check_name(name),
            definition,
            logged,
            sync=True,
        )

    def claim(self, job: str) -> bool:
        self.check_writable()
        self.store.release_dead_owners()
        return self._database.write(services.claim, job, self.store.owner.id())

    def give_up(self, job: str) -> None:
        self._database.write(services.give_up, job, self.store.owner.id())

    def claimant(self, job: str) -> str | None:
        return self._database.read(services.claimant, job)

    def back_up(self, path: Path, progress: Progress | None = None, replace: bool = False) -> None:
        backup.back_up(self._database, Path(path), progress or Progress(), replace)

    def check(self, progress: Progress | None = None) -> list[Finding]:
        return backup.check(self._database, progress or Progress())

    def history(self, message_id: str) -> list[HistoryEntry]:
        return self._database.read(followups.history_of, identity.printable(str(message_id)))

    def watch(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher:
        return LocalWatcher(self, self._database, None, body_limit(max_body))

    @property
    def is_backup(self) -> bool:
        return self._database.is_backup

    def ping(self, timeout: float = 2.0) -> float:
        """Times the path of a message: a synced write, read back by another connection."""
        check_timeout(timeout)
        start = time.perf_counter()
        if self.is_backup:  # which a look must not change
            self._database.read(lambda session: _PINGS.one(session.cursor))
            return time.perf_counter() - start
        written = self._database.write(_ping, sync=True, patience=timeout)
        if self._database.read(lambda session: _PINGS.one(session.cursor)) < written:
            raise NodeDamaged(f"{self.location} did not keep what was just written to it.")
        return time.perf_counter() - start

    def tidy(self) -> None:
        """Does now all the upkeep that is due, which otherwise goes on in the background."""
        self.store.owner.release_dead(everyone=True)
        self.store.housekeeper.catch_up(Deadline(None), nodefile.BUSY_SECONDS)


class LocalChannels(Channels):
    """The batches that a node file exchanges with its neighbours."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, neighbour: str, name: str, nodes: Sequence[str]) -> Batch | None:
        if not self._database.read(forwarding.has_work, neighbour, nodes):
            return None
        return self._database.write(forwarding.take, neighbour, name, nodes, sync=True)

    def settle(self, neighbour: str, number: int) -> None:
        self._database.write(forwarding.settle, neighbour, number, sync=True)

    def accept(self, neighbour: str, batch: Batch, may_send: Callable[[str], bool]) -> None:
        self._database.write(accepting.accept, neighbour, batch, may_send, sync=True)

    def in_doubt(self, neighbour: str) -> dict[str, int]:
        return self._database.read(forwarding.in_doubt, neighbour)

    def abandon(self, neighbour: str) -> int:
        return self._database.write(forwarding.abandon, neighbour, sync=True)

    def numbers(self, neighbour: str) -> BatchNumbers | None:
        return self._database.read(forwarding.numbers, neighbour)

    def doubt(self) -> None:
        self._database.write(forwarding.doubt, self._database.found_arrivals, sync=True)

    def mark(self) -> int:
        return self._database.read(lambda session: session.last_arrival)

    def has_left(self, node: str, mark: int) -> bool:
        return self._database.read(forwarding.has_left, node, mark)


def _existing(session: Session, address: str) -> Record | None:
    """Finds a queue. None stands for one on another node that has no outgoing queue yet."""
    if queue := session.find(address):
        return queue
    return None if session.knows(parse_address(address)) else session.require(address)


def _temporary_name() -> str:
    return f"temporary-{secrets.token_hex(6)}"


def _ping(session: Session) -> int:
    _PING(session.cursor)
    return int(_PINGS.one(session.cursor))

"""One SQLite connection inside a transaction, with its cache of queue definitions.

A job is a function that takes a `Session` and is run by `Database.read` or `Database.write`.
It may be run twice, so it changes nothing outside the file.
"""

import sqlite3
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from msgspec import Struct
from sqlalchemy import func, select, true, update

from engine.api.channels import KNOWN_NODES
from engine.local.storage.schema import NEVER, definitions, messages, node, queues, unsettled
from engine.local.storage.statement import Statement
from engine.model.address import TOPIC, Address, Part, fold, parse_address
from engine.model.errors import InvalidAddress, QueueNotFound
from engine.model.message import Message
from engine.model.queues import QueueKind, QueueSettings

_STATUS = Statement(
    lambda: select(
        node.c.revision,
        node.c.next_due,
        func.max(
            node.c.arrival_floor,
            select(func.coalesce(func.max(messages.c.arrival), 0)).scalar_subquery(),
        ),
        unsettled,
    ).outerjoin_from(node, unsettled, true())
)
_IDENTITY = Statement(lambda: select(node.c.name, node.c.guid))
_SET_DUE = Statement(lambda at: update(node).values(next_due=at))
_REVISE = Statement(lambda: update(node).values(revision=func.random()))
_DEFINITION = queues.c["id", "address", "parent", "shelf", "owner", "lookup", "kind", "settings"]
_RECORD = Statement(lambda id: select(*_DEFINITION).where(queues.c.id == id))
_LIVE = select(queues.c.id).where(queues.c.lookup.is_not(None))
_BY_LOOKUP = Statement(lambda lookup: _LIVE.where(queues.c.lookup == lookup))
_BY_GUID = Statement(lambda guid: _LIVE.where(queues.c.guid == guid))
_BY_NUMBER = Statement(lambda id: _LIVE.where(queues.c.id == id))
_BY_LABEL = Statement(
    lambda label: _LIVE.where(func.json_extract(queues.c.settings, "$.label") == label)
)
_KNOWN = Statement(
    lambda name: select(definitions.c.name).where(
        definitions.c.kind == KNOWN_NODES, definitions.c.name == name
    )
)
_CHILDREN = Statement(
    lambda id: (
        _LIVE.with_only_columns(*_DEFINITION).where(queues.c.parent == id).order_by(queues.c.id)
    )
)

_PLAIN_KINDS = (QueueKind.PUBLIC, QueueKind.PRIVATE)
_RULES = attrgetter(
    "target", "send_paused", "receive_paused", "max_messages", "max_bytes", "transactional",
    "require_signature", "journal", "trace",
)  # fmt: skip

# Most queues of a large node have the same few settings.
decode_settings = lru_cache(4096)(msgspec.json.Decoder(QueueSettings).decode)


@cache
def decode_kind(text: str) -> tuple[QueueKind, bool]:
    """A stored kind of queue, and whether that is a journal or dead-letter queue."""
    kind = msgspec.convert(text, QueueKind)
    return kind, kind.is_part


class MustSync(Exception):
    """The job found that its commit has to reach the disk, which SQLite fixes at BEGIN."""


class Unsettled(Exception):
    """A read needs tickets or counts, and those lag behind the file's tail."""


class Tail(NamedTuple):
    """Where the rows begin whose tickets and counts are still to follow: see `settling`."""

    after_arrival: int
    after_change: int


class Record(Struct, frozen=True):
    """A queue's definition."""

    id: int
    address: str
    parent: int | None
    shelf: int
    owner: int | None
    deleted: bool
    kind: QueueKind
    settings: QueueSettings
    is_part: bool
    is_plain: bool  # no setting or other queue takes part in its sends and receives


class Session:
    """What a job works with: a cursor, the transaction's time, and the queues' records."""

    def __init__(self, connection: sqlite3.Connection, is_new_node: bool = False) -> None:
        self.connection = connection
        self.is_new_node = is_new_node  # this process made the file, and has had it open since
        self.cursor = connection.cursor()
        self.now = 0.0
        self.next_due = NEVER
        self.last_arrival = 0
        self.tail: Tail | None = None
        self.streak = (
            0  # its plain sends in a row, or minus its receives, with no other commit between
        )
        self.is_tail_new = False  # it began after this read did, which may so leave it out
        self.erases = True  # it overwrites what it deletes
        self.synced: bool | None = None
        self.needed_sync = False
        self.stored = 0  # the bytes of the messages that callers have added
        self.touched: set[int | None] = set()  # the queues whose receivers wake; None for no queue
        self.acknowledgements: list[tuple[str, Message]] = []  # sent before the commit
        self.node_name = self.node_guid = ""
        self._revision: int | None = None
        self._records: dict[int, Record] = {}
        self._children: dict[int, list[Record]] = {}

    def start(self, now: float, is_current: bool = False) -> None:
        """Reads the node's status, and drops the cache if that is stale. Call it after BEGIN.

        `is_current` says that the file's last commit was this session's.
        """
        self.now = now
        self.needed_sync = False
        self.stored = 0
        if is_current and self._revision is not None:
            return
        self.streak = 0
        status = _STATUS(self.cursor).fetchone()
        if status is None:
            raise sqlite3.DatabaseError("the node's own record is missing")
        revision, self.next_due, self.last_arrival, *tail = status
        self.tail = None if tail[0] is None else Tail(*tail)
        if revision != self._revision:
            self._forget()
            self.node_name, self.node_guid = _IDENTITY(self.cursor).fetchone()
            self._revision = revision

    def close(self) -> None:
        """Closes the connection. A cursor whose statement failed would keep the files open."""
        self.cursor.close()
        self.connection.close()

    def abort(self) -> None:
        """Rolls back, and forgets the wake-ups and acknowledgements of the job."""
        self.touched.clear()
        self.acknowledgements.clear()
        self.connection.rollback()

    def require_sync(self) -> None:
        """Has the job run again, unless this commit will be synced to the disk."""
        if not self.synced:
            raise MustSync
        self.needed_sync = True

    def require_settled(self) -> None:
        """Has a read run again, unless the tickets and counts have all that came before it."""
        if self.tail:
            if not self.is_tail_new:
                raise Unsettled
            self.last_arrival = self.tail.after_arrival

    def set_due(self, at: float) -> None:
        """Stores the time at which the timers next have work."""
        self.next_due = at
        _SET_DUE(self.cursor, at)

    def falls_due(self, at: float) -> None:
        """Makes sure that the timers run no later than `at`."""
        if at < self.next_due:
            self.set_due(at)

    def revise(self) -> None:
        """Tells every connection, this one too, that definitions have changed."""
        _REVISE(self.cursor)
        self._forget()

    def record(self, queue_id: int) -> Record | None:
        """A queue's record, or None. A deleted queue has one while anything refers to it."""
        record = self._records.get(queue_id)
        if record is None and (row := _RECORD(self.cursor, queue_id).fetchone()):
            record = self._remember(row)
        return record

    def known(self, queue_id: int) -> Record:
        """A queue's record, even if it is deleted. Raises `QueueNotFound` if there is none."""
        record = self.record(queue_id)
        if record is None:
            raise QueueNotFound("The queue has been deleted.")
        return record

    def live(self, queue_id: int) -> Record:
        """A queue's record. Raises `QueueNotFound` if it is deleted."""
        record = self._records.get(queue_id) or self.known(queue_id)
        if record.deleted:
            raise QueueNotFound(f"“{record.address}” has been deleted.")
        return record

    def target(self, queue: Record) -> Record:
        """The queue itself, or what it is an alias of."""
        if queue.settings.target is None:
            return queue
        target = self.find(queue.settings.target)
        if target is None or target.settings.target is not None:
            raise QueueNotFound(
                f"“{queue.address}” is an alias of “{queue.settings.target}”, which is gone."
            )
        return target

    def children(self, queue: Record) -> list[Record]:
        """A queue's journal and dead-letter queue, or a topic's subscriptions."""
        if queue.id not in self._children:
            self._children[queue.id] = list(map(self._remember, _CHILDREN(self.cursor, queue.id)))
        return self._children[queue.id]

    def part(self, queue: Record, part: Part) -> Record | None:
        """A queue's journal or dead-letter queue, if it has its own."""
        return next((child for child in self.children(queue) if child.kind.value == part), None)

    def is_here(self, address: Address) -> bool:
        """Whether an address names this node, or no node."""
        if isinstance(address.node, UUID):
            return str(address.node) == self.node_guid
        names = (fold(self.node_name), "localhost", "127.0.0.1")
        return address.node is None or fold(address.node) in names

    def far_path(self, address: Address) -> str | None:
        """The address of the outgoing queue for a queue on another node."""
        if isinstance(address.node, str) and address.path and not address.part:
            return f"{address.node}\\{address.path}"
        return None

    def knows(self, address: Address) -> bool:
        """Whether it names a queue of a node to which a link leads."""
        far = self.far_path(address) and not self.is_here(address)
        return bool(far and _KNOWN.one(self.cursor, fold(str(address.node))))

    def find(self, text: str) -> Record | None:
        """The queue that an address of any form names, or None."""
        address = parse_address(text)
        if not self.is_here(address):
            far = self.far_path(address)
            return self.at_path(far) if far else None
        if address.path:
            path = f"{address.path};{address.part}" if address.part else address.path
            # A bare name stands for a topic where no queue has it.
            return self.at_path(path) or self.at_path(f"{TOPIC}\\{path}")
        if address.guid is not None:
            queue = self._only(_BY_GUID, str(address.guid))
        elif address.number is not None:
            queue = self._only(_BY_NUMBER, address.number)
        else:
            queue = self._only(_BY_LABEL, address.label)
        return self.part(queue, address.part) if queue and address.part else queue

    def require(self, text: str) -> Record:
        """As `find`, but raises `QueueNotFound` with the reason."""
        if queue := self.find(text):
            return queue
        if not self.is_here(address := parse_address(text)):
            why = f"it knows no “{address.node}”"
            if address.part or not address.path:
                why = "a queue elsewhere is named as node\\queue, and only sent to"
            raise QueueNotFound(f"This is node “{self.node_name}”; {why}.")
        raise QueueNotFound(f"Node “{self.node_name}” has no queue “{text}”.")

    def at_path(self, path: str) -> Record | None:
        """The queue with that path, in upper or lower case, or None."""
        return self._only(_BY_LOOKUP, fold(path))

    def _only(self, statement: Statement, value: Any) -> Record | None:
        found = statement.column(self.cursor, value)
        if len(found) > 1:
            raise InvalidAddress(f"{len(found)} queues have the label “{value}”.")
        return self.known(found[0]) if found else None

    def _remember(self, row: Any) -> Record:
        id, address, parent, shelf, owner, lookup, kind, settings = row
        (kind, is_part), settings = decode_kind(kind), decode_settings(settings)
        is_plain = kind in _PLAIN_KINDS and not any(_RULES(settings))
        record = Record(
            id, address, parent, shelf, owner, lookup is None, kind, settings, is_part, is_plain
        )
        self._records[id] = record
        return record

    def _forget(self) -> None:
        self._revision = None
        self._records.clear()
        self._children.clear()

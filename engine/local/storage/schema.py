"""The tables of a node file."""

from typing import Any

from sqlalchemy import Column, Float, Index, Integer, LargeBinary, MetaData, Table, Text

APPLICATION_ID = 0x51534350  # "QSCP"
FORMAT_VERSION = 2
MARK_BYTES = 900

NEVER = 1e18

metadata = MetaData()


def _id(name: str = "id") -> Column[int]:
    return Column(name, Integer, primary_key=True)


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _counter(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")


node = Table(
    "node",
    metadata,
    _required("name", Text),
    _required("guid", Text),
    _required("inode", Text),  # differs in a copy, which then takes a new GUID
    _required("next_due", Float),  # nothing expires or falls due before this
    _counter("revision"),  # changes with any queue's definition
    _counter("ids_reserved"),
    _counter("last_shelf"),
    _counter("arrival_floor"),  # keeps arrival numbers rising after the newest row is reaped
    _counter("reaped_change"),
    _counter("ping"),
    Column("settings", Text, nullable=False, server_default="{}"),
    _counter("logs"),  # rises whenever the log begins to hold something that the file lacks
    _counter("doubtful_through"),  # outgoing messages up to this arrival may have left already
)

# One row, whose bytes are written past SQLite: see `pairing`.
log_mark = Table("log_mark", metadata, _required("mark", LargeBinary))

queues = Table(
    "queues",
    metadata,
    _id(),
    _counter("depth"),
    _counter("locked"),
    _counter("staged"),
    _counter("delayed"),
    _counter("size"),
    _counter("arrived"),
    _counter("departed"),
    _counter("returned"),  # rollbacks, after which a search must start again from the head
    Column("lookup", Text, unique=True),  # the folded address; NULL once deleted
    _required("address", Text),
    _required("kind", Text),
    Column("parent", Integer, index=True),
    _required("shelf", Integer),
    Column("owner", Integer, index=True),  # set on what is temporary
    _required("guid", Text),
    _required("settings", Text),
    _required("created_at", Float),
    _required("modified_at", Float),
    sqlite_autoincrement=True,
)

# One row for each arrival in a queue. It never changes; other tables say what state it is in.
messages = Table(
    "messages",
    metadata,
    _id("arrival"),
    _required("queue", Integer),
    _required("key", Integer),
    _required("arrived_at", Float),
    _required("expires_at", Float),  # 0 for never
    _counter("imported_on"),  # the shelf of an import, whose rows watchers pass until it is whole
    _required("headers", LargeBinary),
    _required("body", LargeBinary),
)

# Ready messages, in queue order. A purge gives the queue a new shelf, and trashes the old one.
tickets = Table(
    "tickets",
    metadata,
    _id("shelf"),
    _id("key"),
    _required("expires_at", Float),  # negated once it has passed in the trash
    _required("deliveries", Integer),
    sqlite_with_rowid=False,
)
Index("expiring", tickets.c.expires_at, sqlite_where=tickets.c.expires_at > 0)

# One row, while the rows of `messages` and `changes` after these lack their tickets and counts.
unsettled = Table(
    "unsettled", metadata, _required("after_arrival", Integer), _required("after_change", Integer)
)

# Messages that were received in a transaction which is still open.
locks = Table(
    "locks",
    metadata,
    _id("key"),
    Column("holder", Integer, nullable=False, index=True),
    Column("queue", Integer, nullable=False, index=True),
    _required("since", Float),
    _required("deliveries", Integer),
)

# Messages that have not arrived yet: staged ones have a holder, delayed ones a shelf.
pending = Table(
    "pending",
    metadata,
    _id(),
    Column("queue", Integer, nullable=False, index=True),
    Column("holder", Integer, index=True),
    Column("shelf", Integer, index=True),
    Column("due_at", Float, index=True),
    _required("since", Float),
    _required("headers", LargeBinary),
    _required("body", LargeBinary),
)

# All that happens apart from arrivals. Watchers read it, and the reaper follows a minute behind.
changes = Table(
    "changes",
    metadata,
    _id(),
    _required("at", Float),
    _required("after_arrival", Integer),
    _required("queue", Integer),
    _required("kind", Text),
    _required("message_keys", Text),  # a JSON array
    _required("spent_bytes", Integer),  # a running total of what awaits the reaper
)

# The shelves that are no queue's own: what was removed, and what an import has read so far.
trash = Table(
    "trash",
    metadata,
    _id("shelf"),
    Column("queue", Integer, nullable=False, index=True),
    _required("cause", Integer),  # the class of the nacks, or 0 for none
    _required("who", Text),
    Column("at", Float, nullable=False, index=True),  # when it became final, or NEVER
    Column("action", Integer, index=True),
    Column("owner", Integer, index=True),  # of an import
    Column("merging", Integer, index=True),  # set while it goes onto its queue's shelf in steps
    _counter("depth"),
    _counter("delayed"),
    _counter("size"),
)

actions = Table(
    "actions",
    metadata,
    _id(),
    _required("at", Float),
    _required("user", Text),
    _required("who", Text),
    _required("verb", Text),
    _required("queue", Text),
    _required("detail", Text),
    Column("count", Integer),  # NULL until it has done something
    _required("state", Text),
    Column("turned_at", Float, index=True),  # when it was last done or undone; NULL once final
    _required("turn", Integer),  # the id of the action that did so
    _required("last_arrival", Integer),
    Column("peer", Text),
    _counter("undone"),  # of `count`
    sqlite_autoincrement=True,
)

# One step of an action: the messages that it took from one queue, and what it put in their place.
batches = Table(
    "batches",
    metadata,
    _id("action"),
    _id("number"),
    Column("old_queue", Integer),
    Column("new_queue", Integer),
    _required("old_keys", Text),  # JSON arrays, in step with each other unless one is empty
    _required("new_keys", Text),
)

# Triggers, alerts and the like, as JSON that the engine's services read.
definitions = Table(
    "definitions",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    _required("definition", Text),
)

# For each neighbour, the numbers of the last batches. Locks with the negated id are in doubt.
channels = Table(
    "channels",
    metadata,
    _id(),
    Column("neighbour", Text, nullable=False, unique=True),
    _required("name", Text),
    _counter("sent"),
    _counter("received"),
)

# Work that only one connection at a time may do.
claims = Table(
    "claims", metadata, Column("duty", Text, primary_key=True), _required("owner", Integer)
)

# A connection that holds something. An operating-system lock shows that it lives.
owners = Table("owners", metadata, _id(), _required("who", Text), sqlite_autoincrement=True)

# An open transaction.
holders = Table("holders", metadata, _id(), _required("owner", Integer))

openings = Table(
    "openings",
    metadata,
    _id(),
    Column("queue", Integer, nullable=False, index=True),
    Column("owner", Integer, nullable=False, index=True),
    _required("access", Integer),
    _required("sole", Integer),
    _required("since", Float),
    sqlite_autoincrement=True,
)

history = Table(
    "history",
    metadata,
    _id(),
    Column("message_id", Text, nullable=False, index=True),
    _required("at", Float),
    _required("step", Text),
    _required("queue", Text),
    _required("who", Text),
    _required("why", Text),
)

"""What administrators have done to a node, and how long the Trash lets them take it back."""

from enum import StrEnum
from typing import Annotated, Any, TypedDict

import msgspec
from msgspec import Meta, Struct

from engine.model.errors import InvalidSetting
from engine.model.message import Message
from engine.model.queues import Limit
from engine.model.rules import explain
from engine.model.wording import counted

OVERTAKEN = "This move was settled or undone from elsewhere, so it stopped."

Days = Annotated[float, Meta(ge=0, le=3650, description="a number of days, from 0 to 3,650")]


class NodeSettings(Struct, frozen=True, omit_defaults=True):
    """The settings of a node itself. The field names and defaults are part of the file format."""

    trash_days: Days = 7.0
    trash_max_bytes: Limit | None = 8 * 2**30  # past it the oldest entries go, never the newest
    report_queue: str | None = None  # for the reports on traced messages that were sent from here

    @property
    def trash_seconds(self) -> float:
        """How long the Trash keeps things. Even at 0 days, work under way gets time to finish."""
        return max(self.trash_days * 86400, 600)

    def changed(self, changes: dict[str, Any]) -> "NodeSettings":
        """A checked copy with `changes` applied. Raises `InvalidSetting`."""
        if unknown := sorted(changes.keys() - set(self.__struct_fields__)):
            raise InvalidSetting(f"A node has no setting “{unknown[0]}”.")
        try:
            return msgspec.convert(msgspec.structs.asdict(self) | changes, NodeSettings)
        except msgspec.ValidationError as error:
            raise InvalidSetting(explain(error, NodeSettings)) from None


class NodeSettingChanges(TypedDict, total=False):
    """The fields of `NodeSettings` as keywords, for `Node.configure`."""

    trash_days: float
    trash_max_bytes: int | None
    report_queue: str | None


class Verb(StrEnum):
    """What kind of action an entry of the log records."""

    DELETE = "delete"
    PURGE = "purge"
    MOVE = "move"
    REPLAY = "replay"
    EDIT = "edit"
    DELETE_QUEUE = "delete queue"
    MOVE_IN = "move in"  # the far end of a move between nodes, which is undone from the near end
    RECEIVE = "receive"  # by hand
    UNREAD = "unread"  # handed to a reader who is not known to have read it
    COPY = "copy"
    IMPORT = "import"
    CREATE = "create"
    CONFIGURE = "configure"
    REMOVE = "remove"  # a definition, such as a user or a link
    RELEASE = "release"
    UNDO = "undo"
    REDO = "redo"
    RESTORE = "restore"  # the Trash's copies, whatever has become of the messages
    EMPTY_TRASH = "empty trash"

    @property
    def is_reversible(self) -> bool:
        """Whether the Trash keeps such an action, so that it can be undone."""
        return self in _REVERSIBLE


_REVERSIBLE = frozenset(
    {
        Verb.DELETE,
        Verb.PURGE,
        Verb.MOVE,
        Verb.REPLAY,
        Verb.EDIT,
        Verb.DELETE_QUEUE,
        Verb.MOVE_IN,
        Verb.RECEIVE,
        Verb.UNREAD,
    }
)


class ActionState(StrEnum):
    """Whether an action can be undone, redone or neither."""

    DONE = "done"  # it can be undone
    UNDONE = "undone"  # it can be redone
    FINAL = "final"


class Peer(Struct, frozen=True):
    """The other end of a move between nodes."""

    location: str
    guid: str
    action: int


class Doubt(Struct, frozen=True):
    """A step of a move between nodes, as the near end notes it before the copies are sent."""

    action: int
    batch: int
    before: int  # how many messages the earlier steps have moved
    depth: int  # of a broker's queue, with this step's messages still in it
    keys: list[int]
    names: list[str]  # by which a person knows the messages
    far_guid: str
    far_log: str
    far_queue: str
    far_action: int


def name_of(message: Message) -> str:
    """How a person can find a message that is in doubt: by its id, or else by its body."""
    return message.id or f"no id: “{message.body[:40].decode(errors='replace')}”"


class Arrivals(Struct, frozen=True):
    """What the far end knows of a step in doubt, by the positions of its messages."""

    stored: list[int] = []
    unknown: list[int] = []


class Settlement(Struct, frozen=True):
    """What became of the originals whose copies arrived, by their positions among these."""

    moved: int = 0
    missing: list[int] = []  # someone else has them, so their copies are doubles
    unknown: list[int] = []  # they may still be in the queue


class Action(Struct, frozen=True):
    """One entry of a node's log: who did what to which queue, and what the Trash keeps of it."""

    id: int
    at: float
    user: str
    who: str  # the user, with the program and its process
    verb: Verb
    queue: str
    detail: str  # where the messages went or came from, or what was changed
    count: int
    state: ActionState
    trashed: int  # the messages that it keeps in the Trash, and their bytes
    trashed_bytes: int
    final_at: float | None
    peer: Peer | None
    undone: int  # of `count`

    def can_reverse(self, undo: bool) -> bool:
        """Whether it can be undone, or else redone. What was skipped may be tried again."""
        by_message = self.verb not in (Verb.PURGE, Verb.DELETE_QUEUE)
        is_due = (self.state is ActionState.DONE) == undo
        return is_due or (by_message and self.left_to_reverse(undo) > 0)

    @property
    def has_copies(self) -> bool:
        """Whether the Trash has originals of messages that the action put somewhere else."""
        return (
            self.verb in (Verb.MOVE, Verb.REPLAY, Verb.EDIT) and self.left_to_reverse(undo=True) > 0
        )

    def left_to_reverse(self, undo: bool) -> int:
        """How many of its messages an undo, or else a redo, has yet to deal with."""
        return max(0, self.count - self.undone if undo else self.undone)

    @property
    def state_prefix(self) -> str:
        """Words such as "undone: " to go before the summary. Empty if it stands as it was done."""
        if 0 < self.undone < self.count or (self.state is ActionState.UNDONE) != bool(self.undone):
            return f"undone for {self.undone:,}: " if self.count else "undone: "
        return "undone: " if self.state is ActionState.UNDONE else ""

    @property
    def summary(self) -> str:
        """The action in words, such as: move 3 messages from “a” to “b”."""
        count, queue = counted(self.count), f"“{self.queue}”"
        template = _SUMMARIES.get(self.verb, "{verb} {count} from {queue}")
        detail = self.detail or ("a client" if self.verb is Verb.UNREAD else "")
        return template.format(verb=self.verb, count=count, queue=queue, detail=detail)


_SUMMARIES = {
    Verb.MOVE: "move {count} from {queue} to “{detail}”",
    Verb.MOVE_IN: "move {count} from “{detail}” to {queue}",
    Verb.COPY: "copy {count} from “{detail}” to {queue}",
    Verb.IMPORT: "import {count} from “{detail}” to {queue}",
    Verb.EDIT: "edit {count} in {queue}",
    Verb.UNREAD: "hand {count} from {queue} to {detail}, which may not have read all",
    Verb.DELETE_QUEUE: "delete {queue} with {count}",
    Verb.CREATE: "create {queue}",
    Verb.CONFIGURE: "set {detail} on {queue}",
    Verb.REMOVE: "remove {detail} from {queue}",
    Verb.RELEASE: "release the transaction of {detail}, with {count}",
    Verb.UNDO: "undo, for {count}: {detail}",
    Verb.REDO: "redo, for {count}: {detail}",
    Verb.RESTORE: "restore the copies, for {count}: {detail}",
    Verb.EMPTY_TRASH: "empty the Trash of {count}",
}

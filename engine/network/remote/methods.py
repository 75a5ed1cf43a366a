"""All that can be called over the network, with its types. Both ends go by this table.

A queue, transaction, watcher, progress or run of pages crosses as a number that the client picks.
The arguments `settings` and `where` stand for keywords.

The names here are those on the wire, and released clients depend on them. The server calls the
method of the same name, unless `adapters` has an entry for it.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple
from uuid import UUID

from msgspec import Meta, Raw, Struct, defstruct, msgpack

from engine.api.actions import STEP_MESSAGES, Actions
from engine.api.node import Node
from engine.api.progress import Progress
from engine.api.queue import Queue, Where
from engine.api.transaction import Transaction
from engine.api.watcher import Watcher
from engine.failures.revival import Revival
from engine.model.actions import Action, Arrivals, Doubt, NodeSettings, Peer, Settlement, Verb
from engine.model.activity import Held, HistoryEntry, Opener, Vitals
from engine.model.clients import Client, Clients
from engine.model.message import Message
from engine.model.queues import Access, QueueInfo
from engine.model.values import read_extension

PROTOCOL = "remote-1"
PORTION_BYTES = 8 * 2**20  # of messages in one call or reply, which always has room for one
PORTION_KEYS = 10_000


class Welcome(Struct, frozen=True):
    """What the server says of itself and the user after a login."""

    name: str
    guid: UUID
    user: str


class Opened(Struct, frozen=True, array_like=True):
    """What the server says of a queue that it has opened."""

    address: str
    guid: UUID | None  # None if this user may not know it


class Pages:
    """The rest of a long read. Each page is a list of messages, or the bytes of keys."""

    def __init__(self, pages: Iterator[object]) -> None:
        self._pages = pages

    def next(self) -> tuple[object] | None:
        """The next page as a tuple of one, or None after the last."""
        page = next(self._pages, None)
        return None if page is None else (page,)


class Method(NamedTuple):
    """The types of one method's arguments and result."""

    arguments: type[Struct]
    result: msgpack.Decoder[Any]
    changes: bool  # so a read-only connection refuses it


def _reads(result: Any, **arguments: Any) -> Method:
    taken = defstruct("Arguments", list(arguments.items()), forbid_unknown_fields=True)
    return Method(taken, msgpack.Decoder(result, ext_hook=read_extension), False)


def _changes(result: Any, **arguments: Any) -> Method:
    return _reads(result, **arguments)._replace(changes=True)


_Text = str | None
_Number = int | None
_Joined = Transaction | None
_Settings = dict[str, Any]
_Keys = Annotated[list[int], Meta(max_length=PORTION_KEYS)]
_Messages = Annotated[list[Message], Meta(max_length=PORTION_KEYS)]
_Replacements = Annotated[dict[int, Message], Meta(max_length=STEP_MESSAGES)]
_Revivals = Annotated[dict[int, Revival], Meta(max_length=STEP_MESSAGES)]
_StepSize = Annotated[int, Meta(ge=0, le=STEP_MESSAGES)]
_Header: Any = Literal[Message.__struct_fields__]

# fmt: off
_TABLE: dict[str, dict[str, Method]] = {
    "Node": {
        "create_queue": _changes(Opened, address=str, settings=_Settings),
        "create_topic": _changes(Opened, name=str, settings=_Settings),
        "create_temporary_queue": _changes(Opened, settings=_Settings),
        "create_temporary_topic": _changes(Opened, settings=_Settings),
        "open": _reads(Opened, address=str, access=Access | str | None, exclusive=bool),
        "describe": _reads(list[QueueInfo], addresses=list[str] | None),
        "release": _changes(int, holder=int),
        "history": _reads(list[HistoryEntry], message_id=str),
        "watch": _reads(None, max_body=_Number),
        "ping": _reads(float, timeout=float),
        "settings": _reads(NodeSettings),
        "configure": _changes(NodeSettings, settings=_Settings),
        "vitals": _reads(dict[str, Vitals]),
        "clients": _reads(Clients, queue=_Text),
        "close_client": _changes(bool, client=Client),
        "definitions": _reads(dict[str, str], kind=str),
        "define": _changes(None, kind=str, name=str, definition=_Text, logged=bool),
    },
    "Queue": {
        "close": _reads(None),
        "info": _reads(QueueInfo),
        "depth": _reads(int),
        "configure": _changes(QueueInfo, settings=_Settings),
        "purge": _changes(int),
        "delete": _changes(None),
        "send_many": _changes(list[str], messages=_Messages, transaction=_Joined),
        "receive_many": _changes(list[Message], count=int, timeout=float, transaction=Transaction,
                                 where=Where),
        "peek": _reads(Message | None, timeout=float, max_body=_Number, where=Where),
        "browse": _reads(None, selector=_Text, offset=int, limit=_Number, max_body=_Number,
                         id=_Text, correlation_id=_Text, after=_Number),
        "keys": _reads(None, selector=_Text, words=list[str], since=float | None,
                       until=float | None),
        "fetch": _reads(tuple[int, list[Message]], keys=_Keys, max_body=_Number),
        "header_values": _reads(Raw, keys=_Keys, name=_Header),
        "watch": _reads(None, max_body=_Number),
        "openers": _reads(list[Opener]),
        "held": _reads(list[Held], limit=int),
        "subscribe": _changes(Opened, name=_Text, selector=_Text),
    },
    "Transaction": {
        "commit": _reads(None, only=list[int] | None),
        "commit_unread": _reads(list[int], keeper=Transaction),
        "commit_undoably": _reads(None, only=list[int] | None),
        "rollback": _reads(None, only=list[int] | None),
        "reject": _reads(None, key=int, reason=_Text),
        "held": _reads(list[Held], limit=int),
    },
    "Actions": {
        "log": _reads(list[Action], limit=int),
        "reversible": _reads(list[Action]),
        "begin": _changes(int, verb=Verb, queue=Queue, detail=str, peer=Peer | None),
        "remove": _changes(tuple[int, int], action=int, queue=Queue, keys=_Keys,
                           transaction=_Joined),
        "relay": _changes(tuple[int, int], action=int, queue=Queue, keys=_Keys, to=Queue),
        "revive": _changes(tuple[int, int], action=int, queue=Queue, keys=_Keys, to=Queue,
                           revivals=_Revivals),
        "replace_many": _changes(tuple[int, list[str]], action=int, queue=Queue, new=_Replacements,
                                 to=Queue),
        "hold": _changes(list[Message], queue=Queue, keys=_Keys, transaction=Transaction),
        "put": _changes(None, action=int, queue=Queue, messages=_Messages),
        "note_step": _changes(None, action=int, queue=Queue, doubt=Doubt | None,
                              transaction=Transaction),
        "doubts": _reads(list[Doubt], queue=Queue),
        "arrivals": _changes(Arrivals, action=int, queue=Queue, before=int, count=_StepSize),
        "settle": _changes(Settlement, action=int, queue=Queue, batch=int, stored=_Keys),
        "deliver": _changes(None, queue=Queue, messages=_Messages),
        "stage": _changes(None, action=int, queue=Queue, messages=_Messages),
        "publish": _changes(None, action=int, count=int),
        "abandon": _reads(None, action=int),
        "turn": _changes(None, action=int, back=bool, progress=Progress),
        "batches": _reads(int, action=int),
        "swap": _changes(list[int], action=int, batch=int, back=bool, only=_Keys | None, dry=bool),
        "shelved": _reads(list[int], action=int, batch=int),
        "restore_copies": _changes(None, action=int, progress=Progress),
        "conclude": _changes(None, action=int, back=bool, count=int, whole=bool),
        "empty_trash": _changes(None, actions=list[int] | None, progress=Progress),
    },
    "Watcher": {"poll": _reads(list[tuple[int, Raw]], timeout=float)},
    "Pages": {"next": _reads(tuple[Raw] | None)},
    "Progress": {"follow": _reads(tuple[_Number, int, int, float | None], cancel=bool)},
}
# fmt: on

KINDS: dict[str, type] = {
    "Node": Node,
    "Queue": Queue,
    "Transaction": Transaction,
    "Actions": Actions,
    "Watcher": Watcher,
    "Pages": Pages,
    "Progress": Progress,
}
METHODS = {
    f"{kind}.{name}": method for kind, methods in _TABLE.items() for name, method in methods.items()
}

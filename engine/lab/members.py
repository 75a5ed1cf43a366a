"""The nodes, queues and clients that take part in a lesson. Its file calls them the cast.

Tags and field names are keys of that file, so they must not change.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from engine.lab.actions import Action, Id, OneLine, Properties, Selector, Text

COLUMNS, ROWS = 5, 4

Cell = tuple[Annotated[int, Meta(ge=0, lt=COLUMNS)], Annotated[int, Meta(ge=0, lt=ROWS)]]
Limit = Annotated[int, Meta(ge=1, le=1000)]


class _Member(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="is"):
    """The base of all members, which the key `is` tells apart."""

    title: OneLine = ""  # loading makes one from the id


class Node(_Member, frozen=True, tag="node"):
    """A node of the lesson, for which a scratch file is made."""

    reports: Id | None = None  # the queue that hears where traced messages have got to


class Link(_Member, frozen=True, tag="link"):
    """A link between two nodes. Routes take the least sum of costs."""

    between: tuple[Id, Id]
    cost: Limit = 1


class Placed(_Member, frozen=True, kw_only=True):
    """A member that is on a node, and is drawn in a cell of the grid."""

    at: Cell
    node: Id = ""  # loading fills it in


class InitialMessage(Struct, frozen=True, forbid_unknown_fields=True):
    """A message that a queue holds when the lesson begins."""

    text: Text
    properties: Properties = {}


class Queue(Placed, frozen=True, tag="queue"):
    """A queue, with its settings and first messages."""

    holds: Annotated[tuple[InitialMessage, ...], Meta(max_length=20)] = ()  # from the start
    journal: bool = False
    transactional: bool = False
    max_messages: Limit | None = None
    max_deliveries: Limit | None = None


class Topic(Placed, frozen=True, tag="topic"):
    """A topic, which copies each message to its subscriptions."""


class Subscription(Placed, frozen=True, tag="subscription"):
    """A subscription to a topic."""

    topic: Id
    selector: Selector | None = None
    durable: bool = True
    later: bool = False  # it waits for an action, or for its consumer to start


class Journal(Placed, frozen=True, tag="journal"):
    """The journal of a queue or node."""

    of: Id


class DeadLetters(Placed, frozen=True, tag="deadletter"):
    """The dead letters of a queue or node."""

    of: Id


class Outgoing(Placed, frozen=True, tag="outgoing"):
    """The queue in which messages wait for a queue on another node."""

    to: Id


class Producer(Placed, frozen=True, tag="producer"):
    """A client that only sends."""


class Consumer(Placed, frozen=True, tag="consumer"):
    """A client that reads a queue, by hand or by itself. It can send too."""

    reads: Id
    state: Literal["by hand", "running", "stopped", "absent"] = "by hand"
    mode: Literal["auto", "client", "dups_ok"] = "auto"
    selector: Selector | None = None
    seconds: Limit = 1  # for each message
    fails_on: Text | None = None
    answers: Annotated[dict[Text, Text], Meta(max_length=20)] = {}
    choices: Annotated[
        dict[OneLine, Annotated[tuple[Action, ...], Meta(max_length=10)]], Meta(max_length=5)
    ] = {}


Store = Queue | Subscription | Journal | DeadLetters | Outgoing
Member = Node | Link | Topic | Store | Producer | Consumer
Members = dict[str, Member]


def kind_of(member: Struct | type[Struct]) -> str:
    """The word for a kind of member or action in a lesson's file."""
    return str(member.__struct_config__.tag)


def free_cell(members: Members, beside: Consumer) -> tuple[int, int] | None:
    """The nearest free cell in a consumer's column, unless a node's frame may reach there."""
    column, row = beside.at
    others = [
        each for each in members.values() if isinstance(each, Placed) and each.at[0] == column
    ]
    if not all(isinstance(each, Producer | Consumer) for each in others):
        return None
    free = sorted(set(range(ROWS)) - {each.at[1] for each in others}, reverse=True)
    return (column, min(free, key=lambda each: abs(each - row))) if free else None

"""Who and what takes part in a lesson. The field names are the keys of a lesson's file."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from engine.lab.actions import Action, Id, OneLine, Properties, Selector, Text

COLUMNS, ROWS = 5, 4

Cell = tuple[Annotated[int, Meta(ge=0, lt=COLUMNS)], Annotated[int, Meta(ge=0, lt=ROWS)]]
Limit = Annotated[int, Meta(ge=1, le=1000)]


class _Member(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="is"):
    title: OneLine = ""  # loading makes one from the id


class Node(_Member, frozen=True, tag="node"):
    reports: Id | None = None  # the queue that hears where traced messages have got to


class Link(_Member, frozen=True, tag="link"):
    between: tuple[Id, Id]
    cost: Limit = 1


class Placed(_Member, frozen=True, kw_only=True):
    at: Cell
    node: Id = ""  # loading fills it in


class InitialMessage(Struct, frozen=True, forbid_unknown_fields=True):
    text: Text
    properties: Properties = {}


class Queue(Placed, frozen=True, tag="queue"):
    holds: Annotated[tuple[InitialMessage, ...], Meta(max_length=20)] = ()  # from the start
    journal: bool = False
    transactional: bool = False
    max_messages: Limit | None = None
    max_deliveries: Limit | None = None


class Topic(Placed, frozen=True, tag="topic"):
    pass


class Subscription(Placed, frozen=True, tag="subscription"):
    topic: Id
    selector: Selector | None = None
    durable: bool = True
    later: bool = False  # it waits for a deed, or for its consumer to start


class Journal(Placed, frozen=True, tag="journal"):
    of: Id


class DeadLetters(Placed, frozen=True, tag="deadletter"):
    of: Id


class Outgoing(Placed, frozen=True, tag="outgoing"):
    to: Id


class Producer(Placed, frozen=True, tag="producer"):
    pass


class Consumer(Placed, frozen=True, tag="consumer"):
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
    """The word for it in a lesson's file."""
    return str(member.__struct_config__.tag)


def free_cell(members: Members, beside: Consumer) -> tuple[int, int] | None:
    """The nearest in its column, unless a node's frame may reach there."""
    column, row = beside.at
    others = [
        each for each in members.values() if isinstance(each, Placed) and each.at[0] == column
    ]
    if not all(isinstance(each, Producer | Consumer) for each in others):
        return None
    free = sorted(set(range(ROWS)) - {each.at[1] for each in others}, reverse=True)
    return (column, min(free, key=lambda each: abs(each - row))) if free else None

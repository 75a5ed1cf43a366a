"""All that a lesson, or a user who steps in, can do. Field names are keys of a lesson's file."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from engine.model.message import Priority

Id = Annotated[str, Meta(max_length=40)]
OneLine = Annotated[str, Meta(max_length=120, pattern=r"\A[^\x00-\x1f]*\Z")]
Text = Annotated[str, Meta(max_length=1000)]
Selector = Annotated[str, Meta(max_length=500)]
Seconds = Annotated[int, Meta(ge=1, le=366 * 24 * 3600)]
Count = Annotated[int, Meta(ge=1, le=200)]
AckKind = Literal["arrival", "receive", "not_arrived", "not_received"]
Property = (
    bool
    | Text
    | Annotated[int, Meta(ge=-(10**15), le=10**15)]
    | Annotated[float, Meta(ge=-1e15, le=1e15)]
)
Properties = Annotated[dict[OneLine, Property], Meta(max_length=20)]


class _Action(Struct, frozen=True, forbid_unknown_fields=True, tag_field="do"):
    pass


class ByClient(_Action, frozen=True):
    who: Id


class ByConsumer(ByClient, frozen=True):
    pass


class Send(ByClient, frozen=True, tag="send"):
    to: Id
    text: Text
    count: Count = 1  # a burst, whose texts are numbered
    label: OneLine | None = None
    priority: Priority | None = None
    properties: Properties = {}
    express: bool = False
    delay: Seconds | None = None
    time_to_live: Seconds | None = None
    time_to_reach_queue: Seconds | None = None
    reply_to: Id | None = None
    admin_queue: Id | None = None
    acknowledge: frozenset[AckKind] = frozenset()
    journal: bool = False
    trace: bool = False
    transaction: bool = False


class Call(ByClient, frozen=True, tag="call"):
    """With no queue between the two."""

    server: Id
    text: Text


class History(ByClient, frozen=True, tag="history"):
    """Asks the node what became of a traced message that `who` sent."""

    text: Text


class Commit(ByClient, frozen=True, tag="commit"):
    pass


class Rollback(ByClient, frozen=True, tag="rollback"):
    pass


class Read(ByConsumer, frozen=True):
    reads: Id | None = None  # instead of the consumer's own queue
    selector: Selector | None = None
    answer_to: Text | None = None  # the text of a request that `who` sent


class Peek(Read, frozen=True, tag="peek"):
    pass


class Receive(Read, frozen=True, tag="receive"):
    transaction: bool = False


class Forward(ByConsumer, frozen=True, tag="forward"):
    """Sends on the message that `who` last received."""

    to: Id
    transaction: bool = False


class Decide(ByConsumer, frozen=True, tag="decide"):
    choice: OneLine


class Start(ByConsumer, frozen=True, tag="start"):
    pass


class Stop(ByConsumer, frozen=True, tag="stop"):
    """It finishes the message in hand first."""


class Crash(ByConsumer, frozen=True, tag="crash"):
    pass


class Make(ByConsumer, frozen=True, tag="make"):
    slow: bool | None = None
    failing: bool | None = None


class Add(_Action, frozen=True, tag="add"):
    """One more running consumer, in a free cell."""

    like: Id


class Subscribe(_Action, frozen=True, tag="subscribe"):
    subscription: Id


class Cut(_Action, frozen=True, tag="cut"):
    what: Id  # a link, or a node for its power


class Restore(_Action, frozen=True, tag="restore"):
    what: Id


class Wait(_Action, frozen=True, tag="wait"):
    seconds: Seconds


Action = (Send | Call | History | Commit | Rollback | Peek | Receive | Forward | Decide) | (
    Start | Stop | Crash | Make | Add | Subscribe | Cut | Restore | Wait
)

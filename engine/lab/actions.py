"""What a lesson, or a user who steps in, can do. A lesson's file calls these deeds.

Tags and field names are keys of that file, so they must not change.
"""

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
    """The base of all actions, which the key `do` tells apart."""


class ByClient(_Action, frozen=True):
    """An action of the producer or consumer `who`."""

    who: Id


class ByConsumer(ByClient, frozen=True):
    """An action that only a consumer can do."""


class Send(ByClient, frozen=True, tag="send"):
    """Sends a message, or a burst of them, to a queue or topic."""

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
    """Calls a consumer directly, with no queue between the two."""

    server: Id
    text: Text


class History(ByClient, frozen=True, tag="history"):
    """Asks the node what became of a traced message that `who` sent."""

    text: Text


class Commit(ByClient, frozen=True, tag="commit"):
    """Commits the client's open transaction."""


class Rollback(ByClient, frozen=True, tag="rollback"):
    """Rolls the client's open transaction back."""


class Read(ByConsumer, frozen=True):
    """What `Peek` and `Receive` share: which message they look for."""

    reads: Id | None = None  # instead of the consumer's own queue
    selector: Selector | None = None
    answer_to: Text | None = None  # the text of a request that `who` sent


class Peek(Read, frozen=True, tag="peek"):
    """Looks at the next message, and leaves it in its queue."""


class Receive(Read, frozen=True, tag="receive"):
    """Takes the next message."""

    transaction: bool = False


class Forward(ByConsumer, frozen=True, tag="forward"):
    """Sends on the message that `who` last received."""

    to: Id
    transaction: bool = False


class Decide(ByConsumer, frozen=True, tag="decide"):
    """Does one of the consumer's choices, in one transaction."""

    choice: OneLine


class Start(ByConsumer, frozen=True, tag="start"):
    """Sets a consumer running by itself."""


class Stop(ByConsumer, frozen=True, tag="stop"):
    """Stops a consumer, which first finishes its current message."""


class Crash(ByConsumer, frozen=True, tag="crash"):
    """Ends a consumer in the middle of its work."""


class Make(ByConsumer, frozen=True, tag="make"):
    """Makes a consumer slow or quick, and failing or working. None changes nothing."""

    slow: bool | None = None
    failing: bool | None = None


class Add(_Action, frozen=True, tag="add"):
    """Adds a running consumer like another, in a free cell."""

    like: Id


class Subscribe(_Action, frozen=True, tag="subscribe"):
    """Makes a subscription that does not exist yet."""

    subscription: Id


class Cut(_Action, frozen=True, tag="cut"):
    """Cuts a link, or a node's power."""

    what: Id  # a link, or a node for its power


class Restore(_Action, frozen=True, tag="restore"):
    """Mends what was cut."""

    what: Id


class Wait(_Action, frozen=True, tag="wait"):
    """Moves the lesson's clock on, while the running consumers work."""

    seconds: Seconds


Action = (Send | Call | History | Commit | Rollback | Peek | Receive | Forward | Decide) | (
    Start | Stop | Crash | Make | Add | Subscribe | Cut | Restore | Wait
)

"""What a queue is: its settings, and a snapshot of its state."""

from contextlib import suppress
from enum import Flag, StrEnum
from typing import Annotated, Any, TypedDict
from uuid import UUID

import msgspec
from msgspec import Meta, Struct

from engine.model.errors import InvalidSetting
from engine.model.guids import parse_guid
from engine.model.limits import MAX_NAME_LENGTH
from engine.model.rules import explain

NO_GUID = UUID(int=0)
ONLY_THE_SUBSCRIBER = (
    "Only its own program can take messages from a broker's subscription. "
    "Copy them, or delete the subscription."
)

QueueLabel = Annotated[
    str, Meta(max_length=MAX_NAME_LENGTH, description=f"text of up to {MAX_NAME_LENGTH} characters")
]
Guid = Annotated[UUID, Meta(description="a GUID, such as 55ee8f32-cce9-11cf-b108-0020afd61ce9")]
Limit = Annotated[int, Meta(ge=1, le=2**62, description="a whole number above 0, or None")]
Int16 = Annotated[
    int, Meta(ge=-(2**15), lt=2**15, description="a whole number from -32,768 to 32,767")
]


class QueueKind(StrEnum):
    """What sort of queue an address leads to."""

    PUBLIC = "public"
    PRIVATE = "private"
    JOURNAL = "journal"
    DEADLETTER = "deadletter"
    TOPIC = "topic"
    SUBSCRIPTION = "subscription"
    OUTGOING = "outgoing"  # what waits to go to one queue of another node
    BROKER = "broker"  # a queue of RabbitMQ or ActiveMQ, whose address is its name as it stands

    @property
    def is_part(self) -> bool:
        """Whether it is a journal or dead-letter queue, which comes with its parent.

        Only the node fills those.
        """
        return self in (QueueKind.JOURNAL, QueueKind.DEADLETTER)


class Access(Flag):
    """What an open queue may be used for. Receiving includes peeking and purging."""

    SEND = 1
    PEEK = 2
    RECEIVE = 4 | PEEK
    ALL = SEND | RECEIVE


class QueueSettings(Struct, frozen=True, omit_defaults=True):
    """The settings of a queue, topic or subscription.

    The field names and defaults are part of the file format.
    """

    label: QueueLabel = ""
    type_guid: Guid = NO_GUID
    transactional: bool = False
    journal: bool = False
    journal_max_messages: Limit | None = None
    journal_max_bytes: Limit | None = 2**30
    max_messages: Limit | None = None
    max_bytes: Limit | None = None
    max_deliveries: Limit | None = None
    send_paused: bool = False
    receive_paused: bool = False
    base_priority: Int16 = 0
    trace: bool = False
    target: str | None = None  # makes the queue an alias of this address
    selector: str | None = None  # for subscriptions
    require_signature: bool = False
    require_encryption: bool = False

    def changed(self, changes: dict[str, Any]) -> "QueueSettings":
        """A checked copy with `changes` applied."""
        if unknown := sorted(changes.keys() - set(self.__struct_fields__)):
            raise InvalidSetting(f"A queue has no setting “{unknown[0]}”.")
        if isinstance(typed := changes.get("type_guid"), str):
            with suppress(ValueError):  # the check below explains it
                changes = changes | {"type_guid": parse_guid(typed)}
        try:
            settings = msgspec.convert(msgspec.structs.asdict(self) | changes, QueueSettings)
            msgspec.json.encode(settings)
        except msgspec.ValidationError as error:
            raise InvalidSetting(explain(error, QueueSettings)) from None
        except UnicodeError:
            raise InvalidSetting("A setting holds text that is not valid Unicode.") from None
        return settings


class Settings(TypedDict, total=False):
    """The fields of `QueueSettings` as keywords, for creating or configuring a queue."""

    label: str
    type_guid: UUID | str
    transactional: bool
    journal: bool
    journal_max_messages: int | None
    journal_max_bytes: int | None
    max_messages: int | None
    max_bytes: int | None
    max_deliveries: int | None
    send_paused: bool
    receive_paused: bool
    base_priority: int
    trace: bool
    target: str | None
    selector: str | None
    require_signature: bool
    require_encryption: bool


class NewQueueSettings(Settings, total=False):
    """The keywords of `Node.create_queue`. The two that it adds are for RabbitMQ alone."""

    queue_type: str  # classic, quorum or stream
    arguments: dict[str, Any]


class QueueInfo(Struct, frozen=True, gc=False):
    """A queue, topic or subscription at one moment."""

    address: str  # within its node: orders, private$\orders, orders;journal, topic$\prices
    kind: QueueKind
    parent: str | None  # the address of what a part or a subscription belongs to
    path: str  # with the node's name in front
    format_name: str
    guid: UUID
    settings: QueueSettings
    temporary: bool
    created_at: float
    modified_at: float
    depth: int  # messages that are ready to be received
    locked: int
    staged: int
    delayed: int
    size: int  # bytes in the bodies of all four kinds
    arrived: int  # running totals, from which rates follow
    departed: int
    traits: tuple[tuple[str, str], ...] = ()  # what else a broker says of it, as names and values
    consumers: int = 0  # on a broker
    unknown: tuple[str, ...] = ()  # the counts that a broker did not tell, whose 0 means nothing

    def known(self, count: str) -> int | None:
        """The count of that name, such as "depth", or None if a broker did not tell it."""
        return None if count in self.unknown else int(getattr(self, count))

    @property
    def name(self) -> str:
        """The last part of its address, or all of it on a broker."""
        return self.address if self.kind is QueueKind.BROKER else self.address.rpartition("\\")[2]

    @property
    def label(self) -> str:
        """The label from its settings."""
        return self.settings.label

    @property
    def is_on_broker(self) -> bool:
        """Whether it is a broker's queue, topic or subscription. Those have no format name."""
        return not self.format_name

    @property
    def why_not_taken(self) -> str:
        """Why its messages can be read but not taken out, or "" if they can."""
        if self.kind is QueueKind.SUBSCRIPTION and self.is_on_broker:
            return ONLY_THE_SUBSCRIBER
        return "No message can be taken out of a stream." if self.is_stream else ""

    @property
    def is_stream(self) -> bool:
        """Whether it is one of RabbitMQ's streams, which can be read but give up no messages."""
        return ("Type", "stream") in self.traits

"""The table of OpenWire's structures. A class's tag is its type code, and its fields are in order.

The undo store keeps messages in this shape, so the order is part of its file format too.
"""

from enum import IntEnum
from typing import Annotated

from msgspec import Struct

VERSION = 12
MAGIC = int.from_bytes(b"ActiveMQ")

# With their formats in `struct`.
Byte = Annotated[int, "b"]
Int = Annotated[int, "i"]
Long = Annotated[int, "q"]


class Structure(Struct, array_like=True, gc=False):
    """Anything that has a type code."""


class Throwable(Struct, gc=False):
    """A Java exception."""

    java_class: str | None = None
    message: str | None = None


class Queue(Structure, tag=100):
    """A queue. Names with commas between them stand for several."""

    name: str | None = None


class Topic(Structure, tag=101):
    """A topic."""

    name: str | None = None


class TemporaryQueue(Structure, tag=102):
    """A queue that ends with its connection."""

    name: str | None = None


class TemporaryTopic(Structure, tag=103):
    """A topic that ends with its connection."""

    name: str | None = None


Destination = Queue | Topic | TemporaryQueue | TemporaryTopic


class ConnectionId(Structure, tag=120):
    """Names a connection. The client makes it up."""

    value: str | None = None


class SessionId(Structure, tag=121):
    """Names a session."""

    connection: str | None = None
    value: Long = 0


class ConsumerId(Structure, tag=122):
    """Names a consumer."""

    connection: str | None = None
    session: Long = 0
    value: Long = 0


class ProducerId(Structure, tag=123):
    """Names a producer."""

    connection: str | None = None
    value: Long = 0
    session: Long = 0


class BrokerId(Structure, tag=124):
    """Names a broker."""

    value: str | None = None


class MessageId(Structure, tag=110):
    """Names a message. The broker goes by producer and sequence, and shows `text` if it is set."""

    text: str | None = None
    producer: ProducerId | None = None
    sequence: Long = 0
    broker_sequence: Long = 0


class LocalTransactionId(Structure, tag=111):
    """Names a transaction of one connection."""

    value: Long = 0
    connection: ConnectionId | None = None


class XaTransactionId(Structure, tag=112):
    """Names a branch of a distributed transaction."""

    format: Int = 0
    global_id: bytes | None = None
    branch: bytes | None = None


TransactionId = LocalTransactionId | XaTransactionId


class WireFormatInfo(Structure, tag=1):
    """The greeting of either end. An option that one of them leaves out is off."""

    magic: Long = MAGIC
    version: Int = VERSION
    options: bytes | None = None


class Command(Structure):
    """A structure that can ask for a response, which then names its number."""

    number: Int = 0
    wants_response: bool = False


class BrokerInfo(Command, tag=2):
    """The broker's account of itself."""

    id: BrokerId | None = None
    url: str | None = None
    peers: list[Structure] | None = None
    name: str | None = None
    is_slave: bool = False
    is_master: bool = False
    is_fault_tolerant: bool = False
    is_duplex: bool = False
    is_network: bool = False
    connection: Long = 0
    upload_url: str | None = None
    network_properties: str | None = None


class ConnectionInfo(Command, tag=3):
    """Logs in."""

    id: ConnectionId | None = None
    client_id: str | None = None
    password: str | None = None
    user: str | None = None
    broker_path: list[BrokerId] | None = None
    is_master_connector: bool = False
    is_manageable: bool = False
    is_client_master: bool = False
    is_fault_tolerant: bool = False
    is_reconnect: bool = False
    address: str | None = None


class SessionInfo(Command, tag=4):
    """Opens a session."""

    id: SessionId | None = None


class ConsumerInfo(Command, tag=5):
    """Subscribes, or begins to browse."""

    id: ConsumerId | None = None
    is_browser: bool = False
    destination: Destination | None = None
    prefetch: Int = 0
    most_pending: Int = 0
    is_async: bool = True
    selector: str | None = None
    client_id: str | None = None
    subscription: str | None = None
    no_local: bool = False
    is_exclusive: bool = False
    is_retroactive: bool = False
    priority: Byte = 0
    broker_path: list[BrokerId] | None = None
    predicate: Structure | None = None
    is_network: bool = False
    optimizes_acks: bool = False
    no_range_acks: bool = False
    network_path: list[ConsumerId] | None = None


class ProducerInfo(Command, tag=6):
    """Opens a producer. Without a destination, each message names its own."""

    id: ProducerId | None = None
    destination: Destination | None = None
    broker_path: list[BrokerId] | None = None
    is_async: bool = False
    window: Int = 0


class TransactionStep(IntEnum):
    """What a `TransactionInfo` does."""

    BEGIN = 0
    COMMIT = 2
    ROLL_BACK = 4


class TransactionInfo(Command, tag=7):
    """Begins or ends a transaction."""

    connection: ConnectionId | None = None
    id: TransactionId | None = None
    step: Byte = 0


class DestinationInfo(Command, tag=8):
    """Tells, in an advisory, that a destination was added or removed."""

    connection: ConnectionId | None = None
    destination: Destination | None = None
    operation: Byte = 0
    timeout: Long = 0
    broker_path: list[BrokerId] | None = None


class KeepAliveInfo(Command, tag=10):
    """Shows that an idle connection lives."""


class ShutdownInfo(Command, tag=11):
    """Says goodbye."""


NONE_DELIVERED, ALL_DELIVERED = -1, -2


class RemoveInfo(Command, tag=12):
    """Closes something. What a consumer held counts as delivered as far as `last_delivered`."""

    id: Structure | None = None
    last_delivered: Long = NONE_DELIVERED


class Flush(Command, tag=15):
    """Does nothing but get a response."""


class ConnectionFailure(Command, tag=16):
    """Tells of an error for which no response was asked."""

    error: Throwable | None = None
    connection: ConnectionId | None = None


class ConsumerControl(Command, tag=17):
    """Changes a consumer's prefetch."""

    destination: Destination | None = None
    closes: bool = False
    id: ConsumerId | None = None
    prefetch: Int = 0
    flushes: bool = False
    starts: bool = False
    stops: bool = False


class Message(Command, tag=23, tag_field="code"):
    """A message without a body, and the fields of every other kind."""

    producer: ProducerId | None = None
    destination: Destination | None = None
    transaction: TransactionId | None = None
    original_destination: Destination | None = None
    id: MessageId | None = None
    original_transaction: TransactionId | None = None
    group: str | None = None
    group_sequence: Int = 0
    correlation_id: str | None = None
    is_persistent: bool = False
    expiration: Long = 0
    priority: Byte = 0
    reply_to: Destination | None = None
    timestamp: Long = 0
    type: str | None = None
    content: bytes | None = None
    properties: bytes | None = None
    data: Structure | None = None  # what an advisory is about
    target_consumer: ConsumerId | None = None
    is_compressed: bool = False
    redeliveries: Int = 0
    broker_path: list[BrokerId] | None = None
    arrival: Long = 0
    user: str | None = None
    came_by_bridge: bool = False
    is_droppable: bool = False
    cluster: list[BrokerId] | None = None
    broker_in: Long = 0
    broker_out: Long = 0
    is_first_of_group: bool = False


class BytesMessage(Message, tag=24):
    """A message of bytes."""


class MapMessage(Message, tag=25):
    """A message of named values."""


class ObjectMessage(Message, tag=26):
    """A message of one serialized Java object."""


class StreamMessage(Message, tag=27):
    """A message of values in a row."""


class TextMessage(Message, tag=28):
    """A message of text."""


class BlobMessage(Message, tag=29):
    """A message whose body lies on another server."""

    url: str | None = None
    mime_type: str | None = None
    is_deleted_by_broker: bool = False


class MessageDispatch(Command, tag=21):
    """Delivers a message. One without a message ends a browse."""

    consumer: ConsumerId | None = None
    destination: Destination | None = None
    message: Message | None = None
    redeliveries: Int = 0


class AckKind(IntEnum):
    """What a `MessageAck` does."""

    POISON = 1
    RANGE = 2
    INDIVIDUAL = 4


class MessageAck(Command, tag=22):
    """Removes messages, or has them dead-lettered."""

    destination: Destination | None = None
    transaction: TransactionId | None = None
    consumer: ConsumerId | None = None
    kind: Byte = AckKind.INDIVIDUAL
    first: MessageId | None = None
    last: MessageId | None = None
    count: Int = 1
    cause: Throwable | None = None


class Response(Command, tag=30):
    """Confirms the command with the number `answers`."""

    answers: Int = 0


class ExceptionResponse(Response, tag=31):
    """Refuses a command."""

    error: Throwable | None = None


class NetworkFilter(Structure, tag=91):
    """The predicate of a consumer that stands for another broker."""

    broker: BrokerId | None = None
    message_hops: Int = 0
    consumer_hops: Int = 0

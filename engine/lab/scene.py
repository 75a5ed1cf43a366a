"""What a lesson shows. All of it is read from the engine; the stage only draws it."""

from enum import StrEnum

from msgspec import Struct

from engine.model.message import Message


class Role(StrEnum):
    """How a figure is drawn."""

    NODE = "node"  # drawn as a frame around its queues and topics
    QUEUE = "queue"  # also a subscription, a journal, dead letters or an outgoing queue
    TOPIC = "topic"
    PRODUCER = "producer"
    CONSUMER = "consumer"  # it may send too, as a server or a clerk does
    LINK = "link"


class Piece(Struct, frozen=True):
    """A real message, with its body, and where the engine keeps it.

    One that was never stored, as in a direct call or a refused send, has no address.
    """

    node: str
    address: str
    message: Message
    state: str = "ready"  # or locked, staged, delayed


class Figure(Struct, frozen=True):
    """One member of the lesson, as it is to be drawn now."""

    id: str
    role: Role
    title: str
    at: tuple[int, int] | None  # column and row of the stage's grid; None for a node or a link
    node: str = ""  # the id of the node that a queue or topic is on
    icon: str = ""  # for a queue: queue, subscription, journal, deadletter or send
    ends: tuple[str, str] | None = None  # the nodes of a link
    is_down: bool = False  # stopped, cut or without power
    caption: str = ""  # such as "slow", "failing" or "balance 1,000"
    pieces: tuple[Piece, ...] = ()  # the first of a queue's in true order; what a consumer holds
    count: int = 0  # all that a queue holds, or that a client has sent or finished


class Scene(Struct, frozen=True):
    """All that a lesson shows at one moment."""

    seconds: float  # on the lesson's clock
    figures: tuple[Figure, ...]
    wires: tuple[tuple[str, str], ...]  # the ways between figures that messages take


class Motion(StrEnum):
    """How a message moves in a flight."""

    TRAVELS = "travels"
    LOOKED_AT = "looked at"  # a peek: the message stays
    RETURNS = "returns"  # rolled back
    DIES = "dies"  # on its way to the dead letters
    FAILS = "fails"  # refused, or lost; it fades half-way


class Flight(Struct, frozen=True):
    """A message on its way between two figures. A lost one has no target."""

    source: str
    target: str | None
    piece: Piece
    motion: Motion = Motion.TRAVELS


class Transition(Struct, frozen=True):
    """Flights that set out together, and the scene once they have landed."""

    flights: tuple[Flight, ...]
    scene: Scene
    remark: str = ""  # such as the engine's own words for a refusal

"""What a SUBSCRIBE frame asks for, in either broker's spelling."""

from dataclasses import dataclass
from enum import StrEnum

from engine.model.clients import Subscription
from engine.model.errors import ProtocolError
from engine.model.queues import Access
from engine.network.stomp.destinations import is_topic
from engine.network.stomp.headers import option, required
from engine.protocols.stomp.forms import FLAG, NUMBER, Form
from engine.protocols.stomp.frames import Frame
from engine.query.selectors import compile_selector
from engine.query.selectors.tokens import CONVERTING

DEFAULT_PREFETCH = 1000
MOST_PREFETCH = 65_535
_LONGEST_NAME = 1000


class Mode(StrEnum):
    """How a subscription's messages are acknowledged."""

    AUTO = "auto"
    CLIENT = "client"  # an answer covers all earlier messages too
    INDIVIDUAL = "client-individual"


_MODE = Form("auto, client or client-individual", Mode)


@dataclass(frozen=True)
class SubscribeOptions:
    """What a client has asked of one subscription."""

    id: str
    destination: str
    mode: Mode = Mode.AUTO
    prefetch: int = DEFAULT_PREFETCH
    selector: str | None = None
    browsing: bool = False
    durable_name: str | None = None

    @property
    def on_topic(self) -> bool:
        """Whether it is to a topic, rather than a queue."""
        return is_topic(self.destination)

    def described(self, address: str) -> Subscription:
        """The subscription as it is listed, given the address of the queue that it reads."""
        selector = self.selector and self.selector.removeprefix(CONVERTING)[:_LONGEST_NAME]
        if self.browsing:
            return Subscription(address, Access.PEEK, selector=selector)
        return Subscription(
            address, prefetch=self.prefetch, selector=selector, notes=(f"{self.mode} ack",)
        )


def options_of(frame: Frame, id: str, client_id: str | None) -> SubscribeOptions:
    """Reads and checks the options of a SUBSCRIBE frame."""
    destination, selector = required(frame, "destination"), frame.headers.get("selector", "")
    if max(len(id), len(destination)) > _LONGEST_NAME:
        raise ProtocolError(f"An id or a destination has at most {_LONGEST_NAME:,} characters.")
    if option(frame, FLAG, "activemq.noLocal"):
        raise ProtocolError(
            "There is no activemq.noLocal; mark your own messages, and use a selector."
        )
    prefetch = option(frame, NUMBER, "activemq.prefetchSize", "prefetch-count")
    if prefetch is None:
        prefetch = DEFAULT_PREFETCH
    elif prefetch <= 0:  # to RabbitMQ that is no limit, and to ActiveMQ no prefetch
        prefetch = 1 if "activemq.prefetchSize" in frame.headers else MOST_PREFETCH
    options = SubscribeOptions(
        id,
        destination,
        option(frame, _MODE, "ack") or Mode.AUTO,
        min(prefetch, MOST_PREFETCH),
        CONVERTING + selector if compile_selector(selector) else None,
        bool(option(frame, FLAG, "browser")),
        durable_name(frame, client_id) if is_topic(destination) else None,
    )
    if options.browsing and options.on_topic:
        raise ProtocolError("A topic holds no messages to browse.")
    return options


def durable_name(frame: Frame, client_id: str | None) -> str | None:
    """The durable subscription that a SUBSCRIBE or an UNSUBSCRIBE names."""
    if name := frame.headers.get("activemq.subscriptionName"):
        if not client_id:
            raise ProtocolError("A durable subscription needs a client-id header on CONNECT.")
        return f"{client_id}.{name}"
    if option(frame, FLAG, "durable", "persistent") and not option(frame, FLAG, "auto-delete"):
        return frame.headers.get("x-queue-name") or required(frame, "id")
    return None

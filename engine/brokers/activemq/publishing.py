"""Publishing again what a Java program sent, with the types that its consumers select by.

STOMP sends only strings. Jolokia can send a text message with longs, doubles, booleans and nulls.
An int does not go as a long, on which a consumer's `getIntProperty` would fail.
"""

import math
import time
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from engine.brokers.access import Login
from engine.brokers.activemq import mapping, names, text
from engine.brokers.activemq.head import COMMANDS, STANDARD, renamed, unpack, why_unsendable
from engine.brokers.activemq.hold import ActiveHold
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.pool import StompPool
from engine.brokers.driver import RawMessage
from engine.model.errors import MessagingError, PartlyStored

_SEND = "sendTextMessage(java.util.Map,java.lang.String,java.lang.String,java.lang.String)"
_IN_JSON = {"Long", "Double", "Boolean", "null"}
_SETTERS = {"correlation-id": "JMSCorrelationID", "type": "JMSType", "priority": "JMSPriority"}
_AT_ONCE = 100


def publish(
    jolokia: Jolokia, pool: StompPool, login: Login, queue: str, raw_messages: Sequence[RawMessage]
) -> None:
    """Does the work of `Driver.publish`, by Jolokia where that keeps types and else by STOMP."""
    jolokia.of_queue(queue)
    account = (login.location.user, login.password) if login.location.user else (None, None)
    typed = [_typed(raw) for raw in raw_messages]
    stored: list[int] = []
    try:
        for is_typed, run in groupby(range(len(raw_messages)), lambda at: typed[at] is not None):
            places = list(run)
            if not is_typed:
                with ActiveHold(jolokia, pool) as hold:
                    hold.commit((), [(queue, raw_messages[at]) for at in places])
                stored += places
                continue
            for start in range(0, len(places), _AT_ONCE):
                some = places[start : start + _AT_ONCE]
                sends = [jolokia.operation(queue, _SEND, *typed[at] or (), *account) for at in some]
                answers = jolokia.ask(sends)
                stored += [at for at, each in zip(some, answers, strict=True) if each.status == 200]
                for answer in answers:
                    if answer.status != 200:
                        raise jolokia.refusal(answer)
    except MessagingError as error:
        if not stored:
            raise
        partly = PartlyStored(
            f"The broker stored {len(stored):,} of {len(raw_messages):,}. {error}"
        )
        partly.stored = stored
        raise partly from None


def can_publish(raw: RawMessage) -> bool:
    """Whether STOMP or Jolokia can send it whole."""
    return not raw.lacks and (not why_unsendable(unpack(raw.head)) or bool(_typed(raw)))


def why_altered(raw: RawMessage) -> str:
    """Which property would lose its type if it were published again, as a sentence, or ""."""
    head = unpack(raw.head)
    if not head.java_types or _typed(raw):
        return ""
    name = min(head.java_types, key=lambda each: (head.java_types[each] in _IN_JSON, each))
    return (
        f"The property “{name}” would come back as a string, which a Java consumer's selector "
        "does not take for a number or a boolean."
    )


def _typed(raw: RawMessage) -> tuple[dict[str, Any], str] | None:
    """The properties and the text for Jolokia, if STOMP would alter it and Jolokia would not."""
    head = unpack(raw.head)
    if raw.lacks or not head.is_text or not (head.java_types or head.hidden):
        return None
    headers, values = renamed(head), mapping.message_of(raw).properties
    properties: dict[str, Any] = {x: each for x, each in headers.items() if x not in STANDARD}
    properties |= {name: values[name] for name in (*head.java_types, *head.hidden)}
    body, expires = text.from_java(raw.body).decode(errors="replace"), int(headers["expires"])
    if (
        not _IN_JSON.issuperset(head.java_types.values())
        or not all(math.isfinite(each) for each in properties.values() if type(each) is float)
        or not properties.keys().isdisjoint({"timeToLive", *COMMANDS})
        or body in names.NOTHING_TO_JOLOKIA
        or 0 < expires < (time.time() + 60) * 1000  # once that is past, it would never expire
        or not headers.get("reply-to", names.QUEUE).startswith((names.QUEUE, "/topic/"))
    ):
        return None
    properties |= {setter: headers[name] for name, setter in _SETTERS.items() if name in headers}
    properties["JMSDeliveryMode"] = "PERSISTENT" if "persistent" in headers else "NON_PERSISTENT"
    properties["JMSExpiration"] = expires
    if "reply-to" in headers:
        properties["JMSReplyTo"] = headers["reply-to"][1:].replace("/", "://", 1)
    return properties, body

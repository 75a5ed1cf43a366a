"""From delivered frames to whole raw messages. Jolokia tells what STOMP leaves out."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from engine.api.progress import Progress
from engine.brokers.activemq import names, text
from engine.brokers.activemq.connection import StompConnection
from engine.brokers.activemq.head import (
    FROM_STOMP,
    OF_A_DELIVERY,
    ORIGIN,
    STANDARD,
    TYPES,
    StompHead,
    pack,
    unescape,
)
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.mapping import types_text
from engine.brokers.activemq.pool import StompPool
from engine.brokers.driver import RawMessage
from engine.model.typed_text import type_name
from engine.protocols.stomp.frames import Frame

_NOT_PROPERTIES = STANDARD | OF_A_DELIVERY
_JAVA_TYPES = {
    **dict.fromkeys(("Byte", "Short", "Int", "Long"), "integer"),
    "Float": "float",
    "Double": "float",
    "Boolean": "boolean",
    "String": "string",
}
# How Java prints anything but a string: scalars, lists, maps and byte arrays.
_MAY_BE_TYPED = re.compile(
    r"-?(\d+(\.\d+(E-?\d+)?)?|Infinity)|NaN|true|false|null|\[.*]|\{.*}|\[B@\w+", re.DOTALL
).fullmatch
# A frame shows no group, and a property with one of these names takes a header's place in it.
_HIDING = (
    "type",
    "priority",
    "timestamp",
    "expires",
    "persistent",
    "destination",
    "subscription",
    "ack",
    "redelivered",
)
_UNSEEN = " OR ".join(f"{name} IS NOT NULL" for name in ("JMSXGroupID", *_HIDING))
_FEW = 50  # so few are quicker to ask about than to search
_SMALL_BYTES = 2**16
_DEAD_LETTER_NAME = re.compile(r"(ActiveMQ\.)?DLQ(\..*)?|.*\.DLQ")


class StompReader:
    """Completes one queue's frames. Raises `QueueNotFound`, as a missing one would look empty."""

    def __init__(self, queue: str, jolokia: Jolokia, pool: StompPool) -> None:
        attributes = jolokia.of_queue(queue, "DLQ")
        self.queue, self.depth = queue, attributes["QueueSize"]
        # The broker forgets which queues hold dead letters when it restarts.
        self.has_dead_letters = attributes["DLQ"] is True or bool(
            _DEAD_LETTER_NAME.fullmatch(queue)
        )
        self._jolokia, self._pool = jolokia, pool
        self._has_java_text = text.is_unconverted(jolokia.version)

    def raw_messages(self, frames: Sequence[Frame]) -> list[RawMessage]:
        """The raw message for each frame."""
        told = self._ask(filter(_is_easy, frames)) if len(frames) < _FEW else {}
        rest = {id_of(frame): frame for frame in frames if id_of(frame) not in told}
        doubts = {key for key, frame in rest.items() if _in_doubt(frame)}
        doubts |= self._with_hidden_parts([key for key in rest if key not in doubts])
        told |= {key: {} for key in doubts} | self._ask(rest[key] for key in doubts)
        return [self._raw_message(frame, told.get(id_of(frame))) for frame in frames]

    def _ask(self, frames: Iterable[Frame]) -> dict[str, dict[str, Any]]:
        # Once JMX has read a text with a NUL, the broker puts it in frames that end too soon.
        ids = [id_of(frame) for frame in frames if not _is_text(frame, holding=text.NUL)]
        return {key: each for key, each in self._jolokia.messages(self.queue, ids).items() if each}

    def _with_hidden_parts(self, ids: list[str]) -> set[str]:
        """Those of the ids whose messages have something that their frames do not show."""
        found: set[str] = set()
        if ids:
            with self._pool.lent() as connection:
                for batch in names.batches(ids):
                    while batch:  # again with the rest, in case browsing is capped
                        selector = f"{names.among('JMSMessageID', batch)} AND ({_UNSEEN})"
                        more = set(map(id_of, connection.browse(self.queue, selector))) - found
                        found |= more
                        batch = [each for each in batch if more and each not in more]
        return found.intersection(ids)

    def _raw_message(self, frame: Frame, told: dict[str, Any] | None) -> RawMessage:
        headers = {name: each for name, each in frame.headers.items() if name not in OF_A_DELIVERY}
        head, body, lacks = StompHead(headers, _is_text(frame)), frame.body, ""
        unescape(headers)
        carried = headers.pop(ORIGIN, "")
        origin = headers.pop("original-destination", "").removeprefix(names.QUEUE) or carried
        if origin and self.has_dead_letters:
            headers[ORIGIN] = origin
        if told:
            lacks = _complete(head, told)
            if "ContentMap" in told:
                body, lacks = str(told["ContentMap"]).encode(), "the types in its map body"
            elif "Text" not in told and "BodyLength" not in told:
                head.is_text, lacks = False, "its object or stream body"
        elif told is not None:
            lacks = "its group or the types of its properties" if body else "its body"
        if head.is_text and self._has_java_text and not FROM_STOMP(head.broker_id):
            body = text.to_java(body)  # either spelling may come, but Java reads only its own
        return RawMessage(pack(head), body, int(frame.headers.get("redelivered") == "true"), lacks)


def page_in(
    jolokia: Jolokia, connection: StompConnection, queue: str, depth: int | None, progress: Progress
) -> None:
    """Brings messages within reach of selectors: that deep, or as the broker's memory allows."""
    reached = -1
    while depth != 0 and not progress.cancelled:
        size = jolokia.of_queue(queue)["QueueSize"]
        paged = size - jolokia.run(queue, "cursorSize")
        if paged <= reached or paged >= min(size, depth or size):
            return
        reached = paged
        connection.settle(queue)


def id_of(frame: Frame) -> str:
    """The broker's id of the message in a frame."""
    return frame.headers["message-id"]


def _is_text(frame: Frame, holding: bytes = b"") -> bool:
    return "content-length" not in frame.headers and holding in frame.body


def _is_easy(frame: Frame) -> bool:
    """Whether JMX can be asked: it gives a text in full, and fails on one that Java cannot read."""
    body = frame.body
    return not _is_text(frame) or (len(body) < _SMALL_BYTES and text.is_same_in_both(body))


def _in_doubt(frame: Frame) -> bool:
    headers = frame.headers
    if _is_text(frame) and not frame.body:
        return True
    if FROM_STOMP(id_of(frame)):
        return False
    return any(_MAY_BE_TYPED(each) for name, each in headers.items() if name not in _NOT_PROPERTIES)


def _complete(head: StompHead, told: dict[str, Any]) -> str:
    """Adds to the head what Jolokia told, and says what is still missing."""
    headers, kinds, strange = head.headers, {}, head.headers.keys() - _NOT_PROPERTIES - {ORIGIN}
    for java, kind in _JAVA_TYPES.items():
        for name, value in (told.get(f"{java}Properties") or {}).items():
            strange.discard(name)
            if name in _NOT_PROPERTIES and name not in _HIDING:
                continue
            if kind != "string":
                head.java_types[name] = java
            if name in _HIDING:
                head.hidden[name] = value
            elif kind != "string":
                kinds[name] = kind
    for name in [each for each in strange if headers[each] == "null"]:
        strange.remove(name)
        kinds[name] = head.java_types[name] = "null"
    for name, value in _true_headers(told).items() if head.hidden else ():
        if name in head.hidden:
            headers.pop(name, None)
            headers |= {} if value is None else {name: str(value)}
    if told.get("JMSXGroupID") is not None:
        headers["JMSXGroupID"] = told["JMSXGroupID"]
    if number := told.get("JMSXGroupSeq"):
        headers["JMSXGroupSeq"], kinds["JMSXGroupSeq"] = str(number), type_name(number)
    if kinds:
        with suppress(KeyError, ValueError, TypeError, RecursionError):
            kinds = json.loads(headers[TYPES]) | kinds
        headers[TYPES] = types_text(kinds)
    for name in strange:
        if headers[name].startswith("[B@"):
            headers[name] = "bytes"  # Java prints only where they lie in its memory
    return f"the true value of its property “{min(strange)}”" if strange else ""


def _true_headers(told: dict[str, Any]) -> dict[str, object]:
    sent = None
    with suppress(ValueError, TypeError):  # it is told to the second
        sent = round(datetime.fromisoformat(told["JMSTimestamp"]).timestamp() * 1000)
    return {
        "timestamp": sent,
        "type": told["JMSType"],
        "priority": told["JMSPriority"],
        "expires": told["JMSExpiration"],
        "persistent": "true" if told["JMSDeliveryMode"] == "PERSISTENT" else None,
    }

"""Reads a durable subscription's backlog, which OpenWire gives only to the subscriber itself.

Jolokia lists the oldest messages that a topic keeps for any of its subscriptions. The backlog is
the end of what the topic keeps, as far as it matches the selector.
"""

from array import array
from contextlib import suppress
from datetime import datetime
from itertools import accumulate, chain, repeat
from typing import Any, NamedTuple

from msgspec.structs import replace

from engine.brokers.activemq import content, head, names, topics
from engine.brokers.activemq.addresses import TopicAddress
from engine.brokers.activemq.jolokia import Jolokia, Request
from engine.brokers.driver import RawMessage
from engine.model import errors
from engine.model.message import ITS_BODY, Message
from engine.protocols.openwire import commands as wire
from engine.protocols.openwire import values

Row = dict[str, Any]  # what the broker's console shows of a message

WHOLE_BYTES = 2**22  # of one list; Jolokia spells each byte as a number, in the broker's memory
_TRIES = 3
_BODY_KINDS: list[type[wire.Message]] = [wire.Message, *wire.Message.__subclasses__()]
_KINDS = {x.__struct_config__.tag: x for x in _BODY_KINDS if x is not wire.BlobMessage}
_PROPERTY_TYPES = ("String", "Boolean", "Byte", "Short", "Int", "Long", "Float", "Double")
_DESTINATIONS: dict[str, type[wire.Destination]] = {
    "queue": wire.Queue,
    "topic": wire.Topic,
    "temp-queue": wire.TemporaryQueue,
    "temp-topic": wire.TemporaryTopic,
}


class _Exact(NamedTuple):
    """What a row has only roughly, by the names of the Java message's attributes."""

    timestamp: int
    dataStructureType: int
    compressed: bool
    content: Row | None
    marshalledProperties: Row | None


def read(jolokia: Jolokia, place: TopicAddress) -> list[RawMessage]:
    """The backlog, as far as the broker lists it. It takes and marks nothing."""
    own = topics.subscription(jolokia, place)
    if not own.backlog:
        return []
    if names.fault(place.topic):
        raise errors.Unsupported("ActiveMQ cannot list what waits from several topics at once.")
    rows, sizes = jolokia.values(
        _listing(jolokia, place.topic, "browse", own.selector),
        _listing(jolokia, place.topic, "browseMessages", own.selector, "size"),
    )
    if rows is None:
        raise topics.missing(place)
    received = _received(jolokia, place, len(rows))
    rows = [row for row in rows[received:] if row]
    totals = accumulate(chain((sizes or [])[received:], repeat(0)))
    ids = [
        row["JMSMessageID"]
        for row, total in zip(rows, totals, strict=False)
        if total <= WHOLE_BYTES
    ]
    exact = _exact(jolokia, place.topic, ids)
    return [_raw_message(row, exact.get(row["JMSMessageID"])) for row in rows]


def doubt(jolokia: Jolokia, place: TopicAddress) -> str:
    """Why the list may not be just the backlog, or "" if the topic keeps nothing for others."""
    for other in topics.subscriptions(jolokia):
        may_share = other.topic == place.topic or names.fault(other.topic)
        if other.backlog and may_share and other.address != place:
            return (
                "ActiveMQ lists a topic's backlogs only together, so this one is worked out from "
                "its count and selector."
            )
    return ""


def _received(jolokia: Jolokia, place: TopicAddress, listed: int) -> int:
    """How many of the listed messages wait only for other subscriptions."""
    durable = topics.subscriptions(jolokia, place.topic)
    own = next((each for each in durable if each.address == place), None)
    if own is None:
        raise topics.missing(place)
    # The list may be cut short, but another's backlog shows how many there are at least.
    kept = max(each.backlog for each in durable if own.selector in (None, each.selector))
    return max(listed, kept) - own.backlog


def _exact(jolokia: Jolokia, topic: str, ids: list[str]) -> dict[str, _Exact]:
    """Reads one attribute of all at a time, until no message has gone in between."""
    if not ids:
        return {}
    selector = names.among("JMSMessageID", ids)
    attributes = ("JMSMessageID", *_Exact._fields, "JMSMessageID")
    requests = [_listing(jolokia, topic, "browseMessages", selector, each) for each in attributes]
    with suppress(errors.AccessDenied):
        for _ in range(_TRIES):
            before, *columns, after = (each or [] for each in jolokia.values(*requests))
            if before == after and all(len(each) == len(before) for each in columns):
                found = zip(before, map(_Exact, *columns), strict=True)
                return {id: each for id, each in found if before.count(id) == 1}
    return {}


def _listing(
    jolokia: Jolokia, topic: str, operation: str, selector: str | None, attribute: str = ""
) -> Request:
    request = jolokia.request_on(
        topics.mbean(topic), f"{operation}(java.lang.String)", selector or "TRUE"
    )
    return request | {"path": f"*/{attribute}"} if attribute else request


def _raw_message(row: Row, exact: _Exact | None) -> RawMessage:
    headers = _headers(row)
    if exact and (kind := _KINDS.get(exact.dataStructureType)):
        whole = kind(**headers, timestamp=exact.timestamp, is_compressed=exact.compressed)
        whole.content, whole.properties = _bytes(exact.content), _bytes(exact.marshalledProperties)
        return head.pack(whole)
    body = content.write(Message(row.get("Text")))
    rough = replace(body, **headers, timestamp=_milliseconds(row["JMSTimestamp"]))
    properties = (row[f"{kind}Properties"] or {} for kind in _PROPERTY_TYPES)
    rough.properties = values.write_map({k: v for each in properties for k, v in each.items()})
    lacks = "its exact time and property types" if "Text" in row else ITS_BODY
    return replace(head.pack(rough), lacks=lacks)


def _headers(row: Row) -> dict[str, Any]:
    return {
        "id": wire.MessageId(row["JMSMessageID"]),
        "correlation_id": row["JMSCorrelationID"],
        "type": row["JMSType"],
        "is_persistent": row["JMSDeliveryMode"] == "PERSISTENT",
        "expiration": row["JMSExpiration"],
        "priority": row["JMSPriority"],
        "group": row["JMSXGroupID"],
        "group_sequence": row["JMSXGroupSeq"],
        "user": row["JMSXUserID"],
        "reply_to": _destination(row["JMSReplyTo"]),
        "original_destination": _destination(row["OriginalDestination"]),
    }


def _destination(url: str | None) -> wire.Destination | None:
    kind, _, name = (url or "").partition("://")
    return _DESTINATIONS[kind](name) if kind in _DESTINATIONS else None


def _milliseconds(date: str) -> int:
    with suppress(ValueError, TypeError):
        return round(datetime.fromisoformat(date).timestamp() * 1000)
    return 0


def _bytes(sequence: Row | None) -> bytes | None:
    if sequence is None:
        return None
    start = sequence["offset"]
    return array("b", sequence["data"][start : start + sequence["length"]]).tobytes()

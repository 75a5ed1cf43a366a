"""What a user may do, and the patterns that say to which queues."""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from uuid import UUID

from engine.model.address import ITSELF, SYSTEM, TOPIC, fold, parse_address
from engine.model.errors import InvalidAddress, InvalidSetting

_LONGEST_PATTERN = 400
_UNWRITABLE = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_DESTINATION = re.compile(r"/(?:amq/)?(queue|topic)/")  # as STOMP spells an address
_IN_NO_ADDRESS = re.compile(r"[+,]")


class Right(StrEnum):
    """Something that a user may be allowed to do with a queue."""

    SEND = "send"
    PEEK = "peek"
    RECEIVE = "receive"  # includes peek
    MANAGE = "manage"


Grants = Mapping[str, Iterable[Right]]  # by pattern


def matches(pattern: str, address: str) -> bool:
    """Whether a pattern covers an address. Case is ignored.

    `*` is any text, unless the pattern is in double quotes. A queue's pattern covers its journal
    and dead letters, and a topic's its subscriptions.
    """
    pattern, covering = fold(pattern), lineage(fold(address))
    if pattern.startswith('"'):
        return pattern.strip('"') in covering
    pieces = pattern.split("*")
    return any(_fits(pieces, each) for each in covering)


def lineage(address: str) -> set[str]:
    """The address, and those of the queue and the topic that it belongs to."""
    whole = address.partition(";")[0]
    is_subscription = whole.startswith(f"{TOPIC}\\") and whole.count("\\") == 2
    return {address, whole, whole.rpartition("\\")[0] if is_subscription else whole}


def exactly(address: str) -> str:
    """The pattern for this address alone, whose name may itself look like a pattern."""
    return f'"{address}"' if "*" in address or _DESTINATION.match(address) else address


def check_pattern(pattern: str) -> str:
    """Returns the pattern as it is stored. Raises `InvalidSetting` if it is malformed."""
    if not 0 < len(pattern) <= _LONGEST_PATTERN or _UNWRITABLE.search(pattern):
        raise InvalidSetting(
            rf"A pattern is an address of up to {_LONGEST_PATTERN} characters in which * is any "
            rf"text, such as orders, orders.* or {TOPIC}\*."
        )
    return pattern.removeprefix(".\\")


def check_reach(pattern: str, node: str) -> str:
    """Checks a pattern as `check_pattern` does, and refuses one that can match no queue there."""
    spelling = _usual_spelling(pattern := check_pattern(pattern), node)
    if spelling is None or fold(spelling) != fold(pattern.strip('"')):
        advice = f"Write “{spelling}”" if spelling else "Give one address, in which * is any text"
        raise InvalidSetting(f"The pattern “{pattern}” can match no queue. {advice}.")
    return pattern


def rights_on(grants: Grants, address: str) -> frozenset[Right]:
    """All the rights that these grants give on an address."""
    found = {right for each, rights in grants.items() if matches(each, address) for right in rights}
    return frozenset(found | {Right.PEEK} if Right.RECEIVE in found else found)


def _usual_spelling(pattern: str, node: str) -> str | None:
    """The pattern as that node's addresses are spelt, or None if it has no such spelling."""
    if found := _DESTINATION.match(pattern):
        name = pattern[found.end() :]
        return f"{TOPIC}\\{name}" if found[1] == "topic" else name
    text = pattern.strip('"')
    first, backslash, rest = text.partition("\\")
    if backslash and fold(first) in (fold(node), *ITSELF):
        return rest
    if "*" in text or fold(text) == SYSTEM:
        return None if _IN_NO_ADDRESS.search(text) else text
    try:
        address = parse_address(text)
    except InvalidAddress:
        return None
    if not address.path or isinstance(address.node, UUID):
        return None
    is_far = address.node and fold(address.node) not in (fold(node), *ITSELF)
    whole = f"{address.node}\\{address.path}" if is_far else address.path
    return f"{whole};{address.part}" if address.part else whole


def _fits(pieces: list[str], text: str) -> bool:
    """Whether the text has these pieces in order, with anything between them.

    It uses no regular expression, which many stars would make backtrack for ever.
    """
    if len(pieces) == 1:
        return text == pieces[0]
    first, *middle, last = pieces
    at = len(first)
    for piece in middle:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text.startswith(first) and text[at:].endswith(last)

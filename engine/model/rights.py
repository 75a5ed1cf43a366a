"""What a user may do, and the patterns that say to which queues."""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum

from engine.model.address import TOPIC, fold
from engine.model.errors import InvalidSetting

_LONGEST_PATTERN = 400
_UNWRITABLE = re.compile(r"[\x00-\x1f\ud800-\udfff]")


class Right(StrEnum):
    SEND = "send"
    PEEK = "peek"
    RECEIVE = "receive"  # includes peek
    MANAGE = "manage"


Grants = Mapping[str, Iterable[Right]]  # by pattern


def matches(pattern: str, address: str) -> bool:
    """`*` is any text, unless the pattern is in double quotes. Case is ignored.

    A queue's pattern covers its journal and dead letters, and a topic's its subscriptions.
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
    """The pattern for this address alone, whose name may itself hold a star."""
    return f'"{address}"' if "*" in address else address


def check_pattern(pattern: str) -> str:
    if not 0 < len(pattern) <= _LONGEST_PATTERN or _UNWRITABLE.search(pattern):
        raise InvalidSetting(
            rf"A pattern is an address of up to {_LONGEST_PATTERN} characters in which * is any "
            rf"text, such as orders, orders.* or {TOPIC}\*."
        )
    return pattern.removeprefix(".\\")


def rights_on(grants: Grants, address: str) -> frozenset[Right]:
    found = {right for each, rights in grants.items() if matches(each, address) for right in rights}
    return frozenset(found | {Right.PEEK} if Right.RECEIVE in found else found)


def _fits(pieces: list[str], text: str) -> bool:
    """Without a regular expression, which many stars would make backtrack for ever."""
    if len(pieces) == 1:
        return text == pieces[0]
    first, *middle, last = pieces
    at = len(first)
    for piece in middle:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text.startswith(first) and text[at:].endswith(last)

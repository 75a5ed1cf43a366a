"""Queue names and message ids, as destinations, MBean names and selectors spell them."""

import re
from collections.abc import Iterable, Iterator

from engine.model.errors import InvalidAddress

QUEUE = "/queue/"
LONGEST_HEADER = 10 * 2**10  # bytes in a line, past which the broker drops the connection
NOTHING_TO_JOLOKIA = ("[null]", '""')
_LONGEST_NAME = 1000
_MANGLED = str.maketrans(dict.fromkeys(":,'\"", "_") | {"?": "&qe;", "=": "&amp;", "*": "&ast;"})
_FAULTS = {
    r"^$": "be empty",
    r",": "hold a comma, which would name several queues",
    r"[*>]": "hold * or >, which are wildcards",
    r"\?": "hold ?, which begins options",
    r"[\x00-\x1f\ud800-\udfff]": "hold control characters",
    r"^ | $": "begin or end with a space",
    r"^(temp-)?(queue|topic)://": "begin with a kind of destination, such as queue://",
    f"^({'|'.join(map(re.escape, NOTHING_TO_JOLOKIA))})$": "be what Jolokia reads as nothing",
    rf"^.{{{_LONGEST_NAME + 1}}}": f"be longer than {_LONGEST_NAME:,} characters",
}


def fault(name: str) -> str:
    """What a name must not do but does, or "" if the broker takes it for exactly that queue."""
    return next((why for pattern, why in _FAULTS.items() if re.search(pattern, name)), "")


def checked(name: str) -> str:
    """Returns the name, and raises `InvalidAddress` if no queue can have it."""
    if why := fault(name):
        raise InvalidAddress(f"The name of an ActiveMQ queue cannot {why}.")
    return name


def if_it_exists(name: str) -> str:
    """A destination that does not make a missing queue, because it names it in a list."""
    return f"{QUEUE}{name},{QUEUE}{name}"


def in_mbean(name: str) -> str:
    """The name as an MBean spells it. Different names may come out the same."""
    return name.translate(_MANGLED)


def among(field: str, values: Iterable[str]) -> str:
    """The selector that a field has one of these values."""
    quoted = ",".join("'" + value.replace("'", "''") + "'" for value in values)
    return f"{field} IN ({quoted})"


def batches(ids: Iterable[str], room: int = LONGEST_HEADER - 1000) -> Iterator[list[str]]:
    """Groups ids so that a selector of each group fits in a header."""
    batch: list[str] = []
    used = 0
    for each in ids:
        size = len(each.encode()) + sum(map(each.count, ":\\'\r\n")) + len("'',")
        if batch and used + size > room:
            yield batch
            batch, used = [], 0
        batch.append(each)
        used += size
    if batch:
        yield batch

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
    """Empty if the broker takes the name for one queue of exactly that name."""
    return next((why for pattern, why in _FAULTS.items() if re.search(pattern, name)), "")


def checked(name: str) -> str:
    if why := fault(name):
        raise InvalidAddress(f"The name of an ActiveMQ queue cannot {why}.")
    return name


def if_it_exists(name: str) -> str:
    """A subscription makes a missing queue, but not one that it names in a list."""
    return f"{QUEUE}{name},{QUEUE}{name}"


def in_mbean(name: str) -> str:
    """Different names may come out the same."""
    return name.translate(_MANGLED)


def among(field: str, values: Iterable[str]) -> str:
    quoted = ",".join("'" + value.replace("'", "''") + "'" for value in values)
    return f"{field} IN ({quoted})"


def batches(ids: Iterable[str], room: int = LONGEST_HEADER - 1000) -> Iterator[list[str]]:
    """So many at a time that a selector of them fits in a header."""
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

"""Names of queues and properties, and ids, as destinations, MBeans and selectors spell them."""

import re
from collections.abc import Iterable, Iterator

from engine.model.errors import InvalidAddress
from engine.protocols.openwire import commands as wire
from engine.protocols.openwire import text

ID = "queuescope_id"  # a selector cannot name a property with a hyphen
TYPES = "queuescope-types"  # of the properties that go as strings, since Java lacks their types
CAUSE = "dlqDeliveryFailureCause"
# Only messages that were sent over STOMP, by an earlier release, have these two.
ESCAPED = "queuescope-escaped"
ORIGIN = "queuescope-destination"

SELECTOR_BYTES = 60_000  # for the ids in one selector, which may have 64 KiB in all
_PREFIXES: dict[type[wire.Destination], str] = {
    wire.Topic: "/topic/",
    wire.TemporaryQueue: "/remote-temp-queue/",
    wire.TemporaryTopic: "/remote-temp-topic/",
}
_NOTHING_TO_JOLOKIA = ("[null]", '""')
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
    f"^({'|'.join(map(re.escape, _NOTHING_TO_JOLOKIA))})$": "be what Jolokia reads as nothing",
    rf"^.{{{_LONGEST_NAME + 1}}}": f"be longer than {_LONGEST_NAME:,} characters",
}


def fault(name: str) -> str:
    """What a name must not do but does, or "" if the broker takes it for exactly that queue."""
    return next((why for pattern, why in _FAULTS.items() if re.search(pattern, name)), "")


def checked(name: str, kind: str = "queue") -> str:
    """Returns the name, and raises `InvalidAddress` if no queue or topic can have it."""
    if why := fault(name):
        raise InvalidAddress(f"The name of an ActiveMQ {kind} cannot {why}.")
    return name


def is_argument(text: str) -> bool:
    """Whether Jolokia hands the text to an operation as it is, and it is not empty."""
    return bool(text) and text.isprintable() and text not in _NOTHING_TO_JOLOKIA


def if_it_exists(name: str) -> str:
    """A destination that does not make a missing queue, because it names it in a list."""
    return f"{name},{name}"


def address(of: wire.Destination) -> str:
    """A queue's name, or that of another destination behind a prefix such as /topic/."""
    return _PREFIXES.get(type(of), "") + (of.name or "")


def destination(address: str) -> wire.Destination:
    """Undoes `address`."""
    for kind, prefix in _PREFIXES.items():
        if address.startswith(prefix):
            return kind(address.removeprefix(prefix))
    return wire.Queue(address)


def in_mbean(name: str) -> str:
    """The name as an MBean spells it. Different names may come out the same."""
    return name.translate(_MANGLED)


def mbean_keys(of: wire.Destination) -> str:
    """The keys of a queue's or topic's MBean, beside the broker's. Without a name, a pattern."""
    name = "*" if of.name is None else in_mbean(of.name)
    return f"destinationType={type(of).__name__},destinationName={name}"


def among(field: str, values: Iterable[str]) -> str:
    """The selector that a field has one of these values."""
    quoted = ",".join("'" + value.replace("'", "''") + "'" for value in values)
    return f"{field} IN ({quoted})"


def batches(ids: Iterable[str], room: int = SELECTOR_BYTES) -> Iterator[list[str]]:
    """Groups ids so that a selector of each group is not too long."""
    batch: list[str] = []
    used = 0
    for each in ids:
        size = len(text.encode(each)) + each.count("'") + len("'',")
        if batch and used + size > room:
            yield batch
            batch, used = [], 0
        batch.append(each)
        used += size
    if batch:
        yield batch

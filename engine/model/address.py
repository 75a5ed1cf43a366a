"""Queue names, and the MSMQ path and format names that lead to them."""

import re
import unicodedata
from enum import StrEnum
from uuid import UUID

from msgspec import Struct
from msgspec.structs import replace

from engine.model.errors import InvalidAddress
from engine.model.guids import parse_guid
from engine.model.limits import MAX_NAME_LENGTH

PRIVATE = "private$"
SYSTEM = "system$"
TOPIC = "topic$"
EXCHANGE_PREFIX = "exchange$\\"  # before an exchange's name, in an address
ITSELF = ("localhost", "127.0.0.1")  # as a node's name in an address

_FORBIDDEN = re.compile(r'[\\;+,"\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]')
_STAND_IN = re.compile(r"queuescope\.[0-9a-f]{32}(?:\.(.*))?", re.DOTALL)
_FORMAT_NAME = re.compile(
    r"(formatname:|label:|public=|private=|machine=|direct=)(.*)", re.I | re.S
)


class Part(StrEnum):
    """The queues that come with a queue: its journal and its dead letters."""

    JOURNAL = "journal"
    DEADLETTER = "deadletter"


_SUFFIXES = {"journal": Part.JOURNAL, "deadletter": Part.DEADLETTER, "deadxact": Part.DEADLETTER}
_DOTNET_PARTS = {
    "journal$": Part.JOURNAL,
    "deadletter$": Part.DEADLETTER,
    "xactdeadletter$": Part.DEADLETTER,
}
_RESERVED = {".", PRIVATE, SYSTEM, TOPIC, *_DOTNET_PARTS}


class Address(Struct, frozen=True):
    """A parsed address. One of `path`, `guid`, `number` and `label` says which queue."""

    path: str = ""  # orders, private$\orders, system$, topic$\prices or topic$\prices\audit
    guid: UUID | None = None
    number: int | None = None
    label: str | None = None
    part: Part | None = None
    node: str | UUID | None = None  # None is the node at hand


def fold(name: str) -> str:
    """The form in which names compare: case and the way accents are composed do not count."""
    return unicodedata.normalize("NFD", name).casefold()


def check_name(name: str) -> str:
    """Returns the name if a queue or node may have it. Raises `InvalidAddress` if not."""
    if not isinstance(name, str) or not name:
        raise InvalidAddress("A name needs at least one character.")
    if len(name) > MAX_NAME_LENGTH:
        raise InvalidAddress(f"A name has at most {MAX_NAME_LENGTH} characters, not {len(name):,}.")
    if found := _FORBIDDEN.search(fold(name)):
        shown = f"“{found[0]}”" if found[0].isprintable() else "control characters"
        raise InvalidAddress(f"A name cannot contain {shown}.")
    if name != name.strip():
        raise InvalidAddress("A name cannot begin or end with a space.")
    if fold(name) in _RESERVED or _FORMAT_NAME.match(name):
        raise InvalidAddress(f"“{name}” has a meaning in addresses, so it cannot be a name.")
    return name


def usable_name(text: str) -> str:
    """The valid name nearest to `text`, for naming a node after its file or host."""
    try:
        return check_name(_FORBIDDEN.sub("_", text)[:MAX_NAME_LENGTH].strip())
    except InvalidAddress:
        return "node"


def parse_address(text: str) -> Address:
    """Reads an address, or one of MSMQ's path or format names. Raises `InvalidAddress`."""
    if not isinstance(text, str):
        raise InvalidAddress(f"An address is text, not a {type(text).__name__}.")
    named = _FORMAT_NAME.match(text)
    if named and named[1].lower() == "formatname:":
        text = named[2]
        named = _FORMAT_NAME.match(text)
    if named and named[1].lower() == "label:":
        return Address(label=named[2].encode(errors="replace").decode())
    queue, semicolon, suffix = (named[2] if named else text).partition(";")
    part = _SUFFIXES.get(suffix.lower())
    if semicolon and not part:
        raise InvalidAddress(
            "A name cannot contain “;”, which only starts ;journal or ;deadletter."
        )
    address = _format_name(named[1].lower(), queue) if named else _path_name(queue)
    address = replace(address, part=part or address.part)
    if address.path == SYSTEM and not address.part:
        raise InvalidAddress("Say which system queue: system$;journal or system$;deadletter.")
    return address


def _format_name(prefix: str, rest: str) -> Address:
    try:
        if prefix == "public=":
            return Address(guid=parse_guid(rest))
        if prefix == "machine=":
            return Address(SYSTEM, node=parse_guid(rest))
        if prefix == "private=":
            node, number = rest.split("\\")
            if re.fullmatch(r"[0-9a-fA-F]{1,8}", number):
                return Address(number=int(number, 16), node=parse_guid(node))
        elif direct := re.fullmatch(r"(?:os|tcp):(.+\\.+)", rest, re.I | re.S):
            return _path_name(direct[1])
    except ValueError:
        pass
    raise InvalidAddress(
        r"A format name is PUBLIC=guid, PRIVATE=guid\number, MACHINE=guid;JOURNAL "
        r"or DIRECT=OS:node\queue."
    )


def _path_name(text: str) -> Address:
    steps = text.split("\\")
    part = _DOTNET_PARTS.get(steps[-1].lower()) if len(steps) > 1 else None
    if part:
        steps[-1:] = [SYSTEM] if len(steps) == 2 else []
    node = steps.pop(0) if len(steps) > 1 and steps[0].lower() not in (PRIVATE, TOPIC) else "."
    folder, names = steps[0].lower(), steps[1:]
    if (folder, len(names)) in ((SYSTEM, 0), (PRIVATE, 1), (TOPIC, 1), (TOPIC, 2)):
        path = "\\".join([folder, *map(check_name, names)])
    else:
        path = check_name("\\".join(steps))
    return Address(path, part=part, node=None if node == "." else check_name(node))


def original_exchange(name: str) -> str | None:
    """The exchange that a temporary one of ours stood in for, or else itself. None if unknown."""
    stand_in = _STAND_IN.fullmatch(name)
    return stand_in[1] if stand_in else name

"""A RabbitMQ virtual host's definitions in RabbitMQ's own JSON, and how two hosts differ."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from engine.api.host_definitions import (
    BindingDefinition,
    Definition,
    ExchangeDefinition,
    HostDefinitions,
    PolicyDefinition,
    QueueDefinition,
)
from engine.api.node import Node
from engine.api.progress import LeftOut, Progress
from engine.files import drafted
from engine.model.errors import InvalidSetting
from engine.service.definition_files.json_file import read_object

Fields = dict[str, Any]

_PARTS = {"queues": "queue", "exchanges": "exchange", "bindings": "binding", "policies": "policy"}
_TABLES = ("arguments", "definition")
_LOCATORS = {"min-masters": "balanced", "random": "balanced", "least-leaders": "balanced"}
_IMPLIED = {("x-queue-type", "classic"), ("x-match", "all")}


class SeveralHosts(InvalidSetting):
    """A file does not tell which of its virtual hosts is meant. `names` are those that it has."""

    def __init__(self, text: str, names: list[str]) -> None:
        super().__init__(text)
        self.names = names


class HostFile(NamedTuple):
    """The definitions of one virtual host in a file."""

    definitions: HostDefinitions
    host: str | None  # None if the file does not name it
    hosts: list[str]  # all that the file names


class HostDifference(NamedTuple):
    """A queue, exchange, binding or policy that only one side has, or that differs."""

    kind: str
    name: str
    here: Fields | None  # None if it is only there. With both, only the fields that differ
    there: Fields | None

    @property
    def state(self) -> str:
        """One of "only here", "only there" and "changed"."""
        if self.here is None:
            return "only there"
        return "only here" if self.there is None else "changed"


class Comparison(NamedTuple):
    """How two virtual hosts differ, with what has changed first, and what could not be compared."""

    differences: list[HostDifference]
    left_out: list[LeftOut]


def export_host(node: Node, path: Path, replace: bool = False) -> Progress:
    """Writes the virtual host's definitions to a file that RabbitMQ can import, and counts them."""
    progress, definitions = Progress(), node.routing.definitions()
    for part in _PARTS:
        if (listed := getattr(definitions, part)) is None:
            progress.left_out.append(LeftOut(part, "you may not read them"))
        else:
            listed.sort(key=repr)  # so that two exports of the same host are the same
            progress.done += len(listed)
    with drafted(Path(path), progress, replace) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(definitions)) + b"\n")
    return progress


def read_host_file(
    path: Path, host: str | None = None, encoding: str | None = None, like: str | None = None
) -> HostFile:
    """Reads an export of one virtual host or of a whole broker, by QueueScope or by RabbitMQ.

    Of several hosts it takes `host`, or else the one named `like`, or raises `SeveralHosts`.
    """
    path = Path(path)
    parts = read_object(path, encoding)
    if "queuescope_definitions" in parts or parts.keys().isdisjoint(_PARTS):
        raise InvalidSetting(f"{path.name} does not hold RabbitMQ's definitions.")
    try:
        whole = msgspec.convert(
            {part: _with_tables(parts[part]) for part in _PARTS if part in parts},
            HostDefinitions,
            strict=False,
        )
        named = msgspec.convert(parts.get("vhosts", []), list[_Named])
    except msgspec.ValidationError as error:
        raise InvalidSetting(
            f"{path.name} does not hold RabbitMQ's definitions: {error}."
        ) from None
    found: dict[str, list[Definition]] = {part: getattr(whole, part) or [] for part in _PARTS}
    used = {each.vhost for listed in found.values() for each in listed if each.vhost is not None}
    hosts = sorted(used | {each.name for each in named})
    if host is None and len(hosts) <= 1:
        return HostFile(whole, next(iter(hosts), None), hosts)
    chosen = like if host is None else host
    if hosts and chosen not in hosts:
        listing = ", ".join(f"“{name}”" for name in hosts)
        lack = "several virtual hosts" if host is None else f"no virtual host “{host}”, only"
        raise SeveralHosts(f"{path.name} has {lack}: {listing}.", hosts)
    for listed in found.values():
        listed[:] = [each for each in listed if each.vhost in (chosen, None)]
    return HostFile(whole, chosen if hosts else None, hosts)


def compare_hosts(here: HostDefinitions, there: HostDefinitions) -> Comparison:
    """How two virtual hosts differ. Order, spelling and what comes and goes do not count."""
    differences, left_out = list[HostDifference](), []
    here, there = here.lasting(), there.lasting()
    for part, kind in _PARTS.items():
        ours, theirs = getattr(here, part), getattr(there, part)
        if ours is None or theirs is None:
            left_out.append(LeftOut(part, f"not known {'here' if ours is None else 'there'}"))
        else:
            differences += _differences(kind, _by_name(ours), _by_name(theirs))
    return Comparison(sorted(differences, key=lambda each: each.state), left_out)


class _Named(msgspec.Struct):
    name: str


def _with_tables(listed: Any) -> Any:
    """The items of a part, where RabbitMQ may have written an empty table as an empty list."""
    for each in listed if isinstance(listed, list) else ():
        if isinstance(each, dict):
            each.update({name: {} for name in _TABLES if each.get(name, {}) in ([], None)})
    return listed


def _by_name(listed: list[Definition]) -> dict[str, dict[str, Fields]]:
    """The fields of each, by its name and then by their text. Bindings can share a name."""
    found: dict[str, dict[str, Fields]] = defaultdict(dict)
    for each in listed:
        name, fields = _described(each)
        found[name][_text(fields)] = fields
    return found


def _described(each: Definition) -> tuple[str, Fields]:
    """A definition's name and its fields, without those that have their usual value."""
    name, own, table = "", Fields(), Fields()
    if isinstance(each, QueueDefinition | ExchangeDefinition):
        name, table = each.name, each.arguments
        own = {"durable": each.durable, "auto_delete": each.auto_delete}
    if isinstance(each, ExchangeDefinition):
        own = {"type": each.type, **own, "internal": each.internal}
    elif isinstance(each, BindingDefinition):
        to = " (exchange)" if each.destination_type == "exchange" else ""
        by = f" by “{each.routing_key}”" if each.routing_key else ""
        name, table = f"{each.source} → {each.destination}{to}{by}", each.arguments
    elif isinstance(each, PolicyDefinition):
        name, table = each.name, each.definition
        own = {"pattern": each.pattern, "apply-to": each.apply_to, "priority": each.priority}
    for key, value in sorted(table.items()):
        if key.endswith(("queue-master-locator", "queue-leader-locator")):
            key, value = key.replace("master", "leader"), _LOCATORS.get(str(value), value)
        if (key, str(value)) not in _IMPLIED:
            own[f"arguments.{key}" if key in own else key] = value
    return name, own


def _differences(
    kind: str, here: dict[str, dict[str, Fields]], there: dict[str, dict[str, Fields]]
) -> Iterator[HostDifference]:
    for name in sorted(here.keys() | there.keys()):
        ours = [fields for text, fields in here[name].items() if text not in there[name]]
        theirs = [fields for text, fields in there[name].items() if text not in here[name]]
        if len(ours) == len(theirs) == 1:
            yield HostDifference(kind, name, _unlike(*ours, *theirs), _unlike(*theirs, *ours))
        else:
            yield from (HostDifference(kind, name, fields, None) for fields in ours)
            yield from (HostDifference(kind, name, None, fields) for fields in theirs)


def _unlike(one: Fields, other: Fields) -> Fields:
    """The fields of `one` that `other` lacks, or in which it differs."""
    return {
        name: value
        for name, value in one.items()
        if name not in other or _text(value) != _text(other[name])
    }


def _text(value: Any) -> str:
    """JSON, in which true is not 1 as it is in Python."""
    return json.dumps(value, sort_keys=True)

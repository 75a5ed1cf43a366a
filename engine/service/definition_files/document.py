"""A node's queues, settings, triggers, bridges and alerts as one JSON file, without messages."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from engine.api.node import Node
from engine.api.progress import LeftOut, Progress
from engine.files import drafted
from engine.model.address import SYSTEM, fold, parse_address
from engine.model.capabilities import Capability
from engine.model.errors import InvalidSetting, MessagingError, Unsupported
from engine.model.queues import QueueInfo, QueueKind, QueueSettings
from engine.service.alerts import ALERTS, Alert
from engine.service.bridges.model import BRIDGES, Bridge
from engine.service.definition_files.json_file import read_object
from engine.service.definition_files.virtual_hosts import export_host
from engine.service.definitions.kinds import Kind
from engine.service.triggers.model import TRIGGERS, Forward, Trigger

Settings = dict[str, Any]

AUTOMATION: dict[str, Kind[Any]] = {kind.name: kind for kind in (TRIGGERS, BRIDGES, ALERTS)}
_VERSION = 1
_FIRST_EXPORTS = {"queuescope_definitions", "node", "queues", "triggers", "bridges", "alerts"}


class Definitions(Struct, forbid_unknown_fields=True):
    """What a file of definitions holds. A setting that is left out has its default."""

    queuescope_definitions: int = _VERSION
    node: Settings | None = None
    queues: dict[str, Settings] = field(default_factory=dict)  # by address, topics included
    triggers: dict[str, Any] = field(default_factory=dict)
    bridges: dict[str, Any] = field(default_factory=dict)
    alerts: dict[str, Any] = field(default_factory=dict)
    # Those that a trigger, bridge or alert may name though they do not exist; None for any.
    missing_queues: list[str] | None = field(default_factory=list)

    @property
    def automation(self) -> dict[str, dict[str, Any]]:
        """The triggers, bridges and alerts, by their kind and name."""
        return dict(zip(AUTOMATION, (self.triggers, self.bridges, self.alerts), strict=True))


def export_definitions(node: Node, path: Path, replace: bool = False) -> Progress:
    """Writes the node's definitions to a file.

    The result counts the queues, triggers, bridges and alerts. Of a RabbitMQ virtual host it writes
    the queues, exchanges, bindings and policies, in RabbitMQ's own format.
    """
    if Capability.ROUTING in node.capabilities:
        return export_host(node, path, replace)
    if Capability.SETTINGS not in node.capabilities:
        raise Unsupported("Of the brokers, only RabbitMQ has definitions to export.")
    progress = Progress()
    infos = _lasting(node, progress)
    definitions = Definitions(
        node=msgspec.to_builtins(node.settings()),
        queues={info.address: msgspec.to_builtins(info.settings) for info in infos},
        triggers=kept_in(node, "trigger"),
        bridges=kept_in(node, "bridge"),
        alerts=kept_in(node, "alert"),
    )
    named = {
        queue
        for kind, given in definitions.automation.items()
        for name, each in given.items()
        for queue in queues_named(AUTOMATION[kind].parse(name, json.dumps(each)).value)
    }
    exported = set(map(fold, definitions.queues))
    definitions.missing_queues = sorted(each for each in named if is_missing(each, exported))
    with drafted(Path(path), progress, replace) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(definitions)) + b"\n")
    progress.done = len(definitions.queues) + sum(map(len, definitions.automation.values()))
    return progress


def queues_named(definition: object) -> list[str]:
    """The addresses that a trigger, bridge or alert uses on its own node."""
    match definition:
        case Trigger(queue=queue, action=Forward(to=to)):
            return [queue, to]
        case Trigger(queue=queue) | Alert(queue=str(queue)):
            return [queue]
        case Bridge(source=source, target=target):
            return [end.queue for end in (source, target) if not end.node]
    return []


def is_missing(text: str, paths: set[str]) -> bool:
    """Whether an address is not among these folded paths. Another node's queue cannot be told."""
    address = parse_address(text)
    return not address.node and address.path != SYSTEM and fold(address.path) not in paths


def read_definitions(path: Path, encoding: str | None = None) -> Definitions:
    """Reads a file of definitions. Raises `InvalidSetting`, which says what is wrong."""
    parts = read_object(path, encoding)
    with blaming(path, "the outermost object"):
        parts = lowered(parts)
    if parts.keys() == _FIRST_EXPORTS:  # which did not list their missing queues
        parts["missing_queues"] = None
    version = parts.get("queuescope_definitions")
    if isinstance(version, int) and version > _VERSION:
        raise InvalidSetting(f"{path.name} was written by a newer QueueScope.")
    try:
        return msgspec.convert(parts, Definitions, strict=False)
    except (msgspec.ValidationError, RecursionError) as error:
        raise InvalidSetting(f"{path.name} is not a file of definitions: {error}.") from None


def kept_in(node: Node, kind: str) -> dict[str, Any]:
    """The node's triggers, bridges or alerts as JSON values, by name."""
    found: dict[str, Any] = {}
    if kind != "alert" and Capability.HOSTING not in node.capabilities:
        return found
    for name, text in node.definitions(kind).items():
        try:
            found[name] = msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError):
            raise InvalidSetting(f"The node's {kind} “{name}” is not valid JSON.") from None
    return found


def lowered(settings: Settings) -> Settings:
    """The same settings, under names in lower case."""
    found: Settings = {}
    for name, value in settings.items():
        if (key := name.strip().lower()) in found:
            raise InvalidSetting(f"“{key}” is given twice.")
        found[key] = value
    return found


@contextmanager
def blaming(path: Path, subject: str) -> Iterator[None]:
    """Puts the file and the place in it before an error's message."""
    try:
        yield
    except MessagingError as error:
        raise InvalidSetting(f"{path.name}, {subject}: {error}") from None


def _lasting(node: Node, progress: Progress) -> list[QueueInfo]:
    """The queues to export.

    It leaves out what comes by itself, is temporary or outgoing, or stands for such a queue.
    """
    infos = {
        info.address: info
        for info in node.describe()
        if not (info.temporary or info.kind is QueueKind.OUTGOING)
    }
    lasting = []
    for address, info in sorted(infos.items()):
        if (info.settings.target or info.parent or address) in infos:
            if not info.kind.is_part or info.settings != QueueSettings():
                lasting.append(info)
        elif info.settings.target:
            reason = "an alias of a queue that is temporary, gone or on another node"
            progress.left_out.append(LeftOut(address, reason))
    return lasting

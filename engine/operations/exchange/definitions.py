"""A node's queues, settings, triggers, bridges and alerts as one JSON file, without messages."""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from engine.api.node import Node
from engine.api.progress import Progress
from engine.files import drafted
from engine.model.capabilities import Capability
from engine.model.errors import InvalidSetting
from engine.model.queues import QueueInfo, QueueKind, QueueSettings
from engine.operations.exchange.text import TextFile

Settings = dict[str, Any]

OPAQUE = ("trigger", "bridge", "alert")
_VERSION = 1
_MOST_BYTES = 32 * 2**20


class Definitions(Struct, forbid_unknown_fields=True):
    """A setting that is left out has its default. Triggers, bridges and alerts are opaque."""

    queuescope_definitions: int = _VERSION
    node: Settings | None = None
    queues: dict[str, Settings] = field(default_factory=dict)  # by address, topics included
    triggers: dict[str, Any] = field(default_factory=dict)
    bridges: dict[str, Any] = field(default_factory=dict)
    alerts: dict[str, Any] = field(default_factory=dict)

    @property
    def opaque(self) -> dict[str, dict[str, Any]]:
        return dict(zip(OPAQUE, (self.triggers, self.bridges, self.alerts), strict=True))


def export_definitions(node: Node, path: Path, replace: bool = False) -> int:
    """Counts the queues, triggers, bridges and alerts."""
    definitions = Definitions(
        node=msgspec.to_builtins(node.settings()),
        queues={info.address: msgspec.to_builtins(info.settings) for info in _lasting(node)},
        triggers=kept_in(node, "trigger"),
        bridges=kept_in(node, "bridge"),
        alerts=kept_in(node, "alert"),
    )
    with drafted(Path(path), Progress(), replace) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(definitions)) + b"\n")
    return len(definitions.queues) + sum(map(len, definitions.opaque.values()))


def read_definitions(path: Path, encoding: str | None = None) -> Definitions:
    file = TextFile(path, encoding)
    if path.stat().st_size > _MOST_BYTES:
        raise InvalidSetting(f"{path.name} is larger than 32 MiB, the limit for definitions.")
    data = "\n".join(line.rstrip("\r\n") for line in file.lines()).encode()
    try:
        parts = lowered(msgspec.json.decode(data, type=dict[str, Any]))
        version = parts.get("queuescope_definitions")
        if isinstance(version, int) and version > _VERSION:
            raise InvalidSetting(f"{path.name} was written by a newer QueueScope.")
        return msgspec.convert(parts, Definitions, strict=False)
    except (msgspec.ValidationError, RecursionError) as error:
        raise InvalidSetting(f"{path.name} is not a file of definitions: {error}.") from None
    except msgspec.DecodeError as error:
        cause, *offset = re.split(r" \(byte (\d+)\)", str(error))
        line = data.count(b"\n", 0, int(offset[0]) if offset else None) + 1
        raise InvalidSetting(f"{path.name}, line {line:,}: {cause}.") from None


def kept_in(node: Node, kind: str) -> dict[str, Any]:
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
    return {name.strip().lower(): value for name, value in settings.items()}


def _lasting(node: Node) -> list[QueueInfo]:
    """Without what comes by itself, is temporary or outgoing, or stands for such a queue."""
    infos = {
        info.address: info
        for info in node.describe()
        if not (info.temporary or info.kind is QueueKind.OUTGOING)
    }
    return [
        info
        for _, info in sorted(infos.items())
        if (not info.kind.is_part or info.settings != QueueSettings())
        and (info.settings.target or info.parent or info.address) in infos
    ]

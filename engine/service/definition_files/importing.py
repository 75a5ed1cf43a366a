"""Compares a file of definitions with a node, and makes up the difference. Deletes nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from engine.api.node import Node
from engine.model.actions import NodeSettings
from engine.model.address import PRIVATE, TOPIC, check_name, fold, parse_address
from engine.model.errors import InvalidSetting
from engine.model.queues import QueueKind, QueueSettings
from engine.model.roles import Role
from engine.query.selectors import compile_selector
from engine.service.definition_files.document import (
    AUTOMATION,
    Definitions,
    Settings,
    blaming,
    is_missing,
    kept_in,
    lowered,
    queues_named,
    read_definitions,
)


class Difference(NamedTuple):
    """One thing that an import would create or change."""

    kind: str  # queue, topic, subscription, alias, trigger, bridge, alert or node
    name: str
    before: Settings | None  # only what changes; None if it is new
    after: Settings

    @property
    def verb(self) -> str:
        """What the import would do: "create" or "change"."""
        return "create" if self.before is None else "change"

    @property
    def details(self) -> str:
        """The settings that differ, in one line."""
        was = {name: f"{_json(value)} → " for name, value in (self.before or {}).items()}
        return ", ".join(
            f"{name}: {was.get(name, '')}{_json(to)}" for name, to in self.after.items()
        )


def summary(differences: Sequence[Difference]) -> str:
    """Counts the differences, as in "2 new, 1 changed"."""
    new = sum(each.before is None for each in differences)
    return f"{new:,} new, {len(differences) - new:,} changed"


class _Queue(NamedTuple):
    address: str
    kind: QueueKind
    settings: QueueSettings


def compare(node: Node, path: Path, encoding: str | None = None) -> list[Difference]:
    """How the file differs from the node, in an order in which that can be applied.

    Raises for whatever the node would refuse.
    """
    path = Path(path)
    wanted = read_definitions(path, encoding)
    found = list(_queue_differences(node, path, wanted.queues))
    found += _automation_differences(node, path, wanted)
    if wanted.node is not None:  # last, since a smaller Trash cannot be taken back
        with blaming(path, "the node"):
            settings = NodeSettings().changed(lowered(wanted.node))
        if (current := node.settings()) != settings:
            found.append(Difference("node", node.name, *_changes(current, settings)))
    return found


def apply(node: Node, differences: Sequence[Difference]) -> None:
    """Makes the changes. If one fails, those before it are taken back."""
    with ExitStack() as undo:
        for kind, name, before, after in differences:
            if kind in AUTOMATION:
                exactly = node.definitions(kind).get(name)  # approvals are bound to the very text
                node.define(kind, name, _json(after["definition"]))
                undo.callback(node.define, kind, name, exactly)
            elif before is None:
                _create(node, kind, name, after, undo)
            else:
                configure: Callable[..., object] = (
                    node.configure if kind == "node" else node.open(name).configure
                )
                configure(**after)
                undo.callback(configure, **before)
        undo.pop_all()


def _create(node: Node, kind: str, address: str, settings: Settings, undo: ExitStack) -> None:
    parent, _, name = address.rpartition("\\")
    if kind == "subscription":
        if node.exists(address):  # subscribing would take it over
            raise InvalidSetting(f"Someone else has just created “{address}”.")
        queue = node.open(parent).subscribe(name, selector=settings.get("selector"))
    elif kind == "topic":
        queue = node.create_topic(name, **settings)
    else:
        queue = node.create_queue(address, **settings)
    undo.callback(queue.delete)
    queue.configure(**settings)


def _queue_differences(node: Node, path: Path, given: dict[str, Settings]) -> Iterator[Difference]:
    present = {fold(i.address): _Queue(i.address, i.kind, i.settings) for i in node.describe()}
    wanted: dict[str, _Queue] = {}
    for text, values in given.items():
        with blaming(path, f"“{text}”"):
            queue = _queue(text, values)
            if wanted.setdefault(fold(queue.address), queue) is not queue:
                raise InvalidSetting("It is given twice.")
    everything = wanted | present
    for key, queue in sorted(wanted.items(), key=lambda each: _rank(each[1])):
        old = present.get(key)
        with blaming(path, f"“{queue.address}”"):
            settings = _checked(queue, old, everything)
        before, after = _changes(old.settings if old else QueueSettings(), settings)
        if after or not old:
            name = (old or queue).address
            yield Difference(_noun(queue), name, before if old else None, after)


def _automation_differences(node: Node, path: Path, wanted: Definitions) -> Iterator[Difference]:
    paths = {fold(parse_address(text).path) for text in wanted.queues}
    for kind, given in wanted.automation.items():
        present = kept_in(node, kind)
        for name, definition in given.items():
            if name in present and _json(present[name], "sorted") == _json(definition, "sorted"):
                continue
            with blaming(path, f"the {kind} “{name}”"):
                stored = AUTOMATION[kind].parse(check_name(name), _json(definition))
                if stored.problem:
                    raise InvalidSetting(stored.problem)
                for queue in queues_named(stored.value):
                    is_excused = wanted.missing_queues is None or queue in wanted.missing_queues
                    if not is_excused and is_missing(queue, paths) and not node.exists(queue):
                        raise InvalidSetting(
                            f"The queue “{queue}” is not in the file or on the node."
                        )
            before = {"definition": present[name]} if name in present else None
            yield Difference(kind, name, before, {"definition": definition})


def _queue(text: str, given: Settings) -> _Queue:
    address, settings = parse_address(text), QueueSettings().changed(lowered(given))
    if not address.path or address.node:
        raise InvalidSetting(rf"Write orders, {PRIVATE}\orders or {TOPIC}\prices.")
    if address.part:
        return _Queue(f"{address.path};{address.part}", QueueKind(address.part.value), settings)
    steps = address.path.split("\\")
    if steps[0] == TOPIC:
        kind = QueueKind.TOPIC if len(steps) == 2 else QueueKind.SUBSCRIPTION
    else:
        kind = QueueKind.PRIVATE if len(steps) == 2 else QueueKind.PUBLIC
    return _Queue(address.path, kind, settings)


def _checked(queue: _Queue, old: _Queue | None, everything: dict[str, _Queue]) -> QueueSettings:
    """Its settings, with an alias's target spelled as the node will spell it."""
    address, kind, settings = queue
    role = Role.of(address, kind, settings, temporary=False)
    if foreign := _changes(QueueSettings(), settings)[1].keys() - role.settings:
        raise InvalidSetting(f"The setting “{min(foreign)}” does not apply to {role}.")
    compile_selector(settings.selector)
    if old and old.settings.transactional != settings.transactional:
        raise InvalidSetting("Whether a queue is transactional is fixed when it is created.")
    if old and (old.settings.target is None) != (settings.target is None):
        raise InvalidSetting("Whether a queue is an alias is fixed when it is created.")
    if not old and kind.is_part:
        raise InvalidSetting("A journal or dead-letter queue comes with its queue.")
    if not old and kind is QueueKind.SUBSCRIPTION:
        if fold(address.rpartition("\\")[0]) not in everything:
            raise InvalidSetting("Its topic is neither in the file nor on the node.")
        if settings.transactional:
            raise InvalidSetting("A subscription cannot be transactional.")
    if settings.target is None:
        return settings
    target = everything.get(fold(_queue(settings.target, {}).address))
    if target is None:
        raise InvalidSetting(f"Its target “{settings.target}” is not in the file or on the node.")
    if target.settings.target is not None:
        raise InvalidSetting(f"“{target.address}” is an alias itself; name its target instead.")
    return settings.changed({"target": target.address})


def _rank(queue: _Queue) -> tuple[bool, bool, str]:
    """The order of creation: subscriptions need their topics, and aliases their targets."""
    return queue.settings.target is not None, queue.kind is QueueKind.SUBSCRIPTION, queue.address


def _noun(queue: _Queue) -> str:
    if queue.kind in (QueueKind.TOPIC, QueueKind.SUBSCRIPTION):
        return queue.kind.value
    return "queue" if queue.settings.target is None else "alias"


def _changes(old: msgspec.Struct, new: msgspec.Struct) -> tuple[Settings, Settings]:
    after = {name: value for name, value in asdict(new).items() if value != getattr(old, name)}
    return {name: getattr(old, name) for name in after}, after


def _json(value: Any, order: Any = None) -> str:
    return msgspec.json.encode(value, order=order).decode()

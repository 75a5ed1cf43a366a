"""Where a message would go in a `Topology`, by RabbitMQ's rules. It asks no broker."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from engine.api.routing import Binding, Exchange, Topology
from engine.model.typed_text import value_text

Properties = Mapping[str, Any]
Verdict = tuple[bool | None, str]  # whether it matches, or None if that is unknown, and why

_PLAIN = (str, bytes, bool, int, float, type(None))
_VOID = "undefined"  # how the management API spells an argument that has no value


class RouteStep(NamedTuple):
    """What one binding or alternate exchange does with a message."""

    exchange: str
    binding: Binding | None  # None where the step is about the exchange as a whole
    matches: bool | None  # None if that is unknown
    reason: str
    is_alternate: bool = False  # `binding` only stands for the way to the alternate exchange


class Route(NamedTuple):
    """The queues that a message is sure to reach, and every step that was tried."""

    queues: tuple[str, ...]
    steps: tuple[RouteStep, ...]

    @property
    def is_certain(self) -> bool:
        """Whether it is known to reach no other queue."""
        return all(step.matches is not None for step in self.steps)


def route(topology: Topology, exchange: str, key: str, properties: Properties | None) -> Route:
    """The route of a message that comes to an exchange. `properties` are None if unknown."""
    steps: list[RouteStep] = []
    queues: set[str] = set()
    waiting, seen = deque([exchange]), {exchange}
    while waiting:
        name = waiting.popleft()
        if name not in topology.exchanges:
            steps.append(RouteStep(name, None, False, "There is no such exchange."))
            continue
        for step in _steps(topology.exchanges[name], key, properties):
            steps.append(step)
            if not (step.matches and step.binding):
                continue
            destination = step.binding.destination
            if not step.binding.to_exchange:
                queues.add(destination)
            elif destination not in seen:
                seen.add(destination)
                waiting.append(destination)
    return Route(tuple(sorted(queues)), tuple(steps))


def fits(pattern: str, key: str) -> bool:
    """Whether a key fits the pattern of a topic exchange's binding."""
    return bool(_topic(Binding("", "", pattern), key, None)[0])


def _steps(exchange: Exchange, key: str, properties: Properties | None) -> Iterator[RouteStep]:
    name, bindings = exchange.name, exchange.bindings
    if not name:  # every queue is bound to it, and their misses would say nothing
        named = next((each for each in bindings if each.key == key), None)
        reason = "The key is its name." if named else f"No queue is named “{key}”."
        yield RouteStep(name, named, bool(named), reason)
        return
    if exchange.type not in _RULES:
        yield RouteStep(name, None, None, f"How the type {exchange.type} routes is unknown.")
        return
    rule = _RULES[exchange.type]
    steps = [RouteStep(name, each, *rule(each, key, properties)) for each in bindings]
    yield from steps or [RouteStep(name, None, False, "It has no bindings.")]
    # Any match keeps it from the alternate exchange, even one that leads to no queue.
    outcomes = {step.matches for step in steps}
    if True in outcomes:
        return
    if exchange.unread_policy:
        reason = f"Its policy “{exchange.unread_policy}” may name an alternate exchange."
        yield RouteStep(name, None, None, reason)
    elif exchange.alternate == "":
        yield RouteStep(name, None, False, "As an alternate, the default exchange routes nothing.")
    elif exchange.alternate:
        way = Binding(name, exchange.alternate, to_exchange=True)
        matches = None if None in outcomes else True
        yield RouteStep(name, way, matches, "It takes what no binding matches.", is_alternate=True)


def _fanout(binding: Binding, key: str, properties: Properties | None) -> Verdict:
    return True, "A fanout exchange ignores the key."


def _direct(binding: Binding, key: str, properties: Properties | None) -> Verdict:
    if binding.key == key:
        return True, "The key is the same."
    if binding.key.strip().casefold() == key.strip().casefold():
        return False, "The key differs in letter case or spaces."
    if _topic(binding, key, properties)[0]:
        return False, "A direct exchange has no wildcards."
    return False, "The key is not the same."


def _topic(binding: Binding, key: str, properties: Properties | None) -> Verdict:
    """In a pattern, * is one word and # any number."""
    words = key.split(".") if key else []
    reached = {0}  # how many words the pattern so far can cover
    for part in binding.key.split(".") if binding.key else []:
        furthest = max(reached)
        if part == "#":
            reached = set(range(min(reached), len(words) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(words) and part in ("*", words[at])}
        if not reached and furthest == len(words):
            return False, f"The key has no word left for “{part}”."
        if not reached:
            return False, f"Word {furthest + 1} is “{words[furthest]}”, not “{part}”."
    if len(words) in reached:
        return True, "The key fits the pattern."
    return False, f"The pattern ends before “{'.'.join(words[max(reached) :])}”."


def _headers(binding: Binding, key: str, properties: Properties | None) -> Verdict:
    if properties is None:
        return None, "It depends on the message's properties."
    mode = str(binding.arguments.get("x-match", "all"))
    verdicts = [
        _property(name, wanted, properties)
        for name, wanted in binding.arguments.items()
        if name != "x-match" and (mode.endswith("-with-x") or not name.startswith("x-"))
    ]
    needs_all = not mode.startswith("any")
    for deciding in (not needs_all, None):
        if reasons := [reason for matches, reason in verdicts if matches is deciding]:
            return deciding, " ".join(reasons)
    return needs_all, " ".join(reason for _, reason in verdicts) or "It names no property."


def _property(name: str, wanted: Any, properties: Properties) -> Verdict:
    if name not in properties:
        return False, f"The property “{name}” is missing."
    value = properties[name]
    if not (isinstance(value, _PLAIN) and isinstance(wanted, _PLAIN)):
        return None, f"How the broker compares the type of “{name}” is unknown."
    if wanted is None:
        return True, f"It has “{name}”."
    if _comparable(value) == _comparable(wanted):
        return True, f"“{name}” is {_shown(value)}."
    if wanted == _VOID:
        return None, f"The broker does not tell whether “{name}” may have any value."
    return False, f"“{name}” is {_shown(value)}, not {_shown(wanted)}."


def _comparable(value: Any) -> tuple[bool, Any]:
    """To the broker, text equals its bytes and 1 equals 1.0, but true is no number."""
    return isinstance(value, bool), value.encode() if isinstance(value, str) else value


def _shown(value: Any) -> str:
    return f"the text “{value}”" if isinstance(value, str) else value_text(value)


_RULES = {"direct": _direct, "fanout": _fanout, "topic": _topic, "headers": _headers}

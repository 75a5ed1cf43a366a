"""What feeds a RabbitMQ queue or exchange, where that leads, and where messages get lost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from msgspec import Struct

from engine.api.node import Node
from engine.api.routes import fits
from engine.api.routing import (
    EXCHANGE_PREFIX,
    Binding,
    Exchange,
    QueueRules,
    Topology,
    Unrouted,
    exchange_in,
)
from engine.model.errors import QueueNotFound
from engine.model.queues import QueueInfo

_Stem = tuple[str, ...]

_ANY_KEY = "#"
_WILDCARDS = {"*", "#"}
_MOST_KEYS = 3  # in a warning
_KEYED = ("direct", "topic")


class Kind(StrEnum):
    """What a `Stop` is."""

    EXCHANGE = "exchange"
    QUEUE = "queue"
    CONSUMER = "consumer"
    NOWHERE = "nowhere"


class Stop(NamedTuple):
    """A place on the way of messages."""

    kind: Kind
    name: str = ""

    @property
    def address(self) -> str:
        """The address of a queue or an exchange."""
        return EXCHANGE_PREFIX + self.name if self.kind is Kind.EXCHANGE else self.name


NOWHERE = Stop(Kind.NOWHERE)


class Way(StrEnum):
    """Why messages take a `Hop`."""

    BINDING = "binding"
    ALTERNATE = "alternate"
    DEAD_LETTERS = "dead letters"
    DELIVERY = "delivery"
    NO_MATCH = "no match"


class Hop(Struct, frozen=True, eq=False):
    """A way from one stop to the next."""

    source: Stop
    target: Stop
    way: Way
    key: str = ""  # of the binding, or the one that dead letters are given
    binding: Binding | None = None


class Flow(Struct, frozen=True):
    """The stops and hops around one queue or exchange, the `focus`.

    The hops that feed it come first, and those that close a loop last.
    """

    focus: Stop
    stops: tuple[Stop, ...]
    hops: tuple[Hop, ...]
    feeders: tuple[Stop, ...]  # the exchanges that lead to the focus, the nearest first
    warnings: dict[Stop, list[str]]  # where messages get lost
    consumers: dict[str, int]  # of the focus: how many there are of each name
    host: "Host"


class Host(Struct, frozen=True):
    """A virtual host's routing and counts at one moment."""

    topology: Topology
    rules: dict[str, QueueRules]
    queues: dict[str, QueueInfo]
    unrouted: Unrouted | None


def flow(node: Node, address: str) -> Flow:
    r"""Reads the flow around a queue or an `exchange$\NAME`. It looks at no message."""
    routing = node.routing
    queues = {info.address: info for info in node.describe()}
    rules = {each.name: each for each in routing.queue_rules() if each.name in queues}
    host = Host(routing.topology(), rules, queues, routing.unrouted(by_publisher=True))
    if address in rules:
        consumers: dict[str, int] = defaultdict(int)
        for client in node.clients(address):
            if not client.is_ours:
                consumers[client.name] += len(client.subscriptions)
        return flow_in(host, Stop(Kind.QUEUE, address), dict(sorted(consumers.items())))
    if (name := exchange_in(address)) is None:
        raise QueueNotFound(f"There is no queue “{address}”.")
    if name not in host.topology.exchanges:
        raise QueueNotFound(f"There is no exchange “{name}”.")
    return flow_in(host, Stop(Kind.EXCHANGE, name), {})


def flow_in(host: Host, focus: Stop, consumers: dict[str, int]) -> Flow:
    """Works out a flow. It asks no broker."""
    tracer = _Tracer(host)
    feeders = tracer.leading_to(focus)
    tracer.keep(feeders)
    if focus.kind is Kind.QUEUE:
        tracer.keep(Hop(focus, Stop(Kind.CONSUMER, name), Way.DELIVERY) for name in consumers)
        tracer.follow_dead_letters(focus.name)
    else:
        tracer.follow_all(focus)
    feeding = dict.fromkeys([focus, *(hop.source for hop in feeders)])
    for stop in feeding:
        tracer.follow_alternates(stop)
    tracer.keep_dead_letters_to(
        focus, {each.name for each in feeding if each.kind is Kind.EXCHANGE}
    )
    ends = (stop for hop in tracer.kept for stop in (hop.source, hop.target))
    for stop in dict.fromkeys([focus, *ends]):
        if stop.kind is Kind.QUEUE:
            tracer.check_queue(stop, is_focus=stop == focus)
        elif stop.kind is Kind.EXCHANGE and (stop.name or stop == focus):
            tracer.check_exchange(stop)  # the default one feeds every queue, and so says nothing
    hops = tuple(tracer.kept)
    stops = dict.fromkeys([*(stop for hop in hops for stop in (hop.source, hop.target)), focus])
    return Flow(
        focus, tuple(stops), hops, tuple(feeding)[1:], dict(tracer.warnings), consumers, host
    )


class _Reach(NamedTuple):
    """Where messages with one key, or with any that fits a pattern, may go from an exchange."""

    hops: list[Hop]
    is_lost: bool  # they are sure to reach no queue


class _Tracer:
    """Follows a host's hops, and keeps those that belong to a flow."""

    def __init__(self, host: Host) -> None:
        self.kept: dict[Hop, None] = {}
        self.warnings: dict[Stop, list[str]] = defaultdict(list)
        self._exchanges, self._rules = host.topology.exchanges, host.rules
        self._leaking = host.unrouted.leaks(self._exchanges.values()) if host.unrouted else {}
        self._into: dict[Stop, list[Hop]] = defaultdict(list)
        self._bindings: dict[str, list[Hop]] = defaultdict(list)
        # By exchange and stem, so that a key is not tried against each of thousands of bindings.
        self._with_stem: dict[tuple[str, _Stem], list[Hop]] = defaultdict(list)
        self._beyond_stem: dict[tuple[str, _Stem], list[Hop]] = defaultdict(list)
        self._alternates: dict[str, Hop] = {}
        self._dead_letters = {
            name: Hop(
                Stop(Kind.QUEUE, name),
                Stop(Kind.EXCHANGE, rules.dead_letter_exchange),
                Way.DEAD_LETTERS,
                rules.dead_letter_key or "",
            )
            for name, rules in host.rules.items()
            if rules.dead_letter_exchange is not None
        }
        self._reaches: dict[tuple[str, str], _Reach] = {}
        for name in sorted(self._exchanges, key=lambda name: (not name, name)):
            self._index(self._exchanges[name])

    def keep(self, hops: Iterable[Hop]) -> None:
        self.kept.update(dict.fromkeys(hops))

    def leading_to(self, focus: Stop) -> list[Hop]:
        """The bindings and alternates by which messages can come to a stop, the nearest first."""
        hops, stops, seen = [], [focus], {focus}
        for stop in stops:
            for hop in self._into[stop]:
                hops.append(hop)
                if hop.source not in seen:
                    seen.add(hop.source)
                    stops.append(hop.source)
        return hops

    def follow_all(self, start: Stop) -> None:
        """Keeps every binding and alternate beyond an exchange."""
        names = [start.name]
        for name in names:
            hops = [*self._bindings[name], *filter(None, [self._alternates.get(name)])]
            self.keep(hops)
            beyond = (hop.target.name for hop in hops if hop.target.kind is Kind.EXCHANGE)
            names += [each for each in dict.fromkeys(beyond) if each not in names]

    def follow_alternates(self, stop: Stop) -> None:
        """Keeps the way of what no binding of an exchange matches."""
        hop = self._alternates.get(stop.name) if stop.kind is Kind.EXCHANGE else None
        if hop and hop not in self.kept:
            self.keep([hop])
            self.follow_all(hop.target)

    def follow_dead_letters(self, queue: str) -> None:
        """Keeps the way of a queue's dead letters, and on through each queue that they reach."""
        waiting = [(queue, key) for key in self._keys_of(queue)]
        seen = set(waiting)
        for name, key in waiting:
            if name not in self._dead_letters:
                continue
            hop, given = self._dead_letters[name], self._rules[name].dead_letter_key
            onward = key if given is None else given
            hops = self._reach(hop.target.name, onward).hops
            self.keep([hop, *hops])
            for each in hops:
                if each.target.kind is Kind.QUEUE and (each.target.name, onward) not in seen:
                    seen.add((each.target.name, onward))
                    waiting.append((each.target.name, onward))

    def keep_dead_letters_to(self, focus: Stop, exchanges: set[str]) -> None:
        """Keeps the queues whose dead letters can come to the focus through these exchanges."""
        for name, hop in self._dead_letters.items():
            if hop.target.name in exchanges:
                reaches = (self._reach(hop.target.name, key) for key in self._dead_keys(name))
                targets = (each.target for reach in reaches for each in reach.hops)
                if hop.target == focus or focus in targets:
                    self.keep([hop])

    def check_exchange(self, stop: Stop) -> None:
        """Warns of what an exchange loses, and keeps that as a hop to nowhere."""
        name, warnings = stop.name, []
        if (exchange := self._exchanges.get(name)) is None:
            return
        if exchange.alternate and exchange.alternate not in self._exchanges:
            self.warnings[stop].append(
                f"What no binding of “{name}” matches goes nowhere: there is no exchange "
                f"“{exchange.alternate}”."
            )
            return
        if name in self._leaking:
            warnings.append(
                f"About {self._leaking[name]:,.1f} messages a second go into {_called(name)} "
                "and reach no queue."
            )
        if name and not (exchange.bindings or exchange.alternate or _is_obscure(exchange)):
            warnings.append(f"“{name}” has no bindings, so all that comes to it goes nowhere.")
        if warnings:
            self.warnings[stop] += warnings
            self.keep([Hop(stop, NOWHERE, Way.NO_MATCH)])

    def check_queue(self, stop: Stop, is_focus: bool) -> None:
        """Warns of dead letters that go nowhere, and for the focus keeps that as a hop."""
        name, rules = stop.name, self._rules[stop.name]
        exchange, start = rules.dead_letter_exchange, f"Dead letters of “{name}”"
        if exchange is None:
            if rules.is_certain and rules.limits:
                self.warnings[stop].append(
                    f"“{name}” has {' and '.join(rules.limits)} but no dead-letter exchange, "
                    "so what it drops goes nowhere."
                )
            if is_focus and rules.is_certain and rules.type != "stream":
                self.keep([Hop(stop, NOWHERE, Way.DEAD_LETTERS)])
        elif exchange not in self._exchanges:
            self.warnings[stop].append(f"{start} go nowhere: there is no exchange “{exchange}”.")
        elif lost := [key for key in self._dead_keys(name) if self._reach(exchange, key).is_lost]:
            keys = " or ".join(f"“{key}”" for key in lost[:_MOST_KEYS])
            what = "them" if lost == [_ANY_KEY] else f"the key {keys}"
            self.warnings[stop].append(
                f"{start} go nowhere: {_called(exchange)} leads {what} to no queue."
            )
            if is_focus and self._bindings[exchange]:
                source = Stop(Kind.EXCHANGE, exchange)
                self.keep(Hop(source, NOWHERE, Way.NO_MATCH, key) for key in lost)

    def _index(self, exchange: Exchange) -> None:
        source = Stop(Kind.EXCHANGE, exchange.name)
        for binding in sorted(exchange.bindings, key=lambda each: (each.destination, each.key)):
            if not (binding.to_exchange or binding.destination in self._rules):
                continue  # a queue that came or went between two readings
            target = Stop(Kind.EXCHANGE if binding.to_exchange else Kind.QUEUE, binding.destination)
            hop = Hop(source, target, Way.BINDING, binding.key, binding)
            stem = _stem(binding.key) if exchange.type in _KEYED else ()
            self._with_stem[exchange.name, stem].append(hop)
            for length in range(len(stem)):
                self._beyond_stem[exchange.name, stem[:length]].append(hop)
            self._bindings[exchange.name].append(hop)
            self._into[target].append(hop)
        if exchange.alternate:
            hop = Hop(source, Stop(Kind.EXCHANGE, exchange.alternate), Way.ALTERNATE)
            self._alternates[exchange.name] = hop
            self._into[hop.target].append(hop)

    def _keys_of(self, queue: str) -> list[str]:
        """The keys and patterns by which a queue is bound. Without any, its name is the key."""
        hops = (hop for hop in self._into[Stop(Kind.QUEUE, queue)] if hop.source.name)
        keys = (h.key if self._exchanges[h.source.name].type in _KEYED else _ANY_KEY for h in hops)
        return list(dict.fromkeys(keys)) or [queue]

    def _dead_keys(self, queue: str) -> list[str]:
        given = self._rules[queue].dead_letter_key
        return self._keys_of(queue) if given is None else [given]

    def _reach(self, start: str, key: str) -> _Reach:
        if (start, key) not in self._reaches:
            hops, names, is_lost = [], [start], True
            for name in names:
                if exchange := self._exchanges.get(name):
                    is_lost = is_lost and not _is_obscure(exchange)
                    for hop in self._taking(exchange, key):
                        hops.append(hop)
                        if hop.target.kind is Kind.QUEUE:
                            is_lost = False
                        elif hop.target.name not in names:
                            names.append(hop.target.name)
            self._reaches[start, key] = _Reach(hops, is_lost)
        return self._reaches[start, key]

    def _taking(self, exchange: Exchange, key: str) -> Iterator[Hop]:
        """The exchange's hops that a key, or one that fits a pattern, may take."""
        name, stem, is_sure = exchange.name, _stem(key), False
        starts = (stem[:length] for length in range(len(stem) + 1))
        candidates = [hop for start in starts for hop in self._with_stem[name, start]]
        if _is_pattern(key):
            candidates += self._beyond_stem[name, stem]
        for hop in candidates:
            takes = _takes(exchange, hop.key, key)
            if takes is not False:
                yield hop
            is_sure = is_sure or bool(takes)
        if not is_sure and name in self._alternates:
            yield self._alternates[name]


def _called(exchange: str) -> str:
    return f"“{exchange}”" if exchange else "the default exchange"


def _is_obscure(exchange: Exchange) -> bool:
    """Whether it may lead somewhere that its bindings and its alternate do not tell."""
    return bool(exchange.unread_policy) or exchange.type not in (*_KEYED, "fanout", "headers")


def _is_pattern(key: str) -> bool:
    return not _WILDCARDS.isdisjoint(key.split("."))


def _stem(key: str) -> _Stem:
    """The words of a key or a pattern, up to its first wildcard."""
    return tuple(takewhile(lambda word: word not in _WILDCARDS, key.split(".")))


def _takes(exchange: Exchange, bound: str, key: str) -> bool | None:
    """Whether a binding takes a key, or all keys that fit a pattern. None if it may."""
    if exchange.type not in _KEYED:
        return True if exchange.type == "fanout" else None
    if not _is_pattern(key):
        return bound == key or (exchange.type == "topic" and fits(bound, key))
    if exchange.type == "topic" and bound in (key, _ANY_KEY):
        return True
    return None if _may_overlap(bound.split("."), key.split(".")) else False


def _may_overlap(one: list[str], other: list[str]) -> bool:
    """Whether a key may fit two patterns, as judged from each end up to the first #."""
    for pairs in (zip(one, other, strict=False), zip(one[::-1], other[::-1], strict=False)):
        for pair in pairs:
            if "#" in pair:
                break
            if pair[0] != pair[1] and "*" not in pair:
                return False
    return "#" in one or "#" in other or len(one) == len(other)

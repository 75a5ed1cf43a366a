"""Which bindings a tap may have. No binding of its own may change where a message goes."""

from collections.abc import Container, Iterable
from typing import Any, NamedTuple

from msgspec import json

from engine.api.routing import EXCHANGE_TYPES, Binding, exchange_in
from engine.brokers.rabbitmq import names
from engine.brokers.rabbitmq.management import Management
from engine.brokers.rabbitmq.routing import binding_of
from engine.model.errors import QueueNotFound

TRACE = "amq.rabbitmq.trace"

_STRAIGHT = "It cannot see messages sent straight to the queue, as by Celery or QueueScope."
_UNMATCHED = "It cannot see messages that match no binding."
_DEFAULT = "It cannot see the default exchange, which takes no bindings."
_STRAIGHT_DEAD = "It cannot see dead letters that the broker sends by the default exchange."
_ALL_DEAD = "It cannot see dead letters, which the broker sends by itself."
_MOST_NAMED = 3


class Target(NamedTuple):
    """What is watched: a queue, an exchange, or with neither the whole virtual host."""

    queue: str | None = None
    exchange: str | None = None

    @staticmethod
    def at(address: str, management: Management) -> "Target":
        """What an address stands for. A queue may have any name, so it goes first."""
        exchange = exchange_in(address)
        if exchange is None or management.queue(address, "name"):
            return Target(queue=address or None)
        return Target(exchange=exchange)


class Plan(NamedTuple):
    """The bindings that a tap should have now, and what it cannot see with them."""

    bindings: dict[bytes, Binding]  # by `identity`
    blind_spots: tuple[str, ...]
    sources: frozenset[str]  # the exchanges that are bound straight to the target


def identity(binding: Binding) -> bytes:
    """What two bindings share if they match the same messages."""
    return json.encode([binding.exchange, binding.key, binding.arguments], order="sorted")


def plan_for(
    target: Target, management: Management, traces: bool, refused: Container[bytes]
) -> Plan:
    """Reads the real bindings, and plans their copies. Raises if the target has gone.

    With `traces`, the firehose fills the gaps. `refused` are the copies that the user may not make.
    """
    if target == Target():
        return Plan(_by_identity([_trace("#")]), (_ALL_DEAD,), frozenset())
    listed = management.listed("exchanges", columns="name,type,auto_delete", disable_stats="true")
    exchanges = {each["name"]: each for each in listed}
    copies, gaps, sources = [], set[str](), set[str]()
    for real in _real_bindings(target, management, exchanges):
        if real.exchange not in exchanges or names.is_temporary_exchange(real.exchange):
            continue
        exchange = exchanges[real.exchange]
        sources.add(real.exchange)
        arguments = real.arguments if exchange["type"] == "headers" else {}
        copy = Binding(real.exchange, "", real.key, arguments=arguments)
        if gap := _why_not_copied(real, exchange, identity(copy) in refused):
            gaps.add(gap)
        else:
            copies.append(copy)
    if traces:
        # A report goes by the first exchange, which past a gap may be any. We use temporary ones.
        feeders = ["#"] if gaps else ["", "queuescope.#", *sources]
        copies += map(_trace, feeders if target.exchange is None else [target.exchange])
    return Plan(
        _by_identity(copies), _blind_spots(target, sorted(gaps), traces), frozenset(sources)
    )


def _real_bindings(
    target: Target, management: Management, exchanges: Container[str]
) -> list[Binding]:
    if target.queue:
        if not management.queue(target.queue, "name"):
            raise QueueNotFound(f"“{target.queue}” was deleted.")
        return list(map(binding_of, management.bindings_to(target.queue)))
    if target.exchange not in exchanges:
        raise QueueNotFound(f"The exchange “{target.exchange}” was deleted.")
    if not target.exchange:
        return []
    return list(
        map(binding_of, management.listed("exchanges", target.exchange, "bindings", "source"))
    )


def _why_not_copied(real: Binding, exchange: dict[str, Any], is_refused: bool) -> str:
    """The messages that are unseen if a copy of this binding could do harm, and why. Or ""."""
    through = f"through “{real.exchange}”"
    if exchange["type"] not in EXCHANGE_TYPES:  # some types share messages out among bindings
        return f"{through}: a tap could take messages from an exchange of type {exchange['type']}"
    if exchange["auto_delete"]:  # a tap would keep it alive, and later delete it under its users
        return f"{through}: it is auto-delete, and a tap would change when it goes"
    if real.to_exchange:  # which may lead to no queue, and then the publisher must hear of it
        return f"only on to the exchange “{real.destination}”: watch that one"
    if exchange["type"] == "headers" and not all(map(_is_exact, real.arguments.values())):
        return f"{through} by a header whose type the broker does not tell"
    return f"{through}: you have no right to read it" if is_refused else ""


def _is_exact(value: object) -> bool:
    """Whether the management API's JSON tells all of a binding's argument."""
    if isinstance(value, int):
        return abs(value) < 2**63
    return isinstance(value, str) and value != "undefined"  # its word for having no value


def _blind_spots(target: Target, gaps: list[str], traces: bool) -> tuple[str, ...]:
    what = "dead letters that go" if traces else "what goes"
    spots = [f"It cannot see {what} {gap}." for gap in gaps[:_MOST_NAMED]]
    if len(gaps) > _MOST_NAMED:
        spots.append(f"There are {len(gaps) - _MOST_NAMED:,} more such gaps.")
    if traces and target.exchange:
        return ("It cannot see dead letters or passed-on messages that match no binding.", *spots)
    if traces:
        return (_STRAIGHT_DEAD, *spots)
    if target.queue:
        return (_STRAIGHT, *spots)
    return (_UNMATCHED if target.exchange else _DEFAULT, *spots)


def _trace(exchange: str) -> Binding:
    """The binding by which the firehose reports what is published to that exchange."""
    key = f"publish.{exchange}"
    return Binding(TRACE, "", "publish.#" if names.why_impossible(key) else key)


def _by_identity(bindings: Iterable[Binding]) -> dict[bytes, Binding]:
    return {identity(each): each for each in bindings}

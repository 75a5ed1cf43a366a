"""Virtual hosts, exchanges and bindings."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
from pika import spec

from engine.api.host_definitions import HostDefinitions
from engine.api.routes import Properties, Route, route
from engine.api.routing import (
    EXCHANGE_TYPES,
    Binding,
    Exchange,
    QueueRules,
    Routing,
    Topology,
    Unrouted,
)
from engine.brokers.location import BrokerLocation
from engine.brokers.rabbitmq import names, unrouted
from engine.brokers.rabbitmq.arguments import checked
from engine.brokers.rabbitmq.management import Management
from engine.brokers.rabbitmq.pool import AmqpPool
from engine.brokers.rabbitmq.profiles import QueueProfile, QueueProfiles
from engine.model import errors
from engine.protocols.amqp import fields

_ALL_RIGHTS = {"configure": ".*", "write": ".*", "read": ".*"}
_COLUMNS = "name,type,durable,internal,auto_delete,arguments,policy,message_stats"
_DEFINED = "vhost,name,type,durable,auto_delete,internal,exclusive,arguments"
_QUEUE_RATES = "message_stats.publish_details,message_stats.deliver_get_details"
_ALTERNATE = "alternate-exchange"
_UNLIKELY_KEYS = (b"", b"\1", b"\1." * 100)  # only a binding that takes every key takes them all


class RabbitRouting(Routing):
    """`Routing` by AMQP and the management API."""

    def __init__(
        self,
        location: BrokerLocation,
        pool: AmqpPool,
        management: Management,
        profiles: QueueProfiles,
    ) -> None:
        self._location, self._pool, self._management = location, pool, management
        self._profiles = profiles
        self.host = management.host

    def virtual_hosts(self) -> dict[str, str]:
        listed = self._management.get("vhosts", columns="name")
        found = sorted(each["name"] for each in listed if each)  # one that is being deleted is []
        return {name: str(replace(self._location, virtual_host=name)) for name in found}

    def create_virtual_host(self, name: str) -> None:
        names.check(name)
        if name in self.virtual_hosts():
            raise errors.QueueExists(f"There is already a virtual host “{name}”.")
        self._management.request("PUT", "vhosts", name, json={})
        self._management.request("PUT", "permissions", name, self._location.user, json=_ALL_RIGHTS)

    def delete_virtual_host(self, name: str) -> None:
        names.check(name)
        if name == self._location.virtual_host:
            raise errors.AccessDenied("A connection cannot delete its own virtual host.")
        queues = self._management.get("queues", name, columns="name")
        if queues is None:
            raise errors.NodeNotFound(f"The broker has no virtual host “{name}”.")
        if queues:
            raise errors.AccessDenied(f"The virtual host “{name}” has queues. Delete them first.")
        self._management.request("DELETE", "vhosts", name)

    def exchanges(self) -> list[Exchange]:
        found = self._management.listed_with_taps("bindings")
        taps = self._management.taps_among(each["destination"] for each in found)
        bindings, tapped = defaultdict(list), set()
        for each in found:
            if each["destination"] in taps:
                tapped.add(each["source"])
            else:
                bindings[each["source"]].append(binding_of(each))
        listed = self._management.listed("exchanges", columns=_COLUMNS)
        policies = {}
        if any(each.get("policy") for each in listed):
            with suppress(errors.AccessDenied):
                policies = {each["name"]: each for each in self._management.listed("policies")}
        exchanges = [self._exchange(each, bindings[each["name"]], policies) for each in listed]
        if tapped := tapped - {""}:  # every queue is bound to the default exchange
            queues = self._management.listed("queues", columns=f"name,{_QUEUE_RATES}")
            rates = {each["name"]: self._rate(each, "publish") or 0.0 for each in queues}
            return [_untapped(each, rates) if each.name in tapped else each for each in exchanges]
        return exchanges

    def queue_rules(self) -> list[QueueRules]:
        return [self._rules(*each) for each in self._profiles.read_all(_QUEUE_RATES)]

    def unrouted(self, by_publisher: bool = False) -> Unrouted | None:
        return unrouted.read(self._management, by_publisher)

    def definitions(self) -> HostDefinitions:
        """Reads the lists, since the broker's own export is for administrators alone."""
        listed = self._management.listed
        queues, exchanges = (listed(kind, columns=_DEFINED) for kind in ("queues", "exchanges"))
        for each in (*queues, *exchanges, *(bindings := listed("bindings"))):
            each["arguments"] = each["arguments"] or {}
        for queue in queues:
            if queue["type"] != "classic":  # it may have come from the virtual host's default
                queue["arguments"].setdefault("x-queue-type", queue["type"])
        queues = [each for each in queues if not each.get("exclusive")]
        exchanges = [each for each in exchanges if not names.is_temporary_exchange(each["name"])]
        ends = {("queue", each["name"]) for each in queues}
        ends |= {("exchange", each["name"]) for each in exchanges}
        parts = {
            "queues": queues,
            "exchanges": exchanges,
            "bindings": [
                each
                for each in bindings
                if {("exchange", each["source"]), (each["destination_type"], each["destination"])}
                <= ends
            ],
        }
        with suppress(errors.AccessDenied):
            parts["policies"] = listed("policies")
        return msgspec.convert(parts, HostDefinitions).lasting()

    def route(self, exchange: str, key: str = "", properties: Properties | None = None) -> Route:
        names.check_key(key)
        topology = self.topology()
        topology.check_publishable(exchange)
        return route(topology, exchange, key, properties or {})

    def create_exchange(self, name: str, type: str = "direct") -> None:
        names.check_new(name)
        if type not in EXCHANGE_TYPES:
            raise errors.InvalidSetting(
                f"An exchange's type is one of {', '.join(EXCHANGE_TYPES)}."
            )
        if self._has_exchange(name):
            raise errors.QueueExists(f"There is already an exchange “{name}”.")
        self._pool.call(spec.Exchange.Declare(exchange=name, type=type, durable=True))

    def delete_exchange(self, name: str) -> None:
        _check_own(name)
        if not self._has_exchange(name):
            raise errors.QueueNotFound(f"There is no exchange “{name}”.")
        self._pool.call(spec.Exchange.Delete(exchange=name))

    def bind(self, binding: Binding) -> None:
        _check_own(binding.exchange)
        names.check(binding.destination)
        if binding.key:
            names.check(binding.key)
        kind = spec.Exchange.Bind if binding.to_exchange else spec.Queue.Bind
        arguments = checked(binding.arguments)
        self._pool.call(
            kind(0, binding.destination, binding.exchange, binding.key, False, arguments)
        )

    def unbind(self, binding: Binding) -> None:
        """Removes a binding by the API, as AMQP would miss one whose numbers have another width."""
        _check_own(binding.exchange)
        listed = self._management.listed("bindings")
        if not (found := next((each for each in listed if binding_of(each) == binding), None)):
            raise errors.QueueNotFound(f"“{binding.exchange}” has no such binding.")
        kind = "e" if binding.to_exchange else "q"
        ends = ("e", binding.exchange, kind, binding.destination, found["properties_key"])
        self._management.request("DELETE", "bindings", self._management.host, *ends)

    def why_no_dead_letters(self, profile: QueueProfile, routing_key: bytes) -> str:
        """Why a message that is rejected there might not reach a queue, or "" if it would."""
        start = f"RabbitMQ would drop the message, since “{profile.name}”"
        if not profile.values("dead-letter-exchange"):
            return f"{start} has no dead-letter exchange."
        if keeps_dead_letters(self.topology(), profile, routing_key):
            return ""
        return f"{start} has a dead-letter exchange with no binding that is sure to match it."

    def may_drop_dead_letters(self, profile: QueueProfile) -> bool:
        """Whether a message that dies in the queue, under whichever key, might reach no other."""
        if not profile.values("dead-letter-exchange"):
            return True
        topology = self.topology()
        return not all(keeps_dead_letters(topology, profile, key) for key in _UNLIKELY_KEYS)

    def queue_names(self) -> list[str]:
        """The names of all queues in the virtual host, as they are now."""
        listed = self._management.listed("queues", columns="name", disable_stats="true")
        return [each["name"] for each in listed]

    def _exchange(
        self, listed: dict[str, Any], bindings: list[Binding], policies: dict[str, Any]
    ) -> Exchange:
        alternate, unread = (listed["arguments"] or {}).get(_ALTERNATE), ""
        if alternate is None and (policy := listed.get("policy")):  # the argument wins
            if policy in policies:
                alternate = policies[policy]["definition"].get(_ALTERNATE)
            else:
                unread = policy
        return Exchange(
            listed["name"],
            listed["type"],
            listed["durable"],
            tuple(bindings),
            listed["internal"],
            listed["auto_delete"],
            alternate,
            unread,
            self._rate(listed, "publish_in"),
            self._rate(listed, "publish_out"),
        )

    def _rules(self, profile: QueueProfile, listed: dict[str, Any]) -> QueueRules:
        coming, going = self._rate(listed, "publish"), self._rate(listed, "deliver_get")
        rules = QueueRules(profile.name, profile.type, rate_in=coming, rate_out=going)
        if profile.type == "stream":  # nothing dies in one
            return rules
        return msgspec.structs.replace(
            rules,
            dead_letter_exchange=next(iter(profile.values("dead-letter-exchange")), None),
            dead_letter_key=next(iter(profile.values("dead-letter-routing-key")), None),
            limits=profile.limits,
            is_certain=profile.is_certain,
        )

    def _rate(self, listed: dict[str, Any], counter: str) -> float | None:
        if not self._management.has_rates:
            return None
        details = (listed.get("message_stats") or {}).get(f"{counter}_details")
        return float(details["rate"]) if details else 0.0  # an unused exchange has no counters

    def _has_exchange(self, name: str) -> bool:
        listed = self._management.listed("exchanges", columns="name")
        return any(each["name"] == name for each in listed)


def binding_of(listed: dict[str, Any]) -> Binding:
    """A binding, from what the management API lists."""
    return Binding(
        listed["source"],
        listed["destination"],
        listed["routing_key"],
        listed["destination_type"] == "exchange",
        listed["arguments"] or {},
    )


def keeps_dead_letters(topology: Topology, profile: QueueProfile, routing_key: bytes) -> bool:
    """Whether the queue's dead-letter exchange is sure to lead such a message to a queue."""
    key = [*profile.values("dead-letter-routing-key"), fields.readable(routing_key)][0]
    return bool(route(topology, profile.values("dead-letter-exchange")[0], key, None).queues)


def _check_own(exchange: str) -> None:
    if not exchange:
        raise errors.AccessDenied("The default exchange and its bindings cannot be changed.")
    names.check(exchange)


def _untapped(exchange: Exchange, queue_rates: dict[str, float]) -> Exchange:
    """Caps the rate out at what the exchange's queues get, as the broker counts a tap's copies."""
    has_more = exchange.alternate or any(each.to_exchange for each in exchange.bindings)
    if has_more or exchange.rate_out is None:
        return msgspec.structs.replace(exchange, rate_out=None)
    queues = {each.destination for each in exchange.bindings}
    most = sum(queue_rates.get(each, 0.0) for each in queues)
    return msgspec.structs.replace(exchange, rate_out=min(exchange.rate_out, most))

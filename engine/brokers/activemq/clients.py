"""Who is connected to the broker, and its alarms, from its MBeans."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from engine.brokers.activemq import topics
from engine.brokers.activemq.addresses import Subscriber, TopicAddress
from engine.brokers.activemq.jolokia import Jolokia
from engine.model.clients import Alarm, Client, Clients, Subscription
from engine.model.errors import AccessDenied
from engine.query.selectors.tokens import CONVERTING

Told = dict[str, Any]  # the attributes of one MBean

_OF_CONNECTIONS = ("ClientId", "RemoteAddress", "UserName", "Blocked")
_FLAGS = {"Exclusive": "exclusive", "SlowConsumer": "slow", "Network": "for another broker"}
_OF_CONSUMERS = (
    "ClientId",
    "Connection",
    "DestinationName",
    "DestinationTopic",
    "SubscriptionName",
    "PrefetchSize",
    "MessageCountAwaitingAcknowledge",
    "Selector",
    "Active",
    *_FLAGS,
)
_USAGES = {"MemoryPercentUsage": "memory", "StorePercentUsage": "store", "TempPercentUsage": "temp"}
_NO_USERS = "ActiveMQ names users only if its <broker> has populateUserNameInMBeans set."


def everyone(jolokia: Jolokia) -> Clients:
    """Every connection to the broker."""
    consumers = _matching(jolokia, "endpoint=Consumer", _OF_CONSUMERS)
    return _listed(_clients(_connections(jolokia), consumers.values()))


def of_queue(jolokia: Jolokia, address: str) -> Clients:
    """The connections that consume from a queue, topic or subscription, also by a wildcard."""
    place = topics.resolve(jolokia, address)
    if place is None:
        mbeans = jolokia.of_queue(address, "Subscriptions")["Subscriptions"]
        consumers = list(_each(jolokia, map(_mbean, mbeans), _OF_CONSUMERS).values())
    elif topics.stats(jolokia, place) is None:
        raise topics.missing(place)
    elif place.subscriber:
        found = _matching(jolokia, f"{topics.mbean(place.topic)},endpoint=Consumer", _OF_CONSUMERS)
        consumers = [each for each in found.values() if _address(each) == str(place)]
    else:
        mbeans = jolokia.read(topics.mbean(place.topic), "Subscriptions") or []
        consumers = list(_each(jolokia, map(_mbean, mbeans), _OF_CONSUMERS).values())
    owners = {_mbean(each["Connection"]) for each in consumers if each["Connection"]}
    found_clients = _clients(_each(jolokia, owners, _OF_CONNECTIONS), consumers)
    return _listed(tuple(each for each in found_clients if each.subscriptions))


def close(jolokia: Jolokia, client: Client) -> bool:
    """Ends a connection, and says whether it was still there."""
    meant = [mbean for mbean, told in _connections(jolokia).items() if _id(told) == client.id]
    try:
        jolokia.values(*({"type": "exec", "mbean": each, "operation": "stop"} for each in meant))
    except AccessDenied as error:
        raise AccessDenied(
            f"{error} To close a connection, jolokia-access.xml must allow the operation “stop”."
        ) from None
    return bool(meant)


def alarms(jolokia: Jolokia) -> list[Alarm]:
    """An alarm for each of the broker's usages that is at its limit."""
    used = jolokia.of_broker(*_USAGES)
    return [Alarm(resource) for name, resource in _USAGES.items() if used[name] >= 100]


def _connections(jolokia: Jolokia) -> dict[str, Told]:
    """Each has two MBeans. Those by address can be turned off, and those by id can clash."""
    by_address = _matching(jolokia, "connectionViewType=remoteAddress", _OF_CONNECTIONS)
    return by_address or _matching(jolokia, "connectionViewType=clientId", _OF_CONNECTIONS)


def _matching(jolokia: Jolokia, keys: str, attributes: Sequence[str]) -> dict[str, Told]:
    """The broker's MBeans that have these keys, by name, from one request."""
    found = jolokia.read(f"{keys},*", *attributes) or {}
    return {mbean: told for mbean, told in found.items() if _is_whole(told, attributes)}


def _each(jolokia: Jolokia, mbeans: Iterable[str], attributes: Sequence[str]) -> dict[str, Told]:
    """Those of these MBeans that exist, by name, from one request."""
    requests = {each: {"type": "read", "mbean": each, "attribute": attributes} for each in mbeans}
    found = zip(requests, jolokia.values(*requests.values()), strict=True)
    return {mbean: told for mbean, told in found if told and _is_whole(told, attributes)}


def _is_whole(told: Told, attributes: Sequence[str]) -> bool:
    """Whether the MBean lasted until its last flag was read, which is else an error's words."""
    return isinstance(told.get(attributes[-1]), bool)


def _mbean(reference: Told) -> str:
    return str(reference["objectName"])


def _id(connection: Told) -> str:
    return f"{connection['RemoteAddress']} {connection['ClientId']}"


def _listed(found: tuple[Client, ...]) -> Clients:
    return Clients(found, _NO_USERS if found and not any(each.user for each in found) else "")


def _clients(connections: dict[str, Told], consumers: Iterable[Told]) -> tuple[Client, ...]:
    subscriptions: dict[str, list[Subscription]] = defaultdict(list)
    for each in consumers:
        # Every Java client listens to advisories, and a durable subscriber may be away.
        if each["Active"] is True and not each["DestinationName"].startswith(topics.ADVISORIES):
            subscriptions[each["ClientId"]].append(_subscription(each))
    return tuple(
        _client(mbean, told, subscriptions[told["ClientId"]]) for mbean, told in connections.items()
    )


def _client(mbean: str, told: Told, subscriptions: list[Subscription]) -> Client:
    keys = dict(each.split("=", 1) for each in mbean.partition(":")[2].split(","))
    host = (told["RemoteAddress"] or "").rpartition("://")[2]
    name = told["ClientId"] or host
    return Client(
        id=_id(told),
        name=name,
        host=host,
        user=told["UserName"] or "",
        protocol=keys["connectorName"],
        unacknowledged=sum(each.unacknowledged or 0 for each in subscriptions),
        blocked=told["Blocked"] is True,
        is_ours=name.startswith("ID:queuescope-"),
        subscriptions=tuple(sorted(subscriptions, key=lambda each: each.queue)),
    )


def _address(consumer: Told) -> str:
    """The address of the queue, topic or durable subscription that a consumer reads."""
    name, durable = consumer["DestinationName"], consumer["SubscriptionName"]
    if not consumer["DestinationTopic"]:
        return str(name)
    return str(TopicAddress(name, Subscriber(consumer["ClientId"], durable) if durable else None))


def _subscription(told: Told) -> Subscription:
    return Subscription(
        queue=_address(told),
        prefetch=told["PrefetchSize"],
        unacknowledged=told["MessageCountAwaitingAcknowledge"],
        selector=(told["Selector"] or "").removeprefix(CONVERTING) or None,
        notes=tuple(words for flag, words in _FLAGS.items() if told[flag] is True),
    )

"""Lists, makes and deletes topics and durable subscriptions.

All of it goes through Jolokia, since a connection with a subscriber's client id would lock it out.
"""

from collections import Counter
from typing import Any, NamedTuple

from engine.brokers.activemq import addresses, names
from engine.brokers.activemq.addresses import Subscriber, TopicAddress
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.driver import QueueStats
from engine.model import errors
from engine.model.queues import QueueKind
from engine.protocols.openwire import commands as wire
from engine.query.selectors import check_jms

ADVISORIES = "ActiveMQ.Advisory."
_OF_A_TOPIC = ("Name", "ConsumerCount", "EnqueueCount")
_OF_A_SUBSCRIPTION = ("DestinationName", "ClientId", "SubscriptionName", "Selector", "Active")
_COUNTS = ("PendingQueueSize", "DispatchedQueueSize", "EnqueueCounter", "DequeueCounter")


class Subscription(NamedTuple):
    """What the broker says of a durable subscription."""

    topic: str  # which may have wildcards
    subscriber: Subscriber
    selector: str | None
    is_connected: bool
    pending: int
    in_flight: int
    arrived: int
    departed: int

    @property
    def address(self) -> TopicAddress:
        """Its address."""
        return TopicAddress(self.topic, self.subscriber)

    @property
    def backlog(self) -> int:
        """How many messages it has not acknowledged."""
        return self.pending + self.in_flight


def mbean(topic: str | None) -> str:
    """The keys of a topic's MBean, or with None of all topics."""
    return names.mbean_keys(wire.Topic(topic))


def resolve(jolokia: Jolokia, address: str) -> TopicAddress | None:
    """The topic or subscription that an address names, or None if it names a queue."""
    if (parsed := addresses.parse(address)) is None or names.fault(address):
        return parsed
    queue = jolokia.of_mbean(address)
    return None if queue and queue["Name"] == address else parsed


def destination(jolokia: Jolokia, address: str) -> wire.Queue | wire.Topic:
    """Where a send to that address goes. Raises `QueueNotFound`, as a send would create it."""
    if (place := resolve(jolokia, address)) is None:
        jolokia.of_queue(address)
        return wire.Queue(address)
    if place.subscriber or not _told(jolokia, names.checked(place.topic, "topic")):
        raise missing(place)
    return wire.Topic(place.topic)


def subscriptions(jolokia: Jolokia, topic: str | None = None) -> list[Subscription]:
    """The durable subscriptions of one topic, or of all."""
    keys = f"{mbean(topic)},endpoint=Consumer,consumerId=Durable(*),*"
    found = jolokia.read(keys, *_OF_A_SUBSCRIPTION, *_COUNTS) or {}
    # Of one that connects or goes amid the reading, some attributes are words of an error.
    whole = (each for each in found.values() if all(isinstance(each.get(x), int) for x in _COUNTS))
    return [each for each in map(_subscription, whole) if topic in (None, each.topic)]


def subscription(jolokia: Jolokia, place: TopicAddress) -> Subscription:
    """The subscription with that address. Raises `QueueNotFound`."""
    for each in subscriptions(jolokia, place.topic):
        if each.address == place:
            return each
    raise missing(place)


def all_stats(jolokia: Jolokia) -> list[QueueStats]:
    """All topics but the advisory ones, and their durable subscriptions."""
    found = (jolokia.read(mbean(None), *_OF_A_TOPIC) or {}).values()
    told = [x for x in found if _is_whole(x) and not x["Name"].startswith(ADVISORIES)]
    durable = subscriptions(jolokia)
    subscribed = Counter(each.topic for each in durable)
    patterns = subscribed.keys() - {each["Name"] for each in told}
    return [
        *map(_topic_stats, told),
        *(_pattern_stats(each, subscribed[each]) for each in patterns),
        *map(_subscription_stats, durable),
    ]


def stats(jolokia: Jolokia, place: TopicAddress) -> QueueStats | None:
    """One topic or subscription, or None if it does not exist."""
    if not place.subscriber and (told := _told(jolokia, place.topic)):
        return _topic_stats(told)
    durable = subscriptions(jolokia, place.topic)
    if not place.subscriber:
        return _pattern_stats(place.topic, len(durable)) if durable else None
    return next((_subscription_stats(each) for each in durable if each.address == place), None)


def create(jolokia: Jolokia, name: str) -> TopicAddress:
    """Makes a topic."""
    place = TopicAddress(names.checked(name, "topic"))
    if name.startswith(ADVISORIES):
        raise errors.InvalidAddress(f"Names that begin with {ADVISORIES} belong to the broker.")
    if resolve(jolokia, str(place)) is None:
        raise errors.QueueExists(f"The broker already has a queue “{place}”.")
    if twin := jolokia.read(mbean(name), *_OF_A_TOPIC):
        if twin["Name"] == name:
            raise errors.QueueExists(f"The broker already has a topic “{name}”.")
        raise errors.InvalidAddress(f"Jolokia could not tell “{name}” from “{twin['Name']}”.")
    jolokia.run(None, "addTopic", name)
    return place


def subscribe(jolokia: Jolokia, topic: str, name: str, selector: str | None) -> TopicAddress:
    """Makes a durable subscription, unless just that one exists."""
    subscriber = addresses.parse_subscriber(name)
    if subscriber is None or not all(map(names.is_argument, subscriber)):
        raise errors.InvalidAddress(
            "On ActiveMQ, a subscription is named by its program's client id and its own name, "
            "as in billing:audit."
        )
    place, selector = TopicAddress(topic, subscriber), (selector or "").strip() or None
    check_jms(selector)
    for other in subscriptions(jolokia):
        if (other.address, other.selector) == (place, selector):
            return place
        if other.subscriber == subscriber:
            raise errors.QueueExists(
                f"“{other.address}” exists, and ActiveMQ would drop its backlog if it got another "
                "topic or selector. Delete it first."
            )
        if _mangled(other.address) == _mangled(place):
            raise errors.InvalidAddress(f"Jolokia could not tell “{name}” from “{other.address}”.")
    jolokia.run(None, "createDurableSubscriber", *subscriber, topic, selector)
    return place


def delete(jolokia: Jolokia, place: TopicAddress) -> None:
    """Deletes a subscription, or a topic with its subscriptions, which it would leave behind."""
    going = [
        x for x in subscriptions(jolokia, place.topic) if place in (x.address, x.address.parent)
    ]
    for each in going:
        if each.is_connected:
            raise errors.SharingViolation(
                f"The subscriber of “{each.address}” is connected. Stop that program first."
            )
    if not place.subscriber and _keeps_for_more(jolokia, place.topic, len(going)):
        raise errors.SharingViolation(
            f"“{place}” keeps messages for a subscription with a wildcard, which would lose them. "
            "Let its program receive them, or delete that subscription first."
        )
    for each in going:
        jolokia.run(None, "destroyDurableSubscriber", *each.subscriber)
    # With a wildcard or a comma in the name, the broker would remove other topics.
    if not (place.subscriber or (going and names.fault(place.topic))):
        jolokia.run(None, "removeTopic", names.checked(place.topic, "topic"))


def missing(place: TopicAddress) -> errors.QueueNotFound:
    """The error for a missing topic or subscription."""
    return errors.QueueNotFound(f"The broker has no “{place}”.")


def _keeps_for_more(jolokia: Jolokia, topic: str, own: int) -> bool:
    """Whether the topic stores messages, and has more durable subscriptions than its own."""
    told = jolokia.read(mbean(topic), "Subscriptions", "StoreMessageSize")
    if not (told and told["StoreMessageSize"]):
        return False
    return sum("consumerId=Durable(" in each["objectName"] for each in told["Subscriptions"]) > own


def _told(jolokia: Jolokia, topic: str) -> dict[str, Any] | None:
    told: dict[str, Any] | None = jolokia.read(mbean(topic), *_OF_A_TOPIC)
    is_it = told and _is_whole(told) and told["Name"] == topic
    return told if is_it and not topic.startswith(ADVISORIES) else None


def _is_whole(told: dict[str, Any]) -> bool:
    return isinstance(told.get("ConsumerCount"), int) and isinstance(told.get("EnqueueCount"), int)


def _mangled(place: TopicAddress) -> list[str]:
    return [names.in_mbean(each) for each in (place.topic, *(place.subscriber or ()))]


def _subscription(told: dict[str, Any]) -> Subscription:
    topic, client_id, name, selector, active = (told[each] for each in _OF_A_SUBSCRIPTION)
    counts = (max(told[each], 0) for each in _COUNTS)
    return Subscription(topic, Subscriber(client_id, name), selector or None, active, *counts)


def _topic_stats(told: dict[str, Any]) -> QueueStats:
    return QueueStats(
        str(TopicAddress(told["Name"])),
        consumers=told["ConsumerCount"],
        arrived=told["EnqueueCount"],
        departed=told["EnqueueCount"],  # it keeps nothing itself
        kind=QueueKind.TOPIC,
    )


def _pattern_stats(pattern: str, consumers: int) -> QueueStats:
    """The parent of subscriptions to a name with wildcards, which is no topic to the broker."""
    address, unknown = str(TopicAddress(pattern)), ("arrived", "departed")
    return QueueStats(address, consumers=consumers, unknown=unknown, kind=QueueKind.TOPIC)


def _subscription_stats(told: Subscription) -> QueueStats:
    traits = {
        "Client id": told.subscriber.client_id,
        "Subscription name": told.subscriber.name,
        "Selector": told.selector,
        "Subscriber": "connected" if told.is_connected else "offline",
    }
    return QueueStats(
        str(told.address),
        ready=told.pending,
        unacknowledged=told.in_flight,
        consumers=1 if told.is_connected else 0,
        arrived=told.arrived,
        departed=told.departed,
        settings={"selector": told.selector},
        traits=tuple((name, value) for name, value in traits.items() if value),
        unknown=("size",),
        kind=QueueKind.SUBSCRIPTION,
        parent=str(told.address.parent),
    )

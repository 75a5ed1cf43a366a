"""Who is connected to a virtual host, and the broker's alarms, from the management API."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from engine.brokers.rabbitmq import failures, names
from engine.brokers.rabbitmq.management import Management
from engine.brokers.rabbitmq.pool import AmqpPool
from engine.model import errors
from engine.model.clients import NO_LIMIT, Alarm, Client, Clients, Subscription
from engine.model.wording import counted

Told = dict[str, Any]  # one object of the API

_COLUMNS = {
    "connections": "name,user,peer_host,peer_port,protocol,ssl,state,connected_at,"
    "client_properties.connection_name,client_properties.product",
    "channels": "name,connection_details.name,messages_unacknowledged,consumer_count,"
    "global_prefetch_count",
}
_FEW = 4  # so many are asked for one by one, since the whole list may have thousands
_LAG = "RabbitMQ reports clients and their counts some seconds late."
_NO_STATISTICS = "The broker's statistics are off, so it does not say who consumes what."
_ONLY_OWN = "Without the monitoring tag, RabbitMQ shows “{}” only that user's own connections."


class RabbitClients:
    """Lists and closes the connections of one virtual host, and tells what blocks them."""

    def __init__(self, management: Management, pool: AmqpPool) -> None:
        self._management = management
        self._pool = pool

    def all(self) -> Clients:
        """Every connection that this user may see."""
        management = self._management
        if management.has_statistics:
            connections = self._listed("connections")
            channels, consumers = self._listed("channels"), management.listed("consumers")
            caveat = _LAG
        else:  # only the list for all virtual hosts works without them
            connections = management.get("connections") or []
            connections = [each for each in connections if each["vhost"] == management.host]
            channels, consumers, caveat = [], [], _NO_STATISTICS
        if not self._sees_all:
            caveat = f"{_ONLY_OWN.format(self._user['name'])} {caveat}"
        return Clients(_clients(connections, channels, consumers), caveat)

    def of_queue(self, name: str) -> Clients:
        """The connections that consume from a queue. Raises `QueueNotFound`."""
        names.check(name)
        queue = self._management.queue(name, "name,consumer_details")
        if queue is None:
            raise failures.not_found(name)
        consumers = queue.get("consumer_details") or []
        places = [each["channel_details"] for each in consumers if each["channel_details"]]
        connections = self._named("connections", {each["connection_name"] for each in places})
        channels = self._named("channels", {each["name"] for each in places})
        found = _clients(connections, channels, consumers, has_all_channels=False)
        return Clients(found, self._caveat(name, len(places), len(found) - len(connections)))

    def close(self, client: Client) -> bool:
        """Ends a connection, and says whether it was still there."""
        reason = {"X-Reason": "Closed from QueueScope"}
        try:
            answer = self._management.request("DELETE", "connections", client.id, headers=reason)
        except errors.AccessDenied:
            raise errors.AccessDenied(
                "RabbitMQ lets only users with the administrator tag close another user's "
                "connection."
            ) from None
        return answer is not None

    def alarms(self) -> list[Alarm]:
        """The alarms of all the cluster's nodes. Unlike the list of nodes, this needs no tag."""
        found = self._management.health("alarms").get("alarms", [])
        return [Alarm(each["resource"].removesuffix(" space"), each["node"]) for each in found]

    @cached_property
    def _user(self) -> Told:
        found: Told = self._management.get("whoami")
        return found

    @property
    def _sees_all(self) -> bool:
        tags = self._user["tags"]
        tags = tags.split(",") if isinstance(tags, str) else tags  # one text before 3.9
        return "administrator" in tags or "monitoring" in tags

    def _listed(self, kind: str) -> list[Told]:
        management = self._management
        return management.get("vhosts", management.host, kind, columns=_COLUMNS[kind]) or []

    def _named(self, kind: str, wanted: set[str]) -> list[Told]:
        """Those of these connections or channels that this user may see."""
        if len(wanted) > _FEW or (wanted and not self._sees_all):
            return [each for each in self._listed(kind) if each["name"] in wanted]
        found = (self._management.get(kind, name, columns=_COLUMNS[kind]) for name in wanted)
        return list(filter(None, found))

    def _caveat(self, queue: str, described: int, nameless: int) -> str:
        """What a queue's list lacks, judged by the count of consumers, which never lags."""
        with suppress(errors.AccessDenied):  # as with another connection's exclusive queue
            _, count = self._pool.counts(queue)
            if count != described:
                why = _LAG if self._management.has_statistics else _NO_STATISTICS
                return f"The queue has {counted(count, 'consumer')} now. {why}"
        if nameless and not self._sees_all:
            return "Without the monitoring tag, RabbitMQ hides other users' names and counts."
        return ""


def _clients(
    connections: Iterable[Told],
    channels: Iterable[Told],
    consumers: Iterable[Told],
    has_all_channels: bool = True,
) -> tuple[Client, ...]:
    """Joins the three lists, each of which may be a moment older than the others."""
    by_name = {each["name"]: each for each in channels}
    held: dict[str, list[int | None]] = defaultdict(list)
    for channel in by_name.values() if has_all_channels else ():
        if owner := channel.get("connection_details"):
            held[owner["name"]].append(channel.get("messages_unacknowledged"))
    known = {each["name"]: each for each in connections}
    subscriptions: dict[str, list[Subscription]] = defaultdict(list)
    for consumer in consumers:
        if place := consumer["channel_details"]:
            id = place["connection_name"]
            known.setdefault(id, place | {"name": id})
            subscriptions[id].append(_subscription(consumer, by_name.get(place["name"], {})))
    return tuple(_client(each, _total(held[id]), subscriptions[id]) for id, each in known.items())


def _total(counts: list[int | None]) -> int | None:
    return sum(filter(None, counts)) if counts and None not in counts else None


def _client(told: Told, unacknowledged: int | None, subscriptions: list[Subscription]) -> Client:
    given = told.get("client_properties") or {}
    name = str(given.get("connection_name") or given.get("product") or told["name"])
    host, since = told.get("peer_host"), told.get("connected_at")
    return Client(
        id=told["name"],
        name=name,
        host=f"{host}:{told.get('peer_port')}" if host else told["name"].partition(" -> ")[0],
        user=told.get("user") or "",
        protocol=told.get("protocol") or "",
        encrypted=told.get("ssl") is True,
        since=since / 1000 if isinstance(since, int) else None,
        unacknowledged=unacknowledged,
        blocked=told.get("state") == "blocked",
        is_ours=name.startswith("QueueScope"),
        subscriptions=tuple(sorted(subscriptions, key=lambda each: each.queue)),
    )


def _subscription(consumer: Told, channel: Told) -> Subscription:
    own, shared = consumer.get("prefetch_count"), channel.get("global_prefetch_count")
    is_automatic = consumer.get("ack_required") is False
    # RabbitMQ 4 does not tell a prefetch that was set for the whole channel.
    prefetch = NO_LIMIT if is_automatic or (not own and shared == 0) else own or shared
    notes = {
        "automatic ack": is_automatic,
        "exclusive": consumer.get("exclusive"),
        "waiting its turn": consumer.get("active") is False,
        "prefetch for the whole channel": shared and not (own or is_automatic),
        "no prefetch of its own": prefetch is None,
    }
    return Subscription(
        queue=consumer["queue"]["name"],
        prefetch=prefetch,
        unacknowledged=channel.get("messages_unacknowledged"),
        shared_by=channel.get("consumer_count") or 1,
        notes=tuple(note for note, applies in notes.items() if applies),
    )

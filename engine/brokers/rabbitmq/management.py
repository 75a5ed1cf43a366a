"""RabbitMQ's management API, for one virtual host."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import msgspec

from engine.api.resource import Resource
from engine.brokers.access import HttpApi, Login
from engine.brokers.rabbitmq.membership import Cluster
from engine.model import errors

TAP_MARK = "x-queuescope-tap"  # an argument of each queue that serves a tap

_STEPS = (".", "..")  # in a URL they lead to another resource, however they are escaped
_WITH_TOTALS = {"enable_queue_totals": "true"}  # counts messages even with the statistics off


class Management(Resource):
    """A client of the management API, whose failures are the engine's errors."""

    def __init__(self, login: Login) -> None:
        self.host = login.location.virtual_host
        self.has_statistics = self.has_rates = True  # until `check` has asked
        self._login = login
        self._is_tap: dict[str, bool] = {}  # by name, for the queues that the broker has named
        self._api = HttpApi(login, "The management API")
        self._cluster = Cluster("", frozenset())
        self._checked: set[str] = set()  # the URLs that are known to be of that cluster

    def check(self, name: str) -> None:
        """Raises unless the API answers, and for the cluster whose name AMQP has told."""
        try:
            overview = self._overview()
        except errors.ConnectionRefused:
            raise errors.ConnectionRefused(
                f"Nothing serves {self._api.url}. Enable the rabbitmq_management plug-in, or give "
                "its URL with management=."
            ) from None
        cluster = Cluster(overview["cluster_name"], self._running_nodes())
        if not cluster.has(name):
            raise self._of_another(cluster.name, name)
        self._cluster, self._checked = cluster, {self._api.url}
        self.has_statistics = not overview.get("disable_stats")
        self.has_rates = self.has_statistics and overview.get("rates_mode") != "none"

    @property
    def is_clustered(self) -> bool:
        """Whether more than one node has been seen."""
        return len(self._cluster.nodes) > 1

    def admits(self, name: str) -> bool:
        """Whether the node that gives this as its cluster's name is of our cluster."""
        if not self._cluster.has(name):
            with suppress(errors.NodeError):  # it may have been down until now
                nodes = self._running_nodes()
                if self._api.url not in self._checked:
                    self._check_after_failover()
                self._cluster = self._cluster.joined_by(nodes)
        return self._cluster.has(name)

    def has_leader(self, queue: str) -> bool:
        """Whether the member runs that is on record as a quorum queue's leader, or none is."""
        if not self.is_clustered or queue in _STEPS:
            return True
        told = self.get("queues", self.host, queue, columns="leader,online", disable_stats="true")
        return not told or "online" not in told or told.get("leader") in told["online"]

    def get(self, *path: str, **query: str) -> Any:
        """The resource at that path, or None if there is no such thing."""
        return self.request("GET", *path, params=query)

    def listed(self, kind: str, *path: str, **query: str) -> list[dict[str, Any]]:
        """The virtual host's queues, exchanges, bindings or policies, as `kind` says.

        Taps' queues are left out, with their bindings and consumers, since they are not the user's.
        """
        found = self.listed_with_taps(kind, *path, **query)
        queues = [_queue_in(each, kind) for each in found]
        taps = self.taps_among(queues)
        return [each for each, queue in zip(found, queues, strict=True) if queue not in taps]

    def listed_with_taps(self, kind: str, *path: str, **query: str) -> list[dict[str, Any]]:
        """As `listed`, but with all that the broker names."""
        found = self.get(kind, self.host, *path, **query)
        if found is None:
            raise errors.NodeNotFound(f"The broker has no virtual host “{self.host}”.")
        if not isinstance(found, list):
            raise self._foreign()
        return found

    def taps_among(self, queues: Iterable[str]) -> set[str]:
        """Those of these queues that serve anyone's tap, or may have until they went."""
        named, is_tap = {each for each in queues if each.startswith("amq.gen-")}, self._is_tap
        if not named <= is_tap.keys():
            listed = self.get("queues", self.host, columns="name,arguments", disable_stats="true")
            is_tap = {each["name"]: TAP_MARK in (each["arguments"] or {}) for each in listed or ()}
            self._is_tap = is_tap
        return {each for each in named if is_tap.get(each, True)}

    def queues(self, columns: str) -> list[dict[str, Any]]:
        """All queues of the virtual host."""
        queues = self.listed("queues", columns=columns)
        if self.has_statistics:
            return queues
        # This list can lack queues, so it only adds to the other.
        counted = self.listed("queues", columns=columns, **_WITH_TOTALS)
        by_name = {each["name"]: each for each in counted}
        return [each | by_name.get(each["name"], {}) for each in queues]

    def queue(self, name: str, columns: str) -> dict[str, Any] | None:
        """These columns of one queue, or None if it does not exist."""
        if name in _STEPS:
            return next((each for each in self.queues(columns) if each["name"] == name), None)
        query = {} if self.has_statistics else _WITH_TOTALS
        found: dict[str, Any] | None = self.get("queues", self.host, name, columns=columns, **query)
        return found

    def bindings_to(self, queue: str) -> list[dict[str, Any]]:
        """The bindings that lead to a queue, except that of the default exchange."""
        path = ("bindings",) if queue in _STEPS else ("queues", queue, "bindings")
        return [
            each
            for each in self.listed(*path)
            if each["source"]
            and (each["destination_type"], each["destination"]) == ("queue", queue)
        ]

    def health(self, check: str) -> dict[str, Any]:
        """The findings of a health check, which come under status 503 if it fails."""
        response = self._api.request("GET", f"/api/health/checks/{check}")
        if response.status_code in (200, 503):
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(response.content, type=dict[str, Any])
        raise self._refusal(response.status_code, "")

    def request(self, method: str, *path: str, is_a_check: bool = False, **options: Any) -> Any:
        """Makes a request, and returns its decoded answer, or None if there is no such thing."""
        for step in path:
            if not step or step in _STEPS:
                raise errors.InvalidAddress(f"The management API cannot address the name “{step}”.")
        escaped = "/".join(quote(step, safe="") for step in path)
        response = self._api.request(method, f"/api/{escaped}", **options)
        if self._checked and self._api.url not in self._checked and not is_a_check:
            self._check_after_failover()
        if response.status_code == 404:
            # While the broker stops, it answers so for everything.
            if path != ("overview",) and self._api.request("GET", "/api/whoami").status_code == 404:
                raise errors.ConnectionLost(f"{self._api.name} is stopping or starting.")
            return None
        if response.is_success and not response.content:
            return {}
        answer = None
        with suppress(msgspec.DecodeError):
            answer = msgspec.json.decode(response.content.decode(errors="replace"))
        if response.is_success and answer is not None:
            return answer
        reason = str(answer.get("reason", "")) if isinstance(answer, dict) else ""
        raise self._refusal(response.status_code, reason.rstrip(".\n"))

    def close(self) -> None:
        self._api.close()

    def _overview(self) -> dict[str, Any]:
        overview = self._ask("overview", "cluster_name,disable_stats,rates_mode")
        if not (isinstance(overview, dict) and "cluster_name" in overview):
            raise self._foreign()
        return overview

    def _running_nodes(self) -> frozenset[str]:
        """The nodes that run the virtual host. Only a monitoring user could list them directly."""
        listed = self._ask("vhosts", "name,cluster_state") or []
        own = (each for each in listed if each and each["name"] == self.host)
        return frozenset(node for each in own for node in each.get("cluster_state") or ())

    def _ask(self, path: str, columns: str) -> Any:
        query, timeout = {"columns": columns}, self._login.timeout
        return self.request("GET", path, is_a_check=True, params=query, timeout=timeout)

    def _check_after_failover(self) -> None:
        cluster, name, nodes = (
            self._cluster,
            self._overview()["cluster_name"],
            self._running_nodes(),
        )
        if not (cluster.has(name) or (len(nodes) > 1 and nodes & cluster.nodes)):
            error = self._of_another(name, cluster.name)
            self._login.webs.leave(self._login.webs.current)
            raise error
        self._cluster = cluster.joined_by(nodes)
        self._checked.add(self._api.url)

    def _of_another(self, found: str, wanted: str) -> errors.NotANode:
        return errors.NotANode(
            f"{self._api.name} belongs to “{found}”, not to “{wanted}”. "
            "Give the right URL with management=."
        )

    def _refusal(self, status: int, reason: str) -> errors.MessagingError:
        name = self._api.name
        if reason == "Not management user":
            return errors.AccessDenied(f"{name} admits only users with the management tag.")
        if status == 401 and reason in ("", "Login failed", "Not_Authorized"):
            return self._api.wrong_login()
        if status in (401, 403):
            return errors.AccessDenied(f"{name} refused: {reason or 'access is forbidden'}.")
        if status >= 500:
            return errors.ConnectionLost(f"{name} failed with status {status}.")
        return errors.InvalidSetting(f"{name} refused: {reason}.") if reason else self._foreign()

    def _foreign(self) -> errors.NotANode:
        return errors.NotANode(f"{self._api.url} is not RabbitMQ's management API.")


def _queue_in(listed: dict[str, Any], kind: str) -> str:
    """The queue that an entry of a list is, leads to or consumes from, or else ""."""
    if "destination" in listed:
        return str(listed["destination"])
    if kind == "consumers":
        return str(listed.get("queue", {}).get("name", ""))
    return str(listed.get("name", "")) if kind == "queues" else ""

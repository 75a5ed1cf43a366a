"""How a queue behaves, by its type, its arguments and the policies that match it."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from engine.brokers.rabbitmq import failures, names
from engine.brokers.rabbitmq.management import Management
from engine.model.errors import AccessDenied

Policies = list[dict[str, Any]]

_COLUMNS = (
    "name,type,auto_delete,arguments,effective_policy_definition,messages_ready,message_bytes_ready"
)
_FRESH_SECONDS = 1.0
_DEFAULT_LIMIT, _DEFAULT_LIMIT_SINCE = 20, (4, 0)
_FREE_NACKS_SINCE = (4, 3)
_POLICY_WORDS = {"classic": "classic_queues", "quorum": "quorum_queues", "stream": "streams"}


@dataclass(frozen=True)
class QueueProfile:
    """What decides how one queue treats looks, sends and messages that are put back."""

    name: str
    type: str
    auto_delete: bool
    arguments: dict[str, Any]
    policies: list[dict[str, Any]]  # the definitions that may be in force
    is_certain: bool  # that there are no others
    version: tuple[int, ...]  # the broker's major and minor
    has_statistics: bool
    ready: int | None  # messages, some seconds ago
    ready_bytes: int | None

    def values(self, key: str) -> list[Any]:
        """The values that the queue's argument, and then its policies, give for a key."""
        given = (self.arguments.get(f"x-{key}"), *(each.get(key) for each in self.policies))
        return [value for value in given if value is not None]

    def least(self, key: str) -> int | None:
        """The lowest of the numbers that are given for a key, or None."""
        return min((each for each in self.values(key) if isinstance(each, int)), default=None)

    @property
    def drops_head(self) -> bool:
        """Whether it drops its oldest messages when it is full.

        Versions differ on whether argument or policy wins, so either is enough.
        """
        return "drop-head" in (self.values("overflow") or ["drop-head"])

    @property
    def has_single_consumer(self) -> bool:
        """Whether it delivers to only one consumer at a time."""
        return bool(self.arguments.get("x-single-active-consumer"))

    @property
    def delivery_limit(self) -> int | None:
        """How often a quorum queue is known to take a message back before it drops it."""
        limits = self.values("delivery-limit")
        if self.version >= _DEFAULT_LIMIT_SINCE:
            limits = [limit for limit in limits or [_DEFAULT_LIMIT] if limit >= 0]
        return min(limits, default=None)

    @property
    def has_limit(self) -> bool:
        """Whether it is a quorum queue that has a delivery limit, or may have one."""
        return self.type == "quorum" and (self.delivery_limit is not None or not self.is_certain)

    @property
    def limits(self) -> tuple[str, ...]:
        """The limits by which it drops messages or makes dead letters of them, in words."""
        amounts = {"a time to live of {:,} ms": self.least("message-ttl")}
        if self.drops_head:
            amounts["a limit of {:,} messages"] = self.least("max-length")
            amounts["a limit of {:,} bytes"] = self.least("max-length-bytes")
        if self.type == "quorum":
            amounts["a delivery limit of {:,}"] = self.delivery_limit
        return tuple(words.format(n) for words, n in amounts.items() if n is not None)

    @property
    def has_free_nacks(self) -> bool:
        """Whether it is a quorum queue that counts no delivery for what a nack returns."""
        return self.type == "quorum" and self.version >= _FREE_NACKS_SINCE

    @property
    def counts_looks(self) -> bool:
        """Whether a look may use up deliveries, so that it has to publish messages again.

        Even with free nacks, a break counts. With a limit of 0, that would drop all that is held.
        """
        return self.delivery_limit == 0 if self.has_free_nacks else self.has_limit

    def is_spent(self, deliveries: int) -> bool:
        """Whether a message with so many earlier deliveries is known to have none left."""
        limit = self.delivery_limit
        return self.type == "quorum" and limit is not None and deliveries >= limit

    def may_drop(self, deliveries: int) -> bool:
        """Whether a message with so many earlier deliveries may be lost if it is put back."""
        return self.is_spent(deliveries) or (self.type == "quorum" and not self.is_certain)

    def is_worn(self, deliveries: int) -> bool:
        """Whether putting such a message back could leave it less than half of its limit."""
        return self.counts_looks and self.may_drop(2 * deliveries + 1)

    @property
    def why_unsafe(self) -> str:
        """What a look costs, beyond marking the messages, or "" if nothing."""
        return " ".join(filter(None, (self._cost_in_deliveries(), self._cost_in_time())))

    @property
    def why_not_taken(self) -> str:
        """Why no message can be taken out, or "" if they can."""
        if self.type != "stream":
            return ""
        return f"“{self.name}” is a stream: no message can be taken out or purged."

    def _cost_in_deliveries(self) -> str:
        if not self.counts_looks:
            return ""
        limit = self.delivery_limit
        if not self.is_certain:
            kind = "whose policies cannot all be read, so its delivery limit is unknown"
        else:
            kind = f"with a delivery limit of {limit}"
        if self.is_worn(0):
            cost = "Each look counts as a delivery, so QueueScope publishes all that it reads again"
        else:
            cost = (
                f"Each look uses 1 of a message's {limit} deliveries. Once half are used, "
                "QueueScope publishes the message again"
            )
        risk = (
            "It reads only if the queue has a dead-letter exchange, which gets the message being "
            "read if the look is cut off."
            if limit == 0
            else "It stops at a message with no delivery left, which a break could drop."
        )
        return (
            f"“{self.name}” is a quorum queue {kind}. {cost}, at the back, which changes the "
            f"order. {risk}"
        )

    def _cost_in_time(self) -> str:
        if not self.has_free_nacks or set(self.values("delayed-retry-type")) <= {"disabled"}:
            return ""
        return (
            f"“{self.name}” delays retries, so a look can hide the messages from consumers for "
            "that delay, which changes the order."
        )


class QueueProfiles:
    """Reads the profiles of queues, and remembers each for a second."""

    def __init__(self, management: Management, version: str) -> None:
        self.version = tuple(map(int, re.findall("[0-9]+", version)[:2]))
        self._management = management
        self._recent: dict[str, tuple[float, QueueProfile]] = {}

    def recent(self, name: str) -> QueueProfile:
        """A queue's profile, up to a second old, for the calls that come in quick succession."""
        read_at, profile = self._recent.get(name, (0.0, None))
        return (
            profile if profile and time.monotonic() - read_at < _FRESH_SECONDS else self.read(name)
        )

    def forget(self, name: str) -> None:
        """Makes the next `recent` ask the broker."""
        self._recent.pop(name, None)

    def read(self, name: str) -> QueueProfile:
        """A queue's profile as it is now. Raises `QueueNotFound`."""
        self.forget(name)
        queue = None if names.why_impossible(name) else self._management.queue(name, _COLUMNS)
        if not queue:
            raise failures.not_found(name)
        profile = self._profile(queue, self._policies())
        self._recent[name] = time.monotonic(), profile
        return profile

    def read_all(self, columns: str) -> list[tuple[QueueProfile, dict[str, Any]]]:
        """The profile of every queue, each with these further columns of the API."""
        queues = self._management.listed("queues", columns=f"{_COLUMNS},{columns}")
        policies = self._policies()
        return [(self._profile(queue, policies), queue) for queue in queues]

    def _policies(self) -> list[Policies | None]:
        """The policies and the operator policies. A list that this user may not read is None."""
        lists: list[Policies | None] = []
        for kind in ("policies", "operator-policies"):
            try:
                lists.append(self._management.listed(kind))
            except AccessDenied:
                lists.append(None)
        return lists

    def _profile(self, queue: dict[str, Any], lists: list[Policies | None]) -> QueueProfile:
        policies, is_certain = [], True
        # The queue's own report of its policy comes seconds late.
        for listed in lists:
            with suppress(re.error):
                if listed is not None:
                    policies += _matching(listed, queue["name"], queue["type"])
                    continue
            policies.append(queue.get("effective_policy_definition") or {})
            is_certain = False
        return QueueProfile(
            queue["name"],
            queue["type"],
            queue["auto_delete"],
            queue["arguments"] or {},
            policies,
            is_certain,
            self.version,
            self._management.has_statistics,
            queue.get("messages_ready"),
            queue.get("message_bytes_ready"),
        )


def _matching(policies: list[dict[str, Any]], name: str, type: str) -> list[dict[str, Any]]:
    """The matching policies of the highest priority. Among equals, the broker may pick any."""
    fitting = [
        each
        for each in policies
        if each["apply-to"] in ("all", "queues", _POLICY_WORDS.get(type))
        and _matches(each["pattern"], name)
    ]
    highest = max((each["priority"] for each in fitting), default=0)
    return [each["definition"] for each in fitting if each["priority"] == highest]


def _matches(pattern: str, name: str) -> bool:
    """Whether a policy's pattern matches, as the broker matches bytes with PCRE."""
    if re.search(r"\[[:\[]|\{,", pattern):
        raise re.error("Python would read it otherwise")
    return re.search(pattern.encode(), name.encode()) is not None

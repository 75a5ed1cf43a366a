"""How a queue behaves, by its type, its arguments and the policies that match it."""

import re
import time
from dataclasses import dataclass
from typing import Any

from engine.brokers.rabbitmq import failures, names
from engine.brokers.rabbitmq.management import Management
from engine.model.errors import AccessDenied

_COLUMNS = (
    "name,type,auto_delete,arguments,effective_policy_definition,messages_ready,message_bytes_ready"
)
_FRESH_SECONDS = 1.0
_DEFAULT_LIMIT, _DEFAULT_LIMIT_SINCE = 20, 4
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
    major_version: int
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
        if self.major_version >= _DEFAULT_LIMIT_SINCE:
            limits = [limit for limit in limits or [_DEFAULT_LIMIT] if limit >= 0]
        return min(limits, default=None)

    def may_drop(self, deliveries: int) -> bool:
        """Whether a message with so many earlier deliveries may be lost if it is put back."""
        limit = self.delivery_limit
        is_spent = limit is not None and deliveries >= limit
        return self.type == "quorum" and (is_spent or not self.is_certain)

    @property
    def why_unsafe(self) -> str:
        """Why a look could make the broker drop messages, or "" if it could not."""
        if self.type != "quorum":
            return ""
        if (limit := self.delivery_limit) is not None:
            return (
                f"“{self.name}” is a quorum queue with a delivery limit of {limit}. Each "
                "look counts as a delivery, so it could make RabbitMQ drop the messages."
            )
        if not self.is_certain:
            return (
                f"“{self.name}” is a quorum queue whose policies cannot all be read. If one "
                "sets a delivery limit, a look could make RabbitMQ drop the messages."
            )
        return ""

    @property
    def why_not_taken(self) -> str:
        """Why no message can be taken out, or "" if they can."""
        if self.type != "stream":
            return ""
        return f"“{self.name}” is a stream: no message can be taken out or purged."


class QueueProfiles:
    """Reads the profiles of queues, and remembers each for a second."""

    def __init__(self, management: Management, major_version: int) -> None:
        self.major_version = major_version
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
        policies, is_certain = [], True
        # The queue's own report of its policy comes seconds late.
        for kind in ("policies", "operator-policies"):
            try:
                policies += _matching(self._management.listed(kind), name, queue["type"])
            except (AccessDenied, re.error):
                policies.append(queue.get("effective_policy_definition") or {})
                is_certain = False
        profile = QueueProfile(
            name,
            queue["type"],
            queue["auto_delete"],
            queue["arguments"] or {},
            policies,
            is_certain,
            self.major_version,
            self._management.has_statistics,
            queue.get("messages_ready"),
            queue.get("message_bytes_ready"),
        )
        self._recent[name] = time.monotonic(), profile
        return profile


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

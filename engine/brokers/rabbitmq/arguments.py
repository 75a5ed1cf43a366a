"""Between QueueScope's settings and stats, and a queue's arguments and statistics."""

from collections.abc import Mapping
from typing import Any

from msgspec import json
from pika import data
from pika.exceptions import AMQPError

from engine.brokers.driver import QueueStats
from engine.model.errors import InvalidSetting, Unsupported
from engine.model.queues import QueueSettings

QUEUE_TYPES = ("classic", "quorum", "stream")
_LIMITS = {"max_messages": "max-length", "max_bytes": "max-length-bytes"}
_DEPARTURES = ("ack", "deliver_no_ack", "get_no_ack")
_COUNTS = {
    "depth": "messages_ready",
    "locked": "messages_unacknowledged",
    "size": "message_bytes",
    "consumers": "consumers",
}
_FLAGS = {"durable": "Durable", "auto_delete": "Auto-delete", "exclusive": "Exclusive"}
_NAMES = {"type": "Type", "policy": "Policy", "operator_policy": "Operator policy"}
_TOTALS = [f"message_stats.{name}" for name in ("publish", *_DEPARTURES)]
COLUMNS = ",".join(
    [
        "name",
        "arguments",
        "effective_policy_definition",
        *_FLAGS,
        *_NAMES,
        *_COUNTS.values(),
        *_TOTALS,
    ]
)
_BLANK = QueueSettings()
_MOST_BYTES = 4000  # they must fit in the smallest frame that a broker may ask for


def checked(arguments: object) -> dict[Any, Any]:
    """Returns the arguments, and raises `InvalidSetting` if AMQP cannot carry them."""
    try:
        if isinstance(arguments, dict) and data.encode_table([], arguments) <= _MOST_BYTES:
            return arguments
    except (AMQPError, TypeError, ValueError, AssertionError, RecursionError):
        pass
    raise InvalidSetting("Arguments are a small dict of names and values that AMQP can carry.")


def for_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that declare a queue with these settings. Raises for what it cannot keep."""
    rest = dict(settings)
    given = checked(rest.pop("arguments", None) or {})
    queue_type = rest.pop("queue_type", None) or given.get("x-queue-type")
    if queue_type not in (None, *QUEUE_TYPES):
        raise InvalidSetting(f"A queue's type is one of {', '.join(QUEUE_TYPES)}.")
    wanted = _BLANK.changed(rest)
    # Without one, the virtual host's default applies, as it does to the application's declaration.
    arguments: dict[str, Any] = {"x-queue-type": queue_type} if queue_type else {}
    for name in rest:
        if (value := getattr(wanted, name)) == getattr(_BLANK, name):
            continue
        if name not in _LIMITS or queue_type == "stream":
            kind = "stream" if name in _LIMITS else "queue"
            raise Unsupported(f"A {kind} on RabbitMQ cannot keep the setting “{name}”.")
        arguments |= {f"x-{_LIMITS[name]}": value, "x-overflow": "reject-publish"}
    for name, value in arguments.items():
        if given.get(name, value) != value:
            raise InvalidSetting(f"The argument “{name}” contradicts the settings.")
    return given | arguments


def stats_of(queue: dict[str, Any], has_statistics: bool) -> QueueStats:
    """Reads what the management API says of a queue. A new one has no counts for some seconds."""
    arguments, totals = queue.get("arguments") or {}, queue.get("message_stats") or {}
    policy = queue.get("effective_policy_definition") or {}
    traits = [(title, queue[key]) for key, title in _NAMES.items() if queue.get(key)]
    traits += [(title, "yes" if queue.get(key) else "no") for key, title in _FLAGS.items()]
    traits += [
        (name, value if isinstance(value, str) else json.encode(value).decode())
        for name, value in (arguments | policy).items()
        if name != "x-queue-type"
    ]
    unknown = [name for name, column in _COUNTS.items() if type(queue.get(column)) is not int]
    if not has_statistics:
        unknown += ["arrived", "departed"]
        traits.append(("Statistics", "off on this broker"))
    return QueueStats(
        queue["name"],
        ready=queue.get("messages_ready") or 0,
        unacknowledged=queue.get("messages_unacknowledged") or 0,
        size=queue.get("message_bytes") or 0,
        consumers=queue.get("consumers") or 0,
        arrived=totals.get("publish", 0),
        departed=sum(totals.get(name, 0) for name in _DEPARTURES),
        settings=_quotas(arguments, policy),
        traits=tuple(traits),
        unknown=tuple(unknown),
    )


def _quotas(arguments: dict[str, Any], policy: dict[str, Any]) -> dict[str, Any] | None:
    """The limits as settings. A limit is a quota only if it refuses new messages."""
    if arguments.get("x-overflow", policy.get("overflow", "drop-head")) == "drop-head":
        return None
    limits = {
        name: [each for each in (arguments.get(f"x-{key}"), policy.get(key)) if each]
        for name, key in _LIMITS.items()
    }
    return {name: min(given) for name, given in limits.items() if given}

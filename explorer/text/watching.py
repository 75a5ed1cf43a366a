"""What is said of taps, recordings and the firehose, in the window and on the command line."""

from engine import Arrived, Unrouted
from engine.api.routes import Route
from engine.api.routing import exchange_in
from engine.model.wording import counted
from engine.operations.recording import Misses, Recording
from explorer.text.brokers import exchange_name, route_text, target_text

LEFT_ON = "QueueScope turned on the firehose of {}, and ended before it could turn it off."

_MOST_REASONS = 3


def watched_text(address: str) -> str:
    """Names what is watched, for use in a sentence. No address stands for a whole virtual host."""
    if (exchange := exchange_in(address)) is not None:
        return f"the exchange “{exchange}”" if exchange else "the default exchange"
    return f"“{address}”" if address else "the whole virtual host"


def misses_text(misses: Misses) -> str:
    """How many arrivals were missed, for a list of details, or "" if none."""
    if not misses.count:
        return "an unknown number missed" if misses.has_more else ""
    return f"at least {misses.count:,} missed" if misses.has_more else f"{misses.count:,} missed"


def recorded_text(recording: Recording) -> str:
    """A sentence on what a recording has, and what it lacks."""
    missed = misses_text(recording.misses) or "none missed"
    return f"Recorded {counted(recording.count)} in “{recording.name}”, with {missed}."


def unrouted_text(event: Unrouted, route: Route | None = None) -> str:
    """Says that no queue took a message. With its `route` as it is now, it says why."""
    exchange = watched_text(event.queue)
    text = (
        f"No queue took this message from {exchange}, with the key “{event.message.routing_key}”."
    )
    if route is None:
        return text
    if route.queues:
        return f"{text} The routing has changed since. {route_text(route)}"
    reasons = [
        f"Not to {target_text(step.binding)}: {step.reason}" if step.binding else step.reason
        for step in route.steps
        if not step.matches
    ]
    more = [f"And {len(reasons) - _MOST_REASONS:,} more."] if len(reasons) > _MOST_REASONS else []
    return " ".join([text, *reasons[:_MOST_REASONS], *more])


def way_text(event: Arrived) -> str:
    """The routing key with which a message came to an exchange, or "" if it came to a queue.

    If no queue took it, this names the exchange too.
    """
    if (exchange := exchange_in(event.queue)) is None:
        return ""
    key = f"key “{event.message.routing_key or ''}”"
    return f"{key} at {exchange_name(exchange)}" if isinstance(event, Unrouted) else key

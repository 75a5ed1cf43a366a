"""Words for a failure, and for a replay."""

from collections.abc import Sequence

from engine.api.routing import exchange_in
from engine.failures import Failure
from engine.operations.dead_letters import Target
from explorer.text.wording import one_line, time_text

_NAMED_TARGETS = 10
_LONGEST_PART = 300


def circumstances(failure: Failure) -> str:
    """Where and when it failed, the message's type, and who noted it, as far as those are known."""
    where = failure.origin and f"In “{failure.origin}”"
    if exchange := exchange_in(failure.origin or ""):
        where = f"By the exchange “{exchange}”, with the key “{failure.routing_key or ''}”"
    when = failure.failed_at and time_text(failure.failed_at, milliseconds=False)
    parts = (where, when, failure.message_type, failure.convention)
    return "  ·  ".join(one_line(each[:_LONGEST_PART]) for each in parts if each)


def failure_text(failure: Failure) -> str:
    """A whole failure, to paste into a report."""
    heading = ": ".join(dict.fromkeys(filter(None, (failure.exception, failure.text))))
    return "\n".join(filter(None, (heading, circumstances(failure), failure.stack_trace)))


def targets_text(targets: Sequence[Target]) -> str:
    """Where a replay's messages go, and how many stay: 30 to “sales”, 2 to “billing”."""
    going = [f"{len(each.keys):,} to “{each.way.queue}”" for each in targets if each.way.queue]
    parts = going[:_NAMED_TARGETS]
    if more := len(going) - len(parts):
        parts.append(f"the rest to {more:,} more")
    if staying := sum(len(each.keys) for each in targets if not each.way.queue):
        parts.append(f"{staying:,} left where they are")
    return ", ".join(parts) + "." if parts else ""

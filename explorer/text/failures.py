"""Words for a replay."""

from collections.abc import Sequence

from engine.operations.dead_letters import Target

_NAMED_TARGETS = 10


def targets_text(targets: Sequence[Target]) -> str:
    """Where a replay's messages go, and how many stay: 30 to “sales”, 2 to “billing”."""
    going = [f"{len(each.keys):,} to “{each.way.queue}”" for each in targets if each.way.queue]
    parts = going[:_NAMED_TARGETS]
    if more := len(going) - len(parts):
        parts.append(f"the rest to {more:,} more")
    if staying := sum(len(each.keys) for each in targets if not each.way.queue):
        parts.append(f"{staying:,} left where they are")
    return ", ".join(parts) + "." if parts else ""

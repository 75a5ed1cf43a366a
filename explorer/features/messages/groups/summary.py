"""What the window shows of a tally. It is worked out on a worker."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from engine import Capability, Queue
from engine.operations.grouping.fields import Grouping
from engine.operations.grouping.groups import Group, Ranking, Values
from engine.operations.grouping.tally import Tally
from engine.operations.grouping.timeline import Timeline
from explorer.text.times import ZONE
from explorer.widgets.table_model import Keys

GROUPS_AT_A_TIME = 500
_MOST_BARS = 120
_MOST_SMALL_BARS = 24


class Wishes(NamedTuple):
    """What the user has asked to see. Groups are named by their codes."""

    chosen: frozenset[int] = frozenset()
    opened: frozenset[int] = frozenset()
    most: int = GROUPS_AT_A_TIME  # at the first level, and inside each group that is open


class Entry(NamedTuple):
    """A group of the first level, with the largest inside it: only one, unless it is open."""

    group: Group
    inner: Sequence[Group] = ()
    inner_count: int = 0


class Summary(NamedTuple):
    """The histogram and the largest groups of a tally, and the messages of the chosen groups."""

    wishes: Wishes = Wishes()
    grouping: Grouping = Grouping()
    is_whole: bool = False  # or else more messages are still to be found or counted
    total: int = 0
    timeline: Timeline | None = None
    bars: Sequence[int] = ()
    entries: Sequence[Entry] = ()
    group_count: int = 0
    members: Keys | None = None
    member_bars: Sequence[int] | None = None
    is_on_broker: bool = False

    def values(self) -> dict[int, Values]:
        """The values of all its groups, by their codes."""
        groups = (group for entry in self.entries for group in (entry.group, *entry.inner))
        return {group.code: group.values for group in groups}


def summarise(queue: Queue, tally: Tally, wishes: Wishes, known: Mapping[int, Values]) -> Summary:
    """Sums a tally up. `known` has the values that need not be read again."""
    grouping = tally.grouping
    zone_seconds = 0 if ZONE.utc else time.localtime().tm_gmtoff
    timeline = Timeline.over(tally.times, _MOST_BARS, zone_seconds)
    bars = timeline.counts(tally.times).tolist() if timeline else []
    summary = Summary(wishes, grouping, total=len(tally.keys), timeline=timeline, bars=bars)
    summary = summary._replace(is_on_broker=Capability.LIVE_LISTS not in queue.node.capabilities)
    if not grouping.fields:
        return summary
    small = timeline.coarser(_MOST_SMALL_BARS) if timeline else None
    ranking = Ranking(queue, tally, 0)
    groups, group_count = ranking.groups(slice(wishes.most), small, known), len(ranking)
    entries = list(map(Entry, groups))
    if len(grouping.fields) > 1 and groups:
        ranking = Ranking(queue, tally, 1)
        entries = _with_inner(groups, ranking, wishes, small, known)
    summary = summary._replace(entries=entries, group_count=group_count)
    if not wishes.chosen:
        return summary
    marks = tally.members(list(wishes.chosen))
    member_bars = timeline.counts(tally.times[marks]).tolist() if timeline else None
    return summary._replace(members=tally.keys[marks], member_bars=member_bars)


def _with_inner(
    groups: list[Group],
    ranking: Ranking,
    wishes: Wishes,
    timeline: Timeline | None,
    known: Mapping[int, Values],
) -> list[Entry]:
    inside = ranking.within(groups)
    shown = [
        ranks[: wishes.most if group.code in wishes.opened else 1]
        for group, ranks in zip(groups, inside, strict=True)
    ]
    inner = iter(ranking.groups(np.concatenate(shown), timeline, known))
    return [
        Entry(group, [next(inner) for _ in own], len(ranks))
        for group, own, ranks in zip(groups, shown, inside, strict=True)
    ]

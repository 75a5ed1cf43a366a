import random
from collections import Counter
from datetime import timedelta
from itertools import pairwise

import numpy as np
import pytest

from engine import Message
from engine.operations.filters import Filter
from engine.operations.grouping.fields import FAILED_AT, FAILURE, ORIGIN, Grouping, suggest
from engine.operations.grouping.groups import Ranking
from engine.operations.grouping.tally import count, count_matches
from engine.operations.grouping.timeline import Timeline
from engine.query.fields import parse_field
from tests.engine.operations.support import groups_of, keys
from tests.support.failed import AT, nservicebus


def by(*names):
    return Grouping(tuple(map(parse_field, names)))


def sizes(groups):
    return [(*group.values, group.size) for group in groups]


def keys_of(queue):
    return np.array(keys(queue), np.int64)


def test_values_of_other_types_and_missing_ones_are_groups_of_their_own(orders):
    values = [-2, "1", 1, 1, True, 1.0, "", -1, "None"]
    orders.send_many(["x"] * 3 + [Message("x", properties={"n": each}) for each in values])
    expected = [(None, 3), (1, 2), *((each, 1) for each in (-2, "1", True, 1.0, "", -1, "None"))]
    assert repr(sizes(groups_of(orders, by("n")))) == repr(expected)


def test_both_levels_agree_with_a_plain_count_of_the_matches(node, orders):
    dice = random.Random(1)
    pairs = [(dice.choice("abc"), dice.randrange(40)) for _ in range(1200)]
    orders.send_many(
        Message({"total": total}, properties={"region": region, "n": n}, express=True)
        for n, (region, total) in enumerate(pairs)
    )
    grouping = by("region", "$.total")
    *earlier, tally = count_matches(orders, grouping.fields, Filter("n >= 100"))
    assert 0 < len(earlier[0].keys) < len(tally.keys) == 1100
    regions, both = (Ranking(orders, tally, level) for level in (0, 1))
    assert sizes(regions) == Counter(region for region, _ in pairs[100:]).most_common()
    assert [(each.values, each.size) for each in both] == Counter(pairs[100:]).most_common()
    for parent, ranks in zip(regions, both.within(list(regions)), strict=True):
        assert both.groups(ranks) == [each for each in both if each.values[0] == parent.values[0]]
    parent, child = list(regions)[1], next(iter(both))
    chosen = orders.fetch(tally.keys[tally.members([parent.code, child.code])])
    assert [each.properties["n"] for each in chosen] == [
        n
        for n, pair in enumerate(pairs)
        if n >= 100 and (pair[:1] == parent.values or pair == child.values)
    ]


def test_a_recount_reads_only_what_is_new_or_forgotten(orders, monkeypatch):
    orders.send_many(Message("x", label=each) for each in "aab")
    [known] = count(orders, by("@label"), keys_of(orders))
    orders.receive()
    orders.send_many([Message("x", label="b"), Message("x", label="c", priority=9)])
    now, read, real = keys_of(orders), [], Grouping.values_and_times
    monkeypatch.setattr(
        Grouping, "values_and_times", lambda *given: read.extend(given[2]) or real(*given)
    )
    [tally] = count(orders, by("@label"), now, known.without([now[1], 5]))
    assert read == now[[0, 1, 3]].tolist()
    assert sizes(Ranking(orders, tally, 0)) == [("b", 2), ("c", 1), ("a", 1)]


def test_failures_are_grouped_by_pattern_and_placed_by_when_they_failed(orders):
    undated = nservicebus(exception="Shop.Odd", text="Odd") | {"NServiceBus.TimeOfFailure": "?"}
    failures = [
        nservicebus(text=f"Order {n} is late", at=AT + timedelta(hours=n)) for n in (3, 1, 3)
    ]
    orders.send_many(Message("x", properties=each) for each in (*failures, undated, {}))
    grouping = suggest(orders, keys_of(orders).tolist())
    assert grouping == by("@failure", "@failure_text")._replace(clock=FAILED_AT)
    *_, tally = count_matches(orders, grouping.fields, Filter())
    timeline = Timeline.over(tally.times, 4)
    late, odd, alive = Ranking(orders, tally, 1).groups(slice(None), timeline)
    assert late.values == ("System.TimeoutException", "Order # is late")
    assert (late.first, late.last) == (AT.timestamp() + 3600, AT.timestamp() + 3 * 3600)
    assert late.bars == [1, 0, 2]
    assert (odd.size, odd.first, odd.last, odd.bars) == (1, None, None, [0, 0, 0])
    assert alive.values == (None, None)


def test_only_a_queue_of_mostly_failures_is_suggested_a_grouping(node, orders):
    orders.send_many(["x", Message("x", properties=nservicebus())])
    assert suggest(orders, keys_of(orders).tolist()) == Grouping()
    with node.transaction() as transaction:
        transaction.reject(orders.receive(transaction=transaction), "No customer 17")
    dead = node.open("orders;deadletter")
    assert suggest(dead, keys_of(dead).tolist()).fields == (FAILURE, ORIGIN)


def test_nothing_makes_no_groups(orders):
    assert groups_of(orders, by("a", "b")) == []
    assert Timeline.over(np.array([np.nan]), 10) is None


@pytest.mark.parametrize("span_ms", [0, 7, 900, 86_400_000, 3 * 10**12])
def test_each_bar_holds_just_the_times_between_its_edges(span_ms):
    times = (1_800_000_000_001 + np.random.default_rng(1).integers(0, span_ms + 1, 500)) / 1000
    timeline = Timeline.over(np.append(times, np.nan), 60, zone_seconds=19_800)
    edges = list(map(timeline.edge, range(timeline.bars + 1)))
    expected = [sum((a <= times) & (times < b)) for a, b in pairwise(edges)]
    assert timeline.counts(times).tolist() == expected
    assert sum(expected) == 500
    assert timeline.bars <= 60
    assert (timeline.start_ms + 19_800_000) % timeline.step_ms == 0

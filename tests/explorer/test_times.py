import random
import time
from datetime import UTC, datetime

import pytest

from engine import InvalidSetting
from explorer.text.times import ZONE, looks_like_shown_time, parse_period
from explorer.text.wording import recent_time_text, time_text

NOON = datetime(2027, 1, 31, 12, tzinfo=UTC).timestamp()


@pytest.fixture
def live_in(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("The zone cannot be changed here.")

    def live_in(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    yield live_in
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("text", "after_noon", "length"),
    [
        ("2027-01-31", -17.5 * 3600, 86400),
        (" 2027-01-31 17:30 ", 0, 60),
        ("2027-01-31 7:30:05", 5 - 10 * 3600, 1),
        ("2027-01-31T12:00:00.250Z", 0.25, 0.001),
        ("2027-01-31 12:00:00,5 utc", 0.5, 0.1),
        ("2027-01-31 13:00+01:00", 0, 60),
    ],
)
def test_a_time_stands_for_all_that_is_written_so(live_in, text, after_noon, length):
    live_in("IST-5:30")
    expected = (NOON + after_noon, NOON + after_noon + length)
    assert parse_period(text) == pytest.approx(expected, abs=2e-6, rel=0)


@pytest.mark.parametrize("utc", [False, True])
def test_exactly_the_times_that_are_shown_alike_match(live_in, monkeypatch, utc):
    live_in("IST-5:30")
    monkeypatch.setattr(ZONE, "utc", utc)
    assert time_text(NOON) == ("2027-01-31 12:00:00.000 UTC" if utc else "2027-01-31 17:30:00.000")
    chance = random.Random(1)
    for _ in range(2000):
        edge = NOON + chance.randrange(10**6) / 1000
        moment, near = (edge + chance.uniform(-1e-6, 1e-6) for _ in range(2))
        since, until = parse_period(time_text(moment))
        assert since <= moment < until
        assert (since <= near < until) == (time_text(near) == time_text(moment))
    since, until = parse_period(recent_time_text(now := time.time()))
    assert since <= now < until


def test_an_hour_that_the_clocks_repeat_counts_both_times(live_in):
    live_in("CET-1CEST,M3.5.0,M10.5.0/3")
    for hour in (0, 1):
        moment = datetime(2027, 10, 31, hour, 30, tzinfo=UTC).timestamp()
        since, until = parse_period(time_text(moment))
        assert since <= moment < until


@pytest.mark.parametrize("text", ["", "soon", "2027-02-30", "25:00", "UTC", "9999-12-31"])
def test_what_is_no_time_is_refused_with_an_example(text):
    with pytest.raises(InvalidSetting, match="2027-01-31 14:30"):
        parse_period(text)


def test_only_times_as_they_are_shown_are_recognised():
    assert all(map(looks_like_shown_time, ["14:30:05.250 UTC", "2027-01-31 14:30"]))
    assert not any(map(looks_like_shown_time, ["2027-01-31", "2027-01-31T14:30:05Z", "16:09"]))

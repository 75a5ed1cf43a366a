"""What the user has put in a filter bar."""

import time
from datetime import UTC, datetime
from enum import StrEnum

from msgspec import Struct

from engine.operations.filters import Filter
from engine.query.fields import Field
from engine.query.selectors import compile_selector
from engine.query.selectors.guessing import looks_like_selector
from engine.query.selectors.writing import all_of, literal
from engine.query.words import compile_words, split_words
from explorer.text.times import looks_like_shown_time, parse_period


class Mode(StrEnum):
    """What the text is taken for."""

    WORDS = "Words"
    SELECTOR = "Selector"
    TIME = "Time"

    @staticmethod
    def guess(text: str) -> "Mode":
        """What a text looks like: a time, a selector or plain words."""
        if looks_like_shown_time(text):
            return Mode.TIME
        return Mode.SELECTOR if looks_like_selector(text) else Mode.WORDS


class Period(Struct, frozen=True, omit_defaults=True):
    """When a message arrived: between two times, or in the last so many seconds."""

    since: float | None = None
    until: float | None = None
    last: int | None = None
    failed: bool = False  # the two times bound when it failed, instead

    def selector(self) -> str:
        """The selector for a period of failures. It is empty for one of arrivals."""
        ends = ((">=", self.since), ("<", self.until)) if self.failed else ()
        return " AND ".join(
            f"@failed_at {sign} {literal(datetime.fromtimestamp(end, UTC))}"
            for sign, end in ends
            if end is not None
        )

    def starting_now(self) -> "Period":
        """The same period, with "the last so many seconds" counted back from now."""
        return Period(time.time() - self.last, last=self.last) if self.last else self


ANY_TIME = Period()


class Query(Struct, frozen=True, omit_defaults=True):
    """All that a filter bar holds. Saved filters are stored in this form."""

    text: str = ""
    chosen_mode: Mode | None = None
    period: Period = ANY_TIME
    conditions: tuple[tuple[Field, str], ...] = ()  # at most one selector for each field

    @property
    def mode(self) -> Mode:
        """What the text is taken for: the user's choice, or else a guess."""
        return self.chosen_mode or Mode.guess(self.text)

    def filter(self) -> Filter:
        """The engine's filter. Raises `MessagingError` if the text does not suit its mode."""
        arrivals = ANY_TIME if self.period.failed else self.period
        selector, since, until = "", arrivals.since, arrivals.until
        words: tuple[str, ...] = ()
        if self.mode is Mode.SELECTOR:
            selector = self.text if compile_selector(self.text) else ""
        elif self.mode is Mode.WORDS:
            compile_words(words := split_words(self.text))
        elif self.text.strip():
            start, end = parse_period(self.text)
            since, until = max(start, since or start), min(end, until or end)
        conditions = (condition for _, condition in self.conditions)
        selector = all_of([selector, *conditions, self.period.selector()])
        compile_selector(selector)  # together they may be too long
        return Filter(selector, words, since, until)

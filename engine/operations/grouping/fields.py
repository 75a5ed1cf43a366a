"""What messages are grouped by, how that is read, and what suits a queue."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from engine.api.queue import Queue
from engine.bodies import AUTOMATIC, Choice
from engine.failures import pattern_of
from engine.operations.field_values import field_values
from engine.operations.grouping.timeline import Times
from engine.query.fields import Field, Origin

MOST_LEVELS = 2
ARRIVED_AT, FAILED_AT = Field(Origin.HEADER, "arrived_at"), Field(Origin.HEADER, "failed_at")
FAILURE, FAILURE_TEXT = Field(Origin.HEADER, "failure"), Field(Origin.HEADER, "failure_text")
ORIGIN = Field(Origin.HEADER, "origin")

_REASON = Field(Origin.HEADER, "reason")
_SAMPLED_MESSAGES = 200
_YEAR_3000 = 32_503_680_000  # any sender can write a time, and not every system can show it


class Grouping(NamedTuple):
    """Up to two fields to group by, the field that gives the time, and how bodies are read."""

    fields: tuple[Field, ...] = ()
    clock: Field = ARRIVED_AT
    choice: Choice = AUTOMATIC

    def values(self, queue: Queue, keys: Sequence[int]) -> list[list[Any]]:
        """For each field, each message's value, or for a failure's text its pattern."""
        return self._folded(field_values(queue, keys, self.fields, self.choice))

    def values_and_times(self, queue: Queue, keys: Sequence[int]) -> tuple[list[list[Any]], Times]:
        """The `values`, and the time of each message."""
        if not self.fields and self.clock == ARRIVED_AT:  # this needs none of the other headers
            return [], _times(queue.header_values(keys, ARRIVED_AT.name))
        *columns, times = field_values(queue, keys, (*self.fields, self.clock), self.choice)
        return self._folded(columns), _times(times)

    def _folded(self, columns: list[list[Any]]) -> list[list[Any]]:
        pairs = zip(self.fields, columns, strict=True)
        return [_patterns(values) if field == FAILURE_TEXT else values for field, values in pairs]


def suggest(queue: Queue, keys: Sequence[int]) -> Grouping:
    """The grouping that suits a sample of these messages: by failure if most have failed.

    Failures are placed by when they failed, unless none tells that.
    """
    sample = list(keys[:: len(keys) // _SAMPLED_MESSAGES + 1])
    wanted = (FAILURE, FAILURE_TEXT, _REASON, FAILED_AT)
    failures, texts, reasons, times = field_values(queue, sample, wanted)
    if 2 * failures.count(None) >= len(sample):
        return Grouping()
    # A dead letter's text only says its reason again.
    has_texts = any(text and text != reason for text, reason in zip(texts, reasons, strict=True))
    fields = (FAILURE, FAILURE_TEXT if has_texts else ORIGIN)
    return Grouping(fields, FAILED_AT if any(times) else ARRIVED_AT)


def _patterns(texts: list[str | None]) -> list[str | None]:
    patterns = {text: text and pattern_of(text) for text in set(texts)}
    return list(map(patterns.get, texts))


def _times(values: list[float | None]) -> Times:
    times = np.array(values, np.float64)
    return np.where((times > 0) & (times < _YEAR_3000), times, np.nan)

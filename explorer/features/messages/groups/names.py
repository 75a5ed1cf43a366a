"""The fields that are worth offering to group a queue by."""

from collections.abc import Sequence

from engine import Queue
from engine.bodies import Choice
from engine.operations.field_names import sample_fields
from engine.operations.grouping.fields import FAILURE, FAILURE_TEXT, ORIGIN
from engine.query.derived import JMS_NAMES
from engine.query.fields import Origin


def field_names(queue: Queue, keys: Sequence[int], choice: Choice) -> list[str]:
    """The spellings of what a sample of these messages have, the likeliest first."""
    sample = sample_fields(queue, keys, choice)
    # A time or a key would give each message a group of its own.
    headers = (each for each in sample.values if each.origin is Origin.HEADER and not each.is_time)
    shared = sorted(str(each) for each in headers if each.name not in ("key", *JMS_NAMES))
    of_failures = [name for name in map(str, (FAILURE, FAILURE_TEXT, ORIGIN)) if name in shared]
    return list(dict.fromkeys([*of_failures, *sample.own_names(), *shared]))

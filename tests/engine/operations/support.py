from datetime import datetime, timedelta, timezone
from decimal import Decimal
from uuid import uuid4

import numpy as np
from msgspec.structs import replace

from engine import Progress
from engine.operations.grouping.fields import FAILED_AT, FAILURE, ORIGIN, Grouping
from engine.operations.grouping.groups import Ranking
from engine.operations.grouping.tally import count

BY_FAILURE = Grouping((FAILURE, ORIGIN), FAILED_AT)
KOLKATA = timezone(timedelta(hours=5, minutes=30))
EVERY_TYPE = {
    "int": 1,
    "float": 1.0,
    "text": "1",
    "true": True,
    "null": None,
    "empty": "",
    "bytes": b"\0\xff",
    "time": datetime(2020, 1, 1, 0, 0, 0, 100000, KOLKATA),
    "decimal": Decimal("1.10"),
    "uuid": uuid4(),
    "list": [1, "1", {"deep": Decimal(2)}],
}


def keys(queue, selector=None):
    return [key for page in queue.keys(selector) for key in page]


def ids(queue):
    return [message.id for message in queue.browse(max_body=0)]


def essence(queue):
    """All but where and when each arrived. As text, so that 1, 1.0 and True differ."""
    return [repr(replace(message, key=0, arrived_at=0.0)) for message in queue.browse()]


def groups_of(queue, grouping=BY_FAILURE):
    """The groups of all its messages, at the deepest level."""
    *_, tally = count(queue, grouping, np.array(keys(queue), np.int64))
    return list(Ranking(queue, tally, len(grouping.fields) - 1))


class CancelledAfter(Progress):
    def __init__(self, count):
        super().__init__()
        self._count = count

    @property
    def cancelled(self):
        return self.done >= self._count

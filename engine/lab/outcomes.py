"""What a step expects of queues and consumers, and what was found."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from engine.api.queue import Queue
from engine.lab.transcript import literal

# Each reading of a queue, and the Python that makes it.
OF_QUEUE: dict[str, tuple[Callable[[Queue], object], str]] = {
    "depth": (lambda queue: queue.depth(), "{}.depth()"),
    "locked": (lambda queue: queue.info().locked, "{}.info().locked"),
    "staged": (lambda queue: queue.info().staged, "{}.info().staged"),
    "delayed": (lambda queue: queue.info().delayed, "{}.info().delayed"),
    "texts": (lambda queue: [m.text for m in queue.browse()], "[m.text for m in {}.browse()]"),
    "labels": (lambda queue: [m.label for m in queue.browse()], "[m.label for m in {}.browse()]"),
    "classes": (
        lambda queue: [m.message_class.name for m in queue.browse()],
        "[m.message_class.name for m in {}.browse()]",
    ),
}
# And of the texts of the messages that a consumer has finished.
OF_CONSUMER: dict[str, tuple[Callable[[list[str]], object], str]] = {
    "done": (list, "{}"),
    "count": (len, "len({})"),
}


class Outcome(Struct, frozen=True, forbid_unknown_fields=True):
    """What a step expects of one queue or consumer. None stands for no expectation."""

    depth: int | None = None
    locked: int | None = None
    staged: int | None = None
    delayed: int | None = None
    texts: list[str] | None = None
    labels: list[str] | None = None
    classes: list[str] | None = None
    done: list[str] | None = None
    count: int | None = None

    def wanted(self) -> dict[str, Any]:
        """The expected values, by key."""
        return {key: value for key, value in asdict(self).items() if value is not None}

    @staticmethod
    def kinds_for(key: str) -> tuple[str, ...]:
        """The kinds of member of which that key can be expected."""
        if key in OF_CONSUMER:
            return ("consumer",)
        return ("queue", "subscription", "journal", "deadletter", "outgoing")


class Finding(Struct, frozen=True):
    """One expected value, beside the one that was found."""

    subject: str  # such as "orders.depth"
    expected: Any
    found: Any  # None for a subscription that does not exist

    @property
    def is_met(self) -> bool:
        """Whether the two are equal."""
        return bool(self.found == self.expected)

    def __str__(self) -> str:
        said = f"{self.subject} is {literal(self.found)}"
        return said if self.is_met else f"{said}, not {literal(self.expected)}"

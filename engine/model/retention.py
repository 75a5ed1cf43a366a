"""When the Trash lets an action go: once its days are up, or when there is no room for it."""

from collections.abc import Container, Mapping

from msgspec import Struct

PUNCTUAL_SECONDS = 2.0
DRIFT_SECONDS = 60.0
_LEAST_REPRIEVE_SECONDS = 3600.0


class Term(Struct, frozen=True):
    """An action's time in the Trash. The fields are part of the file formats.

    A clock that has leapt cannot be told from a node that lay unused. So an action that is found
    overdue gets as long again as it is late, up to its whole period, and a clock that comes back
    meanwhile has cost it nothing.
    """

    start: float
    found_late_at: float | None = None

    def end(self, period: float) -> float:
        """When the action becomes final, in a Trash that keeps things for `period` seconds."""
        due = self.start + period
        if self.found_late_at is None or self.found_late_at < due:
            return due
        lateness = self.found_late_at - due
        return self.found_late_at + min(period, max(lateness, _LEAST_REPRIEVE_SECONDS))


def term_of(done_at: float, noted: Term | None, period: float, now: float) -> Term:
    """The term of an action that was last done or undone at `done_at`, as it stands now.

    One other than `Term(done_at)` has to be stored, and given as `noted` the next time.
    """
    start = done_at
    if done_at > now + DRIFT_SECONDS:  # the clock was ahead then, or is behind now
        start = min(noted.start, now) if noted else now
    found = noted.found_late_at if noted and noted.start == start else None
    if found is not None and start + period < found <= now:
        return Term(start, found)
    return Term(start, now if now > start + period + PUNCTUAL_SECONDS else None)


def surplus(sizes: Mapping[int, int], unread: Container[int], most: int | None) -> list[int]:
    """The ids of the actions that a Trash of `most` bytes has no room for.

    `sizes` has each action's bytes, the oldest first. Those of `unread` go before any other, and
    push no other out. The newest action always stays, and so does the newest deliberate one.
    """
    deliberate = [id for id in sizes if id not in unread]
    going = []
    for counted, candidates in (
        (list(sizes), [id for id in list(sizes)[:-1] if id in unread]),
        (deliberate, deliberate[:-1]),
    ):
        total = sum(sizes[id] for id in counted)
        for id in candidates:
            if most and total > most:
                going.append(id)
                total -= sizes[id]
    return going

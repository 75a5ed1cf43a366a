"""The events that one user may know of."""

from collections.abc import Callable
from functools import cache

from engine.api.deadline import Deadline
from engine.api.watcher import Watcher
from engine.model.address import SYSTEM, Part
from engine.model.errors import NodeClosed
from engine.model.events import Arrived, Change, Departed, Event, Missed, QueueChanged, Returned
from engine.model.rights import Right
from engine.service.guard.access_checker import AccessChecker
from engine.service.guard.account import REVIEW_SECONDS
from engine.service.guard.closed import closed

_OF_MESSAGES = (Arrived, Departed, Returned)
# It stands for the node as a whole, such as its Trash.
_OF_THE_NODE = [
    QueueChanged(f"{SYSTEM};{Part.JOURNAL}", change) for change in (Change.USED, Change.CONFIGURED)
]


@closed("arrivals")
class GuardedWatcher(Watcher):
    """A watcher that leaves out what the user may not know."""

    def __init__(
        self, checker: AccessChecker, watcher: Watcher, address: str | None = None
    ) -> None:
        self._checker = checker
        self._watcher = watcher
        self._address = address  # None for the whole node
        self._login = checker.account.login

    def close(self) -> None:
        self._watcher.close()

    def poll(self, timeout: float | None = 0) -> list[Event]:
        deadline, grace = Deadline(timeout), Deadline(REVIEW_SECONDS)
        while True:
            wait = Deadline(min(deadline.remaining, REVIEW_SECONDS))
            events = self._watcher.poll(wait.remaining)
            has_ended = not events and wait.remaining
            try:
                shown = self._shown(events)
            except NodeClosed:
                return []
            # Hidden events must not make it seem that there are no more.
            if shown or has_ended or not (deadline.remaining or (events and grace.remaining)):
                return shown

    def _shown(self, events: list[Event]) -> list[Event]:
        checker = self._checker
        checker.check()
        if self._address:
            checker.permit(Right.PEEK, self._address)
        may_read = cache(checker.may_read)
        shown = [told for event in events if (told := self._redacted(event, may_read))]
        # Whoever sees a queue sees its counts, and so must hear that they have changed.
        unread = {event.queue for event in events if isinstance(event, _OF_MESSAGES)}
        shown += [
            QueueChanged(queue, Change.USED)
            for queue in sorted(unread)
            if not may_read(queue) and checker.account.sees(queue)
        ]
        before, self._login = self._login, checker.account.login
        if self._login is not before and not self._address:
            shown.append(Missed(0))  # other queues are in sight now, so all must be read anew
        return shown

    def _redacted(self, event: Event, may_read: Callable[[str], bool]) -> Event | None:
        if isinstance(event, Missed):  # the node's count includes hidden queues
            return event if self._address or self._checker.is_admin else Missed(0)
        if isinstance(event, QueueChanged):
            is_seen = self._checker.account.sees(event.queue) or event in _OF_THE_NODE
            return event if is_seen else None
        return event if may_read(event.queue) else None

"""What all of one user's connections share."""

import re
import threading
import time
from collections.abc import Callable
from functools import lru_cache, partial

from engine.api.queue import Queue
from engine.model.address import fold
from engine.model.errors import AccessDenied
from engine.model.rights import Right, rights_on
from engine.service.guard.scope import Scope
from engine.service.users import Login

REVIEW_SECONDS = 0.4
MOST_TEMPORARY = 1000

ALL = frozenset(Right)
# By its name, since the events of a temporary queue outlast it.
_TEMPORARY = re.compile(
    r"(?P<open>(private|topic)\$\\temporary-[0-9a-f]{12})(\\.+)?"
    r"|topic\$\\[^\\]+\\transient-[0-9a-f]{12}"
)


class Account:
    """One logged-in user's rights and temporary queues."""

    def __init__(self, name: str, login: Login) -> None:
        self.name = name
        self.generation = 0  # rises with each review, which ends all permits
        self.ended = ""  # why it may no longer do anything
        self.begun: dict[int, Scope] = {}  # its latest actions, by id
        self._unapproved_at: float | None = None
        self._making = threading.Lock()
        self._temporary: set[str] = set()
        self._deleted: set[str] = set()
        self._adopt(login)

    def follow(self, login: Login | None) -> None:
        """Takes in the user as it is stored now. None, or a new password, ends the account."""
        self._unapproved_at = None
        if login is None:
            self.ended = f"User “{self.name}” has been removed, or is no longer approved."
        elif login.hash != self.login.hash:
            self.ended = f"The password of “{self.name}” has been changed."
        elif login != self.login:
            self._adopt(login)
        self.generation += 1

    def note_unapproved(self) -> None:
        """Ends the account if it stays unapproved.

        It is also so for a moment whenever another process edits the user.
        """
        now = time.monotonic()
        self._unapproved_at = self._unapproved_at or now
        if now - self._unapproved_at > REVIEW_SECONDS / 2:
            self.follow(None)

    def rights(self, address: str) -> frozenset[Right]:
        """The user's rights on an address."""
        if self.login.admin:
            return ALL
        if not (temporary := _TEMPORARY.fullmatch(address := fold(address))):
            return self._granted(address)
        if not temporary["open"] and Right.RECEIVE not in self._granted(address):
            return frozenset()  # a transient subscription goes with the right on its topic
        if self._owns(temporary["open"] or address):
            return ALL
        return frozenset({Right.SEND} if temporary["open"] == address else ())

    def sees(self, address: str) -> bool:
        """Whether the user may know that the queue exists.

        Anyone who knows a temporary queue's name may send to it, so only its owner sees it.
        """
        rights = self.rights(address)
        return rights == ALL if _TEMPORARY.fullmatch(fold(address)) else bool(rights)

    def make_temporary(
        self, make: Callable[[], Queue], alive: Callable[[set[str]], set[str]]
    ) -> Queue:
        """Makes a temporary queue with `make`, as this user's own and within the limit.

        `alive` says which of some addresses still exist.
        """
        if not (self.login.admin or self.login.grants):  # or else any login could fill the disk
            raise AccessDenied(f"User “{self.name}” has no rights yet, so no temporary queue.")
        with self._making:
            if len(self._temporary) >= MOST_TEMPORARY:
                left = set(map(fold, alive(self._temporary)))
                self._temporary, self._deleted = left, self._temporary - left
            if len(self._temporary) >= MOST_TEMPORARY:
                raise AccessDenied(
                    f"User “{self.name}” has {MOST_TEMPORARY:,} temporary queues, topics and "
                    "subscriptions, which is the limit."
                )
            queue = make()
            self._temporary.add(fold(queue.address))
            return queue

    def _owns(self, address: str) -> bool:
        if address in self._temporary:
            return True
        with self._making:  # a watcher may hear of it before its maker does
            return address in self._temporary or address in self._deleted

    def _adopt(self, login: Login) -> None:
        self._granted = lru_cache(4096)(partial(rights_on, login.grants))
        self.login = login

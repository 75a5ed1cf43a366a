"""What one open queue has been found to allow, kept until the user is next reviewed."""

import threading
from collections.abc import Iterable
from typing import Any, TypeVar
from uuid import UUID

from engine.api.queue import Queue
from engine.model.errors import AccessDenied, QueueNotFound, QueuePaused
from engine.model.message import Message
from engine.model.rights import Right
from engine.service.guard.access_checker import AccessChecker

T = TypeVar("T")


class Permits:
    """Checks the rights on one open queue, and remembers the answers until the next review."""

    def __init__(self, checker: AccessChecker, named: Queue, opening: dict[str, Any]) -> None:
        self._checker = checker
        self._account = checker.account
        self._named = named
        self._opening = opening
        self._is_alias = named.info().settings.target is not None
        self._generations: dict[Right | None, int] = {}
        self._checked_admin_queue = (
            -1,
            "",
        )  # the last administration queue that passed, and in which round
        self._following = threading.Lock()
        self._targets: dict[UUID, Queue] = {}  # what an alias stands for just now
        self._closed = False

    def handle(self, right: Right | None) -> Queue:
        """Checks a right, or any for None, and returns the unguarded queue to use it on."""
        generation = self._account.generation
        if self._generations.get(right) == generation:
            return self._named
        if self._is_alias:
            return self._follow(right)
        self._checker.permit(right, self._named.address)
        self._generations[right] = generation
        return self._named

    def check_admin_queues(self, messages: Iterable[T]) -> list[T]:
        """Checks the send right on the messages' administration queues, and lists the messages."""
        batch, generation = list(messages), self._account.generation
        for each in batch:
            if (
                isinstance(each, Message)
                and each.admin_queue
                and self._checked_admin_queue != (generation, each.admin_queue)
            ):
                self._checker.check_admin_queue(each.admin_queue)
                self._checked_admin_queue = generation, each.admin_queue
        return batch

    def close(self) -> None:
        """Closes the queue, and its target if it is an alias."""
        with self._following:
            self._closed = True
            self._close_targets()
        self._named.close()

    def _follow(self, right: Right | None) -> Queue:
        """Checks and opens an alias's target.

        Through the alias itself, a repointing could slip in between the check and the use.
        """
        self._checker.check()
        alias, settings = self._named.address, self._named.info().settings
        found = next(iter(self._checker.node.describe([settings.target or ""])), None)
        target = found.address if found else settings.target or ""
        self._checker.permit(right, target, alias)
        if right is Right.SEND and settings.send_paused:
            raise QueuePaused(f"Sending to “{alias}” is paused.")
        if right is Right.RECEIVE and settings.receive_paused:
            raise QueuePaused(f"Receiving from “{alias}” is paused.")
        if found is None or found.settings.target is not None:
            raise QueueNotFound(f"“{alias}” is an alias of “{target}”, which is gone.")
        with self._following:
            if self._closed:
                raise AccessDenied(f"This handle of “{alias}” is closed.")
            if found.guid not in self._targets:
                self._close_targets()
                # By its GUID, so that no other queue can have taken its place.
                final = self._checker.node.open(f"PUBLIC={found.guid}", **self._opening)
                self._targets[found.guid] = final
            return self._targets[found.guid]

    def _close_targets(self) -> None:
        while self._targets:
            self._targets.popitem()[1].close()

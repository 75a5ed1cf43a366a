"""Decides, for one connection, which queue an address leads to and whether it may be used."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from engine.api.node import Node
from engine.api.queue import Queue
from engine.model.address import ITSELF, SYSTEM, fold, parse_address
from engine.model.classes import MessageClass
from engine.model.errors import (
    AccessDenied,
    InvalidAddress,
    NodeClosed,
    NotEncrypted,
    QueueNotFound,
    WrongLogin,
)
from engine.model.queues import QueueInfo
from engine.model.rights import Right, lineage
from engine.service.guard.account import Account


class AccessChecker:
    """Checks one connection's rights on queues.

    A hidden queue gets the same answer as one that does not exist.
    """

    def __init__(
        self,
        node: Node,
        account: Account,
        encrypted: bool,
        review: Callable[[], None],
        leave: Callable[["AccessChecker"], None],
    ) -> None:
        self.node = node  # the visit, which checks nothing
        self.account = account
        self.review = review  # ends the permits of all connections
        self._encrypted = encrypted
        self._leave = leave
        self._closed = False

    def close(self) -> None:
        """Ends the connection, and releases all that it holds."""
        self._closed = True
        self.node.close()
        self._leave(self)

    @property
    def is_admin(self) -> bool:
        """Whether the user is an administrator just now."""
        return self.account.login.admin

    def check(self) -> None:
        """Raises if the account has ended, or the connection is closed."""
        if self.account.ended:
            raise WrongLogin(self.account.ended)
        if self._closed:
            raise NodeClosed("The connection is closed.")

    def may(self, right: Right | None, address: str) -> bool:
        """Whether the user has that right on the address, or any right for None."""
        rights = self.account.rights(address)
        return right in rights if right else bool(rights)

    def may_read(self, address: str) -> bool:
        """Whether the queue's messages may be shown on this connection."""
        return self.may(Right.PEEK, address) and not self._lacks_encryption(address)

    def require(self, right: Right | None, address: str, typed: str | None = None) -> None:
        """Raises `AccessDenied` unless the user has the right.

        `typed` is the spelling that led there, for when the address must not be told.
        """
        self.check()
        if not self.may(right, address):
            raise self.refusal(right, address if self.account.sees(address) else typed or address)

    def permit(self, right: Right | None, address: str, typed: str | None = None) -> None:
        """Does as `require`, and also demands TLS where the queue does, for its messages."""
        self.require(right, address, typed)
        if right not in (None, Right.MANAGE) and self._lacks_encryption(address):
            raise NotEncrypted(
                f"“{address}” demands encrypted transport "
                f"({MessageClass.NACK_BAD_ENCRYPTION.name}). Connect with TLS."
            )

    def require_admin(self, what: str) -> None:
        """Raises `AccessDenied` unless the user is an administrator. `what` is the deed."""
        self.check()
        if not self.is_admin:
            raise AccessDenied(
                f"Only an administrator may {what}; “{self.account.name}” is not one."
            )

    def refusal(self, right: Right | None, address: str) -> AccessDenied:
        """The error for a missing right."""
        lack = f"needs the {right} right" if right else "has no rights"
        return AccessDenied(f"User “{self.account.name}” {lack} on “{address}”.")

    def find(self, text: str) -> QueueInfo | None:
        """The queue, if the user has a right on it or on what it stands for."""
        info = self._look_up(text)
        if info is None or self.account.sees(info.address):
            return info
        if info.temporary:  # its number could be guessed
            return info if parse_address(text).path and self.may(None, info.address) else None
        return info if info.settings.target and self.may(None, info.settings.target) else None

    def resolve(self, text: str, right: Right | None = None) -> QueueInfo:
        """Does as `find`, but raises. A queue of another node gets its outgoing queue."""
        if info := self.find(text):
            return info
        name, is_far = self._spelled(text)
        if not (self.is_admin or (name and self.may(Right.SEND if is_far else None, name))):
            raise self.refusal(right or (Right.SEND if is_far else None), text)
        if self.is_admin or is_far:
            with self.node.open(text) as queue:
                return queue.info()
        raise QueueNotFound(f"Node “{self.node.name}” has no queue “{text}”.")

    def check_admin_queue(self, text: str) -> None:
        """Demands the send right, since an acknowledgement is a send on the sender's behalf."""
        if self.is_admin:
            return
        info = self._look_up(text)
        final = (info.settings.target or info.address) if info else self._spelled(text)[0]
        if not (final and self.may(Right.SEND, final)):
            raise self.refusal(Right.SEND, text)

    def with_checked_target(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The settings, with an alias's target resolved and checked.

        The node's own senders follow an alias unchecked, so aiming one takes the send right.
        """
        text = settings.get("target")
        if not (text and isinstance(text, str)):
            return settings
        target = self.resolve(text, Right.SEND).address
        self.require(Right.SEND, target, text)
        return settings | {"target": target}

    def shown(self, info: QueueInfo) -> QueueInfo:
        """The queue's description, without an alias's target that is hidden from the user."""
        if info.settings.target and not self.account.sees(info.settings.target):
            return replace(info, settings=replace(info.settings, target=""))
        return info

    def make_temporary(self, make: Callable[[], Queue]) -> Queue:
        """Makes a temporary queue with `make`, as this user's own."""

        def alive(addresses: Iterable[str]) -> set[str]:
            return {info.address for info in self.node.describe(addresses)}

        self.check()
        return self.account.make_temporary(make, alive)

    def _look_up(self, text: str) -> QueueInfo | None:
        self.check()
        parse_address(text)
        try:
            return next(iter(self.node.describe([text])), None)
        except InvalidAddress:  # it counts the queues that share a label, hidden ones included
            if self.is_admin:
                raise
            return None

    def _spelled(self, text: str) -> tuple[str, bool]:
        """The address that the queue would have, if the text tells, and whether it is far."""
        address = parse_address(text)
        here = (fold(self.node.name), *ITSELF)
        if isinstance(address.node, str) and fold(address.node) not in here:
            return f"{address.node}\\{address.path}", True
        if address.path and address.part:
            return f"{address.path};{address.part}", False
        return address.path, False

    def _lacks_encryption(self, address: str) -> bool:
        """Whether the queue, or one that it belongs to, demands TLS that this connection lacks."""
        if self._encrypted:
            return False
        covering = self.node.describe(lineage(address) - {SYSTEM})
        return any(info.settings.require_encryption for info in covering)

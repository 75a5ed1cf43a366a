"""A node, as one user may use it."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from engine.api.actions import Actions
from engine.api.node import Node
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.api.watcher import WATCHED_BODY_BYTES, Watcher
from engine.model.actions import NodeSettings
from engine.model.activity import HistoryEntry, Step, Vitals
from engine.model.address import TOPIC, check_name, parse_address
from engine.model.clients import Client, Clients
from engine.model.message import Message
from engine.model.queues import Access, QueueInfo
from engine.model.rights import Right
from engine.service.guard import definitions
from engine.service.guard.access_checker import AccessChecker
from engine.service.guard.actions import GuardedActions
from engine.service.guard.closed import closed, hosting_only
from engine.service.guard.queue import GuardedQueue
from engine.service.guard.watcher import GuardedWatcher
from engine.service.users import Users

_RIGHTS = {Access.RECEIVE: Right.RECEIVE, Access.SEND: Right.SEND, Access.PEEK: Right.PEEK}


@closed(
    "check_writable",
    "list_queues",
    "list_topics",
    "find_queues",
    "exists",
    "delete_queue",
    "reply",
    "require",
    "why_not",
    "routing",
    "firehose",
    "watch_firehose",
    "alarms",
    "host_in_use",
    "is_backup",
)
class GuardedNode(Node):
    """A node that checks the user's rights at each use."""

    location = ""  # where the file lies is no client's business
    claim = give_up = claimant = back_up = check = visit = hosting_only
    channels = property(hosting_only)

    def __init__(self, checker: AccessChecker, users: Users) -> None:
        self.name = checker.node.name
        self.guid = checker.node.guid
        self._checker = checker
        self._node = checker.node
        self._users = users

    @property
    def read_only(self) -> bool:
        return self._node.read_only

    @read_only.setter
    def read_only(self, wanted: bool) -> None:
        self._node.read_only = wanted or self._users.node.read_only

    def close(self) -> None:
        self._checker.close()

    def create_queue(self, address: str, **settings: Any) -> Queue:
        self._checker.require(Right.MANAGE, parse_address(address).path or address)
        return self._guarded(
            self._node.create_queue(address, **self._checker.with_checked_target(settings))
        )

    def create_topic(self, name: str, **settings: Any) -> Queue:
        self._checker.require(Right.MANAGE, f"{TOPIC}\\{check_name(name)}")
        return self._guarded(
            self._node.create_topic(name, **self._checker.with_checked_target(settings))
        )

    def create_temporary_queue(self, **settings: Any) -> Queue:
        make = partial(
            self._node.create_temporary_queue, **self._checker.with_checked_target(settings)
        )
        return self._guarded(self._checker.make_temporary(make))

    def create_temporary_topic(self, **settings: Any) -> Queue:
        make = partial(
            self._node.create_temporary_topic, **self._checker.with_checked_target(settings)
        )
        return self._guarded(self._checker.make_temporary(make))

    def open(
        self, address: str, *, access: Access | str | None = None, exclusive: bool = False
    ) -> Queue:
        checker, rights = self._checker, _rights_for(access, exclusive)
        info = checker.resolve(address, next(iter(rights), None))
        for right in rights:
            checker.permit(right, info.settings.target or info.address, address)
        opening: dict[str, Any] = {"access": access, "exclusive": exclusive}
        if info.settings.target is None:
            return self._guarded(self._node.open(info.address, **opening))
        alias = GuardedQueue(self, checker, self._node.open(info.address), **opening)
        if access or exclusive:  # it counts as open from now on
            alias.permits.handle(None)
        return alias

    def describe(self, addresses: Iterable[str] | None = None) -> list[QueueInfo]:
        checker = self._checker
        checker.check()
        if checker.is_admin:
            return self._node.describe(addresses)
        if addresses is None:
            found = [info for info in self._node.describe() if checker.account.sees(info.address)]
        else:
            found = [*{info.guid: info for info in map(checker.find, addresses) if info}.values()]
        return list(map(checker.shown, found))

    def transaction(self) -> Transaction:
        """Begins a transaction, which can hold only what guarded queues let into it."""
        self._checker.check()
        return self._node.transaction()

    def release(self, holder: int) -> int:
        self._checker.require_admin("release someone's transaction")
        return self._node.release(holder)

    def history(self, message_id: str) -> list[HistoryEntry]:
        self._checker.check()
        entries = self._node.history(message_id)
        if self._checker.is_admin:
            return entries
        may_peek = partial(self._checker.may, Right.PEEK)
        if not any(each.queue and may_peek(each.queue) for each in entries):
            return []
        return [  # what happened on other nodes names no queue
            replace(each, why="")
            if each.step is Step.MOVED and not may_peek(each.why.removeprefix("To ")[:-1])
            else each
            for each in entries
            if not each.queue or may_peek(each.queue)
        ]

    def related(
        self, message: Message, among: Iterable[str] | None = None
    ) -> Iterator[tuple[str, Message]]:
        self._checker.check()
        return (
            each for each in self._node.related(message, among) if self._checker.may_read(each[0])
        )

    def watch(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher:
        self._checker.check()
        return GuardedWatcher(self._checker, self._node.watch(max_body=max_body))

    def ping(self, timeout: float = 2.0) -> float:
        self._checker.check()
        return self._node.ping(timeout)

    @property
    def actions(self) -> Actions:
        return GuardedActions(self, self._checker)

    def settings(self) -> NodeSettings:
        self._checker.check()
        settings = self._node.settings()
        return settings if self._checker.is_admin else replace(settings, report_queue=None)

    def configure(self, **settings: Any) -> NodeSettings:
        self._checker.require_admin("change the node's settings")
        return self._node.configure(**settings)

    def vitals(self) -> dict[str, Vitals]:
        self._checker.check()
        found = self._node.vitals().items()
        return {address: each for address, each in found if self._checker.may(Right.PEEK, address)}

    def clients(self, queue: str | None = None) -> Clients:
        if queue is None:
            self._checker.require_admin("see all of the node's clients")
            return self._node.clients()
        info = self._checker.resolve(queue, Right.PEEK)
        self._checker.permit(Right.PEEK, info.settings.target or info.address, queue)
        may_peek, listed = partial(self._checker.may, Right.PEEK), self._node.clients(info.address)
        shown = (  # the subscriptions of a topic have rights of their own
            replace(each, subscriptions=uses, unacknowledged=None)
            for each in listed
            if (uses := tuple(use for use in each.subscriptions if may_peek(use.queue)))
        )
        return listed if self._checker.is_admin else Clients(tuple(shown))

    def close_client(self, client: Client) -> bool:
        self._checker.require_admin("close a client's connection")
        return self._node.close_client(client)

    def definitions(self, kind: str) -> dict[str, str]:
        return definitions.read(self._checker, self._users, kind)

    def define(self, kind: str, name: str, definition: str | None, logged: bool = True) -> None:
        """Stores or removes a definition, and logs that whatever `logged` says."""
        self.check_writable()
        definitions.write(self._checker, self._users, kind, name, definition)

    def _guarded(self, queue: Queue) -> Queue:
        return GuardedQueue(self, self._checker, queue)


def _rights_for(access: Access | str | None, exclusive: bool) -> list[Right]:
    """The rights that an opening needs. An invalid access is left for the node to refuse."""
    named = Access.__members__.get(access.upper()) if isinstance(access, str) else access
    implied = Access.RECEIVE if exclusive else Access(0)
    wanted = named if isinstance(named, Access) else implied
    return [right for needs, right in _RIGHTS.items() if needs in wanted]

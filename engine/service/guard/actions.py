"""The steps of administration, as one user may take them."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from engine.api.actions import Actions, Revivals
from engine.api.node import Node
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.model.actions import Action, Arrivals, Doubt, Peer, Settlement, Verb
from engine.model.classes import MessageClass
from engine.model.errors import AccessDenied, InvalidSetting, NothingToUndo
from engine.model.message import Message
from engine.model.rights import Right
from engine.service.guard import log
from engine.service.guard.access_checker import AccessChecker
from engine.service.guard.closed import closed, hosting_only
from engine.service.guard.permits import Permits
from engine.service.guard.queue import GuardedQueue
from engine.service.guard.scope import GIVING, RELAYING, TAKING, Scope

_KEPT_ACTIONS = 1000
_SEARCHED_ENTRIES = 10_000
_IMPORTING = frozenset({Verb.IMPORT})


@closed("recover", "replace", "undo_run")
class GuardedActions(Actions):
    """Actions that check the user's rights at each step.

    A step must keep to what its action's entry says, since undo is allowed by that entry.
    """

    forward = hosting_only

    def __init__(self, node: Node, checker: AccessChecker) -> None:
        self.user = checker.account.name
        self._node = node
        self._checker = checker
        self._actions = checker.node.actions

    def log(self, limit: int = 1000) -> list[Action]:
        found = self._actions.log(limit)
        if len(found) == limit < _SEARCHED_ENTRIES and not self._checker.is_admin:
            found = self._actions.log(_SEARCHED_ENTRIES)
        return log.shown(self._checker, found)[:limit]

    def reversible(self) -> list[Action]:
        return log.shown(self._checker, self._actions.reversible())

    def transaction(self) -> Transaction:
        self._checker.check()
        return self._actions.transaction()

    def begin(self, verb: Verb, queue: Queue, detail: str = "", peer: Peer | None = None) -> int:
        if verb not in TAKING | GIVING:
            raise InvalidSetting(f"Only the node begins a “{verb}”.")
        own = self._permits(queue).handle(Right.RECEIVE if verb in TAKING else Right.SEND)
        if verb in RELAYING and detail and not peer and (target := self._checker.find(detail)):
            detail = self._checker.shown(target).settings.target or target.address
        disarmed = log.disarmed(peer, self.user) if peer else None
        action = self._actions.begin(verb, own, detail, disarmed)
        begun = self._checker.account.begun
        begun[action] = Scope.of(verb, own.address, detail, bool(peer))
        for old in list(begun)[:-_KEPT_ACTIONS]:
            begun.pop(old, None)
        return action

    def remove(
        self, action: int, queue: Queue, keys: Sequence[int], transaction: Transaction | None = None
    ) -> tuple[int, int]:
        own = self._permits(queue).handle(Right.RECEIVE)
        self._check_scope(action, TAKING, own)
        return self._actions.remove(action, own, keys, transaction)

    def relay(
        self, action: int, queue: Queue, keys: Sequence[int], to: Queue, revivals: Revivals = None
    ) -> tuple[int, int]:
        source, target = self._ends(action, queue, to)
        return self._actions.relay(action, source, keys, target, revivals)

    def replace_many(
        self, action: int, queue: Queue, new: Mapping[int, Message], to: Queue
    ) -> tuple[int, list[str]]:
        source, target = self._ends(action, queue, to)
        self._permits(to).check_admin_queues(new.values())
        return self._actions.replace_many(action, source, new, target)

    def hold(self, queue: Queue, keys: Sequence[int], transaction: Transaction) -> list[Message]:
        return self._actions.hold(self._permits(queue).handle(Right.RECEIVE), keys, transaction)

    def put(self, action: int, queue: Queue, messages: Sequence[Message]) -> None:
        self._actions.put(action, *self._incoming(action, GIVING, queue, messages))

    def note_step(
        self, action: int, queue: Queue, doubt: Doubt | None, transaction: Transaction
    ) -> None:
        own = self._permits(queue).handle(Right.RECEIVE)
        self._check_scope(action, RELAYING, own)
        if doubt and (doubt.action != action or len(doubt.keys) != len(doubt.names)):
            raise InvalidSetting("The note does not describe a step of that action.")
        self._actions.note_step(action, own, doubt, transaction)

    def doubts(self, queue: Queue) -> list[Doubt]:
        return self._actions.doubts(self._permits(queue).handle(Right.RECEIVE))

    def arrivals(self, action: int, queue: Queue, before: int, count: int) -> Arrivals:
        own = self._permits(queue).handle(Right.SEND)
        return self._actions.arrivals(action, own, before, count)

    def settle(self, action: int, queue: Queue, batch: int, stored: list[int]) -> Settlement:
        own = self._permits(queue).handle(Right.RECEIVE)
        return self._actions.settle(action, own, batch, stored)

    def deliver(self, queue: Queue, messages: Sequence[Message]) -> None:
        own = self._permits(queue).handle(Right.SEND)
        self._actions.deliver(own, self._with_origin(queue, messages))

    def stage(self, action: int, queue: Queue, messages: Iterable[Message]) -> None:
        self._actions.stage(action, *self._incoming(action, _IMPORTING, queue, messages))

    def publish(self, action: int, count: int) -> None:
        if scope := self._check_scope(action, _IMPORTING):
            self._checker.require(Right.SEND, scope.queue)
        self._actions.publish(action, count)

    def abandon(self, action: int) -> None:
        self._check_scope(action, _IMPORTING)
        self._actions.abandon(action)

    def undo_or_redo(self, action: int, undo: bool, progress: Progress) -> None:
        log.require_undo_rights(self._checker, action)
        self._actions.undo_or_redo(action, undo, progress)

    def batches(self, action: int) -> int:
        log.require_undo_rights(self._checker, action)
        return self._actions.batches(action)

    def reverse_batch(
        self, action: int, batch: int, undo: bool, only: list[int] | None = None, dry: bool = False
    ) -> list[int]:
        log.require_undo_rights(self._checker, action)
        return self._actions.reverse_batch(action, batch, undo, only, dry)

    def shelved(self, action: int, batch: int) -> list[int]:
        log.require_undo_rights(self._checker, action)
        return self._actions.shelved(action, batch)

    def restore_copies(self, action: int, progress: Progress) -> None:
        """Puts the originals back, which needs no right on the queue that they went to."""
        found = next((each for each in self.reversible() if each.id == action), None)
        if found is None or not found.has_copies:
            raise NothingToUndo(f"Node “{self._node.name}” has no copies of action {action}.")
        for right in (Right.RECEIVE, Right.SEND):
            self._checker.require(right, found.queue)
        self._actions.restore_copies(action, progress)

    def conclude(self, action: int, undo: bool, count: int, whole: bool) -> None:
        log.require_undo_rights(self._checker, action)
        self._actions.conclude(action, undo, count, whole)

    def empty_trash(self, actions: Iterable[int] | None, progress: Progress) -> None:
        wanted = None if actions is None else set(actions)
        chosen = [each for each in self.reversible() if wanted is None or each.id in wanted]
        for each in chosen:
            self._checker.require(Right.MANAGE, each.queue)
        if chosen or self._checker.is_admin:
            self._actions.empty_trash([each.id for each in chosen], progress)

    def _permits(self, queue: Queue) -> Permits:
        if not isinstance(queue, GuardedQueue) or queue.node is not self._node:
            raise InvalidSetting("The queue belongs to another connection.")
        return queue.permits

    def _ends(self, action: int, queue: Queue, to: Queue) -> tuple[Queue, Queue]:
        source = self._permits(queue).handle(Right.RECEIVE)
        target = self._permits(to).handle(Right.SEND)
        self._check_scope(action, RELAYING, source, target)
        return source, target

    def _incoming(
        self, action: int, verbs: frozenset[Verb], queue: Queue, messages: Iterable[Message]
    ) -> tuple[Queue, list[Message]]:
        own = self._permits(queue).handle(Right.SEND)
        self._check_scope(action, verbs, own)
        return own, self._with_origin(queue, messages)

    def _with_origin(self, queue: Queue, messages: Iterable[Message]) -> list[Message]:
        """The messages with this user as their sender. They keep their ids."""
        origin = {"sender": self.user, "source": self._node.name, "route": ()}
        return [
            replace(each, **origin, message_class=MessageClass.NORMAL, reason=None)
            for each in self._permits(queue).check_admin_queues(messages)
        ]

    def _check_scope(
        self,
        action: int,
        verbs: frozenset[Verb],
        queue: Queue | None = None,
        target: Queue | None = None,
    ) -> Scope | None:
        self._checker.check()
        scope = self._checker.account.begun.get(action)
        if self._checker.is_admin or (
            scope
            and scope.verb in verbs
            and (queue is None or queue.address == scope.queue)
            and (target is None or scope.target in (None, target.address))
        ):
            return scope
        raise AccessDenied(f"User “{self.user}” has begun no action {action} for this step.")

"""A message transaction. It may stay open for long, so it never keeps SQLite's write lock."""

import secrets
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar, TypeVarTuple, cast

from engine.api.transaction import Transaction
from engine.local.jobs import holds, undoing, unread
from engine.local.jobs.reading import whole_number
from engine.local.runtime.database import Database
from engine.local.runtime.owners import Owner
from engine.local.storage.session import Session
from engine.model import identity
from engine.model.activity import Held
from engine.model.errors import InvalidSetting, MessageNotFound, NodeError, TransactionAborted
from engine.model.message import Message

T = TypeVar("T")
Args = TypeVarTuple("Args")


class LocalTransaction(Transaction):
    """A transaction whose locked and staged messages are rows under its holder's number."""

    def __init__(self, database: Database, owner: Owner) -> None:
        self.database = database
        self.undoable = False  # whether its commits leave what was received in the Trash
        self._action: int | None = None  # that of its last such commit
        self._owner = owner
        self._mutex = threading.RLock()
        self._holder: int | None = None  # until it first holds something
        self._rejected: dict[int, str | None] = {}

    def run(
        self, job: Callable[[Session, *Args, int], T], *args: *Args, sync: bool | None = False
    ) -> T:
        """Runs a job that stages or locks messages. The commit's sync covers it later."""
        owner = self._owner.id()

        def joined(session: Session) -> tuple[T, int | None]:
            if self._holder is not None:
                holds.check(session, self._holder)
                return job(session, *args, self._holder), self._holder
            holder = secrets.randbits(52) + 1
            result = job(session, *args, holder)
            if result == []:  # a receive that found nothing
                return result, None
            holds.begin(session, holder, owner)
            return result, holder

        with self._mutex:
            result, self._holder = self.database.write(joined, sync=sync)
        return result

    def commit(self, only: Iterable[Message] | None = None) -> None:
        with self._mutex:
            if self.undoable:
                self._end(only, self._commit_undoably)
            else:
                self._end(only, partial(holds.commit, rejected=self._rejected))

    def commit_unread(self, keeper: Transaction) -> list[int]:
        if not isinstance(keeper, LocalTransaction) or keeper.database is not self.database:
            raise InvalidSetting("The transaction belongs to another connection.")
        if keeper is self:
            raise InvalidSetting("A transaction cannot keep what it commits; give another.")
        with self._mutex:
            if self._holder is None:
                return []
            try:
                kept = keeper.run(holds.commit, self._holder, None, self._rejected, sync=None)
            except TransactionAborted:
                self.rollback()  # it may be the keeper that was released
                raise
            self._reset()
        return kept

    def let_go(self, keys: Iterable[int]) -> None:
        with self._mutex:
            if self._holder is not None:
                self.run(unread.let_go, list(keys))

    def rollback(self, only: Iterable[Message] | None = None) -> None:
        with self._mutex:
            try:
                self._end(only, holds.roll_back)
            except NodeError:
                if only is None and (holder := self._holder):
                    self.database.pending_cleanups.add(
                        lambda session: holds.roll_back(session, holder, None)
                    )
                    self._reset()
                raise

    def reject(self, message: Message, reason: str | None = None) -> None:
        with self._mutex:
            if not (
                self._holder and self.database.read(holds.is_locked, self._holder, message.key)
            ):
                raise MessageNotFound(holds.NOT_HELD)
            self._rejected[message.key] = identity.printable(str(reason)[:1000]) if reason else None

    def adopt(self, holder: Transaction, messages: Iterable[Message]) -> None:
        is_ours = isinstance(holder, LocalTransaction) and holder.database is self.database
        if not (is_ours and (giver := cast(LocalTransaction, holder)._holder)):
            raise MessageNotFound(holds.NOT_HELD)
        self.run(holds.hand_over, giver, [message.key for message in messages])

    def held(self, limit: int = 1000) -> list[Held]:
        limit = whole_number(limit, "The limit")
        with self._mutex:
            return self.database.read(holds.held_by, self._holder, limit) if self._holder else []

    def _commit_undoably(self, session: Session, holder: int, keys: list[int] | None) -> None:
        self._action = undoing.commit_undoably(session, holder, keys, self._rejected, self._action)

    def _end(
        self,
        only: Iterable[Message] | None,
        job: Callable[[Session, int, list[int] | None], object],
    ) -> None:
        keys = None if only is None else [message.key for message in only]
        if self._holder is None:
            if keys:
                raise MessageNotFound(holds.NOT_HELD)
            return
        try:
            self.database.write(job, self._holder, keys, sync=None)
        except TransactionAborted:
            self._reset()
            raise
        if keys is None:
            self._reset()
        for key in keys or ():
            self._rejected.pop(key, None)

    def _reset(self) -> None:
        self._holder = None
        self._rejected.clear()

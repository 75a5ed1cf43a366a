"""Carries batches across. A message leaves its source only once the target has confirmed it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from engine.api.actions import STEP_MESSAGES
from engine.api.node import Node
from engine.api.queue import Queue
from engine.api.resource import Resource
from engine.api.transaction import Transaction
from engine.model.errors import (
    BadSignature,
    InvalidMessage,
    MessagingError,
    PartlyStored,
    QueueFull,
)
from engine.model.message import Message
from engine.model.queues import Access
from engine.operations.reading import in_steps
from engine.service.bridges.ends import EndConnection, check_pair, check_source, room_in
from engine.service.bridges.intakes import Intake
from engine.service.bridges.model import Bridge
from engine.service.onward import onward
from engine.service.triggers.effect import mention

MOST_PASSES = 3  # so that a message which someone has moved back by hand crosses again
IDLE_CHECK_SECONDS = 5.0


class RetryLater(Exception):
    """One end has failed. A later step may succeed."""


class BridgeStuck(Exception):
    """The target can never take the next message, which is back in its source."""


class Flow(Resource):
    """Moves one bridge's messages, a batch at each `step`.

    While the target fails, the batch stays held: a broker counts each return against a limit.
    """

    def __init__(self, node: Node, name: str, bridge: Bridge, stopping: threading.Event) -> None:
        self.carried = 0
        self._mark = f"{name}@{node.guid.hex[:8]}"
        self._selector = bridge.selector
        self._stopping = stopping
        self._source = EndConnection(node, bridge.source, Access.RECEIVE)
        self._target = EndConnection(node, bridge.target, Access.SEND)
        self._intake: Intake | None = None
        self._transaction: Transaction | None = None
        self._held: list[Message] = []
        self._is_idle = False
        self._size = STEP_MESSAGES  # of one delivery; after a refusal it doubles from 1
        self._pair: tuple[Queue, Queue] | None = None  # which `check_pair` has passed
        self._check_at = 0.0

    def step(self) -> None:
        """Carries one batch, or waits a moment for one."""
        if not self._held:
            self._take()
        elif self._transaction:
            with self._at_source():
                self._transaction.held(1)  # which raises if they have been taken from it meanwhile
        while self._held and not self._stopping.is_set():
            self._pass_on(next(in_steps(self._held[: self._size])))

    def backlog(self, reconnect: bool = False) -> int | None:
        """How many messages wait at the source, or None if it is out of reach."""
        if self._intake or reconnect:
            with suppress(RetryLater), self._at_source() as intake:
                return 0 if self._is_idle else intake.queue.depth() + len(self._held)
        return None

    def hang_up(self) -> None:
        """Closes both far nodes from any thread, which fails a step that waits for one."""
        self._target.hang_up()
        self._source.hang_up()

    def close(self) -> None:
        self._release()
        self._target.close()
        self._source.close()

    def _take(self) -> None:
        with self._at_source() as intake:
            self._is_idle = not intake.offers()
        if self._stopping.is_set() or (self._is_idle and time.monotonic() < self._check_at):
            return
        with self._at_target() as target:
            if self._pair != (intake.queue, target):
                check_pair(intake.queue, target)
                self._pair = intake.queue, target
            room = room_in(target)
        self._check_at = time.monotonic() + IDLE_CHECK_SECONDS
        if not self._is_idle:
            with self._at_source():
                self._transaction = self._transaction or intake.begin()
                self._held = intake.take(room, self._transaction)
            if not self._held:
                self._release()  # a search in vain holds what it has passed

    def _pass_on(self, some: list[Message]) -> None:
        with self._at_target() as target:
            try:
                target.node.actions.deliver(target, list(map(self._onward, some)))
            except PartlyStored as error:
                self._size = 1
                self._commit([some[position] for position in error.stored])
                raise
            except (InvalidMessage, BadSignature, QueueFull) as error:
                self._size = 1
                if len(some) > 1:  # those before the one at fault are to go
                    return
                if isinstance(error, QueueFull):
                    raise
                self._release()
                raise BridgeStuck(f"It stopped at {mention(some[0])}. {error}") from None
        self._size = min(2 * self._size, STEP_MESSAGES)
        self._commit(some)

    def _onward(self, message: Message) -> Message:
        message.check_whole()
        return replace(onward(message, "bridge", self._mark, MOST_PASSES), delivery_count=0)

    def _commit(self, stored: list[Message]) -> None:
        assert self._transaction
        gone = {id(each) for each in stored}
        self._held = [each for each in self._held if id(each) not in gone]
        if stored:
            with self._at_source() as intake:
                self._transaction.commit(stored if self._held or intake.is_midway else None)
        self.carried += len(stored)

    def _may_keep(self) -> bool:
        intake, transaction = self._intake, self._transaction
        return bool(self._held and intake and transaction and intake.may_keep(transaction))

    def _release(self) -> None:
        transaction, self._transaction, self._held = self._transaction, None, []
        if transaction:
            with suppress(MessagingError):  # they then go back as the connection ends
                transaction.rollback()

    @contextmanager
    def _at_source(self) -> Iterator[Intake]:
        try:
            with self._source.opened() as queue:
                if self._intake is None:
                    check_source(queue, self._selector)
                    self._intake = Intake.of(queue, self._selector, self._stopping)
                yield self._intake
        except MessagingError as error:
            self._intake, self._is_idle = None, False
            self._release()
            raise RetryLater(f"At the source: {error}") from None

    @contextmanager
    def _at_target(self) -> Iterator[Queue]:
        try:
            with self._target.opened() as queue:
                yield queue
        except MessagingError as error:
            self._check_at = 0.0
            if not self._may_keep():
                self._release()
            raise RetryLater(f"At the target: {error}") from None

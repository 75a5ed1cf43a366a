"""Moves or copies messages to another queue. Each step is one message transaction."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import islice

from engine.api.actions import STEP_MESSAGES
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.model.errors import AccessDenied, InvalidMessage, MessagingError, QueuePaused
from engine.model.message import Message
from engine.model.wording import counted
from engine.operations.reading import in_steps, messages_at
from engine.service.onward import onward
from engine.service.triggers.effect import SetAside, TakingEffect, TriggerContext
from engine.service.triggers.model import Forward, Outcome
from engine.service.worker import RETRY_SECONDS

# Reads the first of the keys' messages, and says how many keys that has dealt with.
_Read = Callable[[list[int], Transaction], tuple[list[Message], int]]


class ForwardEffect(TakingEffect):
    """Moves or copies messages to the action's queue, and keeps trying if that fails."""

    step = STEP_MESSAGES

    def __init__(self, context: TriggerContext, action: Forward) -> None:
        super().__init__(context)
        self._action = action
        self._target: Queue | None = None
        self._unreported = 0
        self._size = 1  # it doubles while all goes well, so that a nearly full target is filled

    def see(self, messages: Sequence[Message]) -> None:
        self._forward([each.key for each in messages], self._fetch, lambda *_: None)

    def take(self, keys: list[int], set_aside: SetAside) -> None:
        self._forward(keys, self._hold, set_aside)

    def close(self) -> None:
        if self._target:
            self._target.close()
        self._target = None

    def _forward(self, keys: list[int], read: _Read, set_aside: SetAside) -> None:
        context = self.context
        while keys and not context.stopping.is_set():
            some = keys[: self._size]
            try:
                keys = keys[self._send(some, read) :]
                self._size = min(self.step, self._size * 2)
            except MessagingError as error:
                self._size = 1
                if len(some) > 1:
                    continue
                if isinstance(error, InvalidMessage):
                    set_aside(keys.pop(0), math.inf)
                    self._fail(f"A message was not forwarded. {error}")
                    continue
                self.close()  # the target may come back as another queue of the same name
                context.queue.info()  # which raises if it is the source that has gone
                self._fail(f"{error} It keeps trying.")
                context.stopping.wait(RETRY_SECONDS)
        self._report_count()

    def _fail(self, text: str) -> None:
        self._report_count()
        self.context.report(Outcome.FAILED, text)

    def _report_count(self) -> None:
        count, self._unreported = self._unreported, 0
        if count:
            verb = "Copied" if self._action.copy else "Moved"
            self.context.report(Outcome.DONE, f"{verb} {counted(count)} to “{self._action.to}”.")

    def _send(self, keys: list[int], read: _Read) -> int:
        queue = self.context.queue
        target = self._target = self._target or queue.node.open(self._action.to)
        if target.address == queue.address:
            raise AccessDenied(f"“{queue.address}” cannot be forwarded to itself.")
        with queue.node.transaction() as transaction:
            messages, looked_at = read(keys, transaction)
            passing = [onward(each, "trigger", self.context.name) for each in messages]
            queue.node.actions.forward(target, passing, transaction)
        self._unreported += len(messages)
        return looked_at

    def _hold(self, keys: list[int], transaction: Transaction) -> tuple[list[Message], int]:
        # Unlike a receive, this counts no delivery, so a full target makes no dead letters.
        queue = self.context.queue
        if queue.info().settings.receive_paused:
            raise QueuePaused(f"Receiving from “{queue.address}” is paused.")
        held = queue.node.actions.hold(queue, keys, transaction)
        return held, bisect_right(keys, held[-1].key) if held else len(keys)

    def _fetch(self, keys: list[int], _: Transaction) -> tuple[list[Message], int]:
        for messages in islice(in_steps(messages_at(self.context.queue, keys)), 1):
            looked_at = keys.index(messages[-1].key) + 1
            if looked_at == len(messages):
                return messages, looked_at
        raise InvalidMessage("It left the queue too long ago to be read.")

"""One trigger at work: a thread that watches its queue, and decides when it fires."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from engine.api.node import Node
from engine.api.queue import Queue
from engine.api.watcher import Watcher
from engine.model.errors import AccessDenied, QueueNotFound
from engine.model.events import Arrived, Change, Event, Missed, QueueChanged
from engine.model.message import Message
from engine.model.queues import Access, QueueKind
from engine.model.wording import counted
from engine.query.selectors import body_needed, compile_selector
from engine.service.triggers.effect import Effect, NotifyEffect, TakingEffect, TriggerContext
from engine.service.triggers.forwarding import ForwardEffect
from engine.service.triggers.model import Firing, Forward, Outcome, Run, Trigger, When
from engine.service.triggers.programs import RunEffect
from engine.service.triggers.waiting import WaitingMessages
from engine.service.worker import RETRY_SECONDS, Worker

Fired = Callable[[Firing], object]


class RunningTrigger(Worker):
    """Runs one trigger, which sees all that arrives from now on. After a failure it starts anew."""

    def __init__(self, node: Node, name: str, trigger: Trigger, fired: Fired) -> None:
        super().__init__("trigger")
        self._node = node
        self._name = name
        self._trigger = trigger
        self._fired = fired
        self._failure: str | None = None  # if that is what was reported last
        self._watcher: Watcher | None = None
        self._begun = threading.Event()
        self.start()
        self._begun.wait()

    def work(self) -> None:
        with ExitStack() as stack:
            self._watch(stack)
        self.stopping.wait(RETRY_SECONDS)

    def recover(self, error: Exception) -> None:
        self._report(Outcome.FAILED, str(error))
        self._begun.set()
        self.stopping.wait(RETRY_SECONDS)

    def interrupt(self) -> None:
        if watcher := self._watcher:
            watcher.close()

    def close(self) -> None:
        super().close()
        if self._failure:  # so that it is not thought to be failing still
            self._report(Outcome.DONE, "Stopped.")

    def _report(self, outcome: Outcome, text: str) -> None:
        if text != self._failure:
            self._failure = text if outcome is Outcome.FAILED else None
            self._fired(Firing(self._name, outcome, text))

    def _watch(self, stack: ExitStack) -> None:
        trigger = self._trigger
        access = Access.RECEIVE if trigger.takes else Access.PEEK
        queue = stack.enter_context(self._node.open(trigger.queue, access=access))
        info = queue.info()
        if info.kind is QueueKind.TOPIC or info.settings.target:
            instead = "its target" if info.settings.target else "one of its subscriptions"
            raise AccessDenied(f"“{queue.address}” keeps no messages. Use {instead}.")
        if trigger.takes and info.settings.receive_paused:
            raise AccessDenied(f"Receiving from “{queue.address}” is paused.")
        context = TriggerContext(self._name, trigger, queue, self.stopping, self._report)
        effect = stack.enter_context(_effect(context))
        max_body = body_needed(trigger.selector)
        self._watcher = watcher = stack.enter_context(queue.watch(max_body=max_body))
        needs_count = trigger.takes or trigger.when is not When.EVERY
        waiting = WaitingMessages(queue, trigger) if needs_count else None
        if self._failure:
            self._report(Outcome.DONE, "Started again.")
        self._begun.set()
        if waiting is None:
            self._see(effect, self._arrivals(queue, watcher))
        elif trigger.takes and isinstance(effect, TakingEffect):
            self._take(effect, queue, watcher, waiting)
        else:
            self._see(effect, self._crossings(queue, watcher, waiting))

    def _see(self, effect: Effect, batches: Iterator[list[Message]]) -> None:
        for messages in batches:
            if messages and not self._node.read_only:
                effect.see(messages)

    def _arrivals(self, queue: Queue, watcher: Watcher) -> Iterator[list[Message]]:
        matches = compile_selector(self._trigger.selector) or bool
        while events := self._poll(queue, watcher):
            if missed := sum(each.count for each in events if isinstance(each, Missed)):
                self._report(Outcome.FAILED, f"It fell behind, and missed {counted(missed)}.")
            yield [e.message for e in events if isinstance(e, Arrived) and matches(e.message)]

    def _crossings(
        self, queue: Queue, watcher: Watcher, waiting: WaitingMessages
    ) -> Iterator[list[Message]]:
        """The messages with which the depth reaches the threshold."""

        def head() -> list[Message]:
            if isinstance(self._trigger.action, Forward):  # it may have been copied before
                return []
            return list(queue.browse(self._trigger.selector, limit=1, max_body=0))

        if waiting.reached:
            yield head()
        while events := self._poll(queue, watcher):
            crossing = []
            for event in events:
                was_reached = waiting.reached
                waiting.note(event)
                if waiting.reached and not was_reached:
                    crossing += [event.message] if isinstance(event, Arrived) else head()
            yield crossing

    def _take(
        self, effect: TakingEffect, queue: Queue, watcher: Watcher, waiting: WaitingMessages
    ) -> None:
        """Takes messages each time the threshold is reached, until nothing that matches is left."""
        keys: list[int] = []
        while not (self.stopping.is_set() or self._node.read_only):
            patience = waiting.readmit()
            if keys or waiting.reached:
                keys = waiting.pop(effect.step)
            if keys:
                effect.take(keys, waiting.set_aside)
            for event in self._poll(queue, watcher, 0 if keys else patience):
                waiting.note(event)

    def _poll(self, queue: Queue, watcher: Watcher, timeout: float | None = None) -> list[Event]:
        events = [] if self.stopping.is_set() else watcher.poll(timeout)
        if QueueChanged(queue.address, Change.DELETED) in events:
            raise QueueNotFound(f"“{queue.address}” has been deleted.")
        return events


def _effect(context: TriggerContext) -> Effect:
    match action := context.trigger.action:
        case Forward():
            return ForwardEffect(context, action)
        case Run():
            return RunEffect(context, action)
    return NotifyEffect(context)

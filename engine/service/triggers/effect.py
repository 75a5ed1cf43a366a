"""What a trigger does once it fires."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from engine.api.queue import Queue
from engine.api.resource import Resource
from engine.model.message import Message
from engine.model.wording import counted
from engine.service.triggers.model import Outcome, Trigger, When

SetAside = Callable[[int, float], object]  # a message's key, and for how many seconds


@dataclass(frozen=True)
class TriggerContext:
    name: str
    trigger: Trigger
    queue: Queue
    stopping: threading.Event
    report: Callable[[Outcome, str], object]


class Effect(Resource):
    def __init__(self, context: TriggerContext) -> None:
        self.context = context

    def see(self, messages: Sequence[Message]) -> None:
        """Acts on messages, given without their bodies, and leaves them where they are."""
        raise NotImplementedError

    def close(self) -> None:
        pass


class TakingEffect(Effect):
    step = 1  # how many messages it likes to be given at a time

    def take(self, keys: list[int], set_aside: SetAside) -> None:
        """Takes those that are still there out of the queue."""
        raise NotImplementedError


class NotifyEffect(Effect):
    def see(self, messages: Sequence[Message]) -> None:
        """Arrivals share a notice, but each time that a threshold is reached has its own."""
        is_shared = self.context.trigger.when is When.EVERY
        for some in [messages] if is_shared else ([each] for each in messages):
            self._notify(some)

    def _notify(self, messages: Sequence[Message]) -> None:
        trigger, queue = self.context.trigger, f"“{self.context.queue.address}”"
        noun = "matching message" if trigger.selector else "message"
        if trigger.when is When.DEPTH:
            text = f"{queue} has reached {counted(trigger.depth, noun)}"
        elif trigger.when is When.FIRST:
            text = f"A {noun} is waiting in {queue}"
        else:
            text = f"{counted(len(messages), noun)} arrived in {queue}"
        label = messages[0].label if len(messages) == 1 and trigger.when is not When.DEPTH else ""
        self.context.report(Outcome.NOTICE, f"{text}: {label}" if label else f"{text}.")


def mention(message: Message) -> str:
    return f"“{message.label}”" if message.label else f"message {message.id}"

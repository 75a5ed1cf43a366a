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
    """What an effect knows of its trigger, and how it reports."""

    name: str
    trigger: Trigger
    queue: Queue
    stopping: threading.Event
    report: Callable[[Outcome, str], object]


class Effect(Resource):
    """Carries out a trigger's action."""

    def __init__(self, context: TriggerContext) -> None:
        self.context = context

    def see(self, messages: Sequence[Message]) -> None:
        """Acts on messages, given without their bodies, and leaves them where they are."""
        raise NotImplementedError

    def close(self) -> None:
        pass


class TakingEffect(Effect):
    """An effect that can also take messages out of the queue."""

    step = 1  # how many messages it likes to be given at a time

    def take(self, keys: list[int], set_aside: SetAside) -> None:
        """Acts on the messages with these keys that are still there, and takes them out."""
        raise NotImplementedError


class NotifyEffect(Effect):
    """Tells the user."""

    def see(self, messages: Sequence[Message]) -> None:
        """Reports one notice for all arrivals, or one for each time a threshold is reached."""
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
    """Names a message in a sentence: by its label, or else by its id."""
    return f"“{message.label}”" if message.label else f"message {message.id}"

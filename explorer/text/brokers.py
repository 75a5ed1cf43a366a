"""What is said of brokers, in the window and on the command line alike."""

from engine import QueueInfo
from engine.api.routing import Binding
from engine.model.typed_text import value_text
from explorer.text.wording import counted

WITHHELD = "(withheld by the broker)"
CONSUMERS_LOSE = "What consumers hold unacknowledged is lost, with no copy."


def exchange_name(name: str) -> str:
    return name or "(default)"


def target_text(binding: Binding) -> str:
    return f"{'the exchange ' * binding.to_exchange}“{binding.destination}”"


def arguments_text(binding: Binding) -> str:
    return ", ".join(f"{name} = {value_text(each)}" for name, each in binding.arguments.items())


def count_text(info: QueueInfo, count: str) -> str:
    """One of a queue's counts, or a question mark if the broker did not tell it."""
    number = info.known(count)
    return "?" if number is None else f"{number:,}"


def messages_text(info: QueueInfo, count: str = "depth") -> str:
    """One of a queue's counts as a number of messages, which may be unknown."""
    number = info.known(count)
    return "an unknown number of messages" if number is None else counted(number)

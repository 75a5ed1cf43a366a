"""What is said of brokers, in the window and on the command line alike."""

from engine import QueueInfo
from engine.api.routing import Binding
from engine.model.typed_text import value_text

WITHHELD = "(withheld by the broker)"


def exchange_name(name: str) -> str:
    """An exchange's name, or "(default)" for the nameless one."""
    return name or "(default)"


def target_text(binding: Binding) -> str:
    """Names what a binding leads to, for use in a sentence."""
    name = f"“{binding.destination}”"
    return f"the exchange {name}" if binding.to_exchange else name


def arguments_text(binding: Binding) -> str:
    """A binding's arguments in one line."""
    return ", ".join(f"{name} = {value_text(each)}" for name, each in binding.arguments.items())


def count_text(info: QueueInfo, count: str) -> str:
    """One of a queue's counts, or a question mark if the broker did not tell it."""
    number = info.known(count)
    return "?" if number is None else f"{number:,}"

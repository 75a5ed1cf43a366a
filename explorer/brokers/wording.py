"""What is said of brokers, in the window and on the command line alike."""

from engine.api.routing import Binding
from engine.model.typed_text import value_text

CONSUMERS_LOSE = "What consumers hold unacknowledged is lost, with no copy."


def exchange_name(name: str) -> str:
    return name or "(default)"


def target_text(binding: Binding) -> str:
    return f"{'the exchange ' * binding.to_exchange}“{binding.destination}”"


def arguments_text(binding: Binding) -> str:
    return ", ".join(f"{name} = {value_text(each)}" for name, each in binding.arguments.items())

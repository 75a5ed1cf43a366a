"""What is said of brokers, in the window and on the command line alike."""

from engine import QueueInfo, Schedule
from engine.api.routes import Route, RouteStep
from engine.api.routing import Binding, Exchange
from engine.model.typed_text import value_text
from engine.model.wording import counted
from explorer.text.wording import duration_text, rate_text

_MOST_NAMED = 5
_OUTCOMES = {True: "yes", False: "no", None: "unknown"}


def exchange_name(name: str) -> str:
    """An exchange's name, or "(default)" for the nameless one."""
    return name or "(default)"


def exchange_rates(exchange: Exchange) -> tuple[str, ...]:
    """How many messages come in and go out a second, with a question mark if that is unknown."""
    rates = exchange.rate_in, exchange.rate_out
    return tuple("?" if rate is None else rate_text(rate) for rate in rates)


def target_text(binding: Binding) -> str:
    """Names what a binding leads to, for use in a sentence."""
    name = f"“{binding.destination}”"
    return f"the exchange {name}" if binding.to_exchange else name


def arguments_text(binding: Binding) -> str:
    """A binding's arguments in one line."""
    return ", ".join(f"{name} = {value_text(each)}" for name, each in binding.arguments.items())


def route_text(route: Route) -> str:
    """A sentence that says which queues a message would reach."""
    if not route.queues:
        return "It reaches no queue." if route.is_certain else "Where it goes is unknown."
    named = ", ".join(f"“{name}”" for name in route.queues[:_MOST_NAMED])
    more = " and more" if len(route.queues) > _MOST_NAMED else ""
    doubt = "" if route.is_certain else " Whether it reaches others is unknown."
    return f"It reaches {counted(len(route.queues), 'queue')}: {named}{more}.{doubt}"


def step_cells(step: RouteStep) -> tuple[str, ...]:
    """A step of a route: its exchange, what it leads to, by what, whether it matches, and why."""
    to = rule = ""
    if binding := step.binding:
        to = destination_text(binding)
        rule = "(alternate)" if step.is_alternate else arguments_text(binding) or binding.key
    return exchange_name(step.exchange), to, rule, _OUTCOMES[step.matches], step.reason


def destination_text(binding: Binding) -> str:
    """Names what a binding leads to, for a cell of a table."""
    name = binding.destination
    return f"{exchange_name(name)} (exchange)" if binding.to_exchange else name


def repeat_text(schedule: Schedule) -> str:
    """How a scheduled message repeats, or "" if it is sent once."""
    words = [f"cron {schedule.cron}"] if schedule.cron else []
    if schedule.repeats:
        more = "without end" if schedule.repeats < 0 else counted(schedule.repeats, "more time")
        words.append(f"every {duration_text(schedule.period)}, {more}")
    return ", then ".join(words)


def count_text(info: QueueInfo, count: str) -> str:
    """One of a queue's counts, or a question mark if the broker did not tell it."""
    number = info.known(count)
    return "?" if number is None else f"{number:,}"

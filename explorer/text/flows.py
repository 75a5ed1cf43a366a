"""What is said of flows and unroutable messages, in the window and on the command line alike."""

from collections.abc import Iterable

from engine.api.flows import Flow, Hop, Kind, Stop, Way
from engine.api.routing import Exchange, Unrouted
from engine.model.typed_text import value_text
from engine.model.wording import counted
from explorer.text.brokers import count_text, exchange_name
from explorer.text.wording import rate_text

_MOST_NAMED = 3


def stop_title(stop: Stop) -> str:
    """The name of a queue, an exchange or a consumer, or "Nowhere"."""
    return "Nowhere" if stop.kind is Kind.NOWHERE else exchange_name(stop.name)


def stop_detail(flow: Flow, stop: Stop) -> str:
    """A stop's state in a few words."""
    host = flow.host
    if stop.kind is Kind.QUEUE:
        rate = host.rules[stop.name].rate_in
        return _with_rate(f"{count_text(host.queues[stop.name], 'depth')} ready", rate)
    if stop.kind is Kind.EXCHANGE:
        exchange = host.topology.exchanges.get(stop.name)
        if exchange is None:
            return "does not exist"
        if not (stop.name or stop == flow.focus):  # its rate is that of all queues
            return "exchange"
        return _with_rate(exchange.type, exchange.rate_in)
    if stop.kind is Kind.CONSUMER:
        count = flow.consumers[stop.name]
        return "consumer" if count == 1 else counted(count, "consumer")
    return "dropped"


def stop_label(flow: Flow, stop: Stop) -> str:
    """A stop's title with its state, for a cell of a table."""
    return f"{stop_title(stop)} ({stop_detail(flow, stop)})"


def stop_text(flow: Flow, stop: Stop) -> str:
    """A sentence or two about a stop."""
    host, name = flow.host, f"“{stop_title(stop)}”"
    if stop.kind is Kind.QUEUE:
        info, rules = host.queues[stop.name], host.rules[stop.name]
        limits = f" It has {' and '.join(rules.limits)}." if rules.limits else ""
        doubt = "" if rules.is_certain else " Not all its policies can be read."
        return (
            f"The {rules.type} queue {name}: {count_text(info, 'depth')} ready, "
            f"{counted(info.known('consumers'), 'consumer')}, "
            f"{_rates(rules.rate_in, rules.rate_out)}.{limits}{doubt}"
        )
    if stop.kind is Kind.CONSUMER:
        return f"The client {name}: {counted(flow.consumers[stop.name], 'consumer')}."
    if stop.kind is Kind.NOWHERE:
        return "RabbitMQ keeps no copy of what goes nowhere."
    if not (exchange := host.topology.exchanges.get(stop.name)):
        return f"The exchange {name} does not exist."
    kind = f"{exchange.type} exchange {name}" if exchange.name else "default exchange"
    doubt = " Its policy cannot be read." if exchange.unread_policy else ""
    return f"The {kind}: {_rates(exchange.rate_in, exchange.rate_out)}.{doubt}"


def hop_lines(flow: Flow, hop: Hop) -> list[str]:
    """What takes a hop, such as a binding's key. There are no words where all messages do."""
    if hop.binding:
        kind = flow.host.topology.exchanges[hop.source.name].type
        if not hop.source.name:
            return ["by name"]
        if kind == "headers":
            rules = hop.binding.arguments
            lines = [f"{name} = {value_text(rules[name])}" for name in rules if name != "x-match"]
            joiner = "or" if str(rules.get("x-match")).startswith("any") else "and"
            return [*lines[:1], *(f"{joiner} {line}" for line in lines[1:])]
        return [] if kind == "fanout" else [hop.key or "(empty key)"]
    if hop.way is Way.DELIVERY:
        return []
    if hop.way is Way.ALTERNATE:
        return [Way.NO_MATCH.value]
    start = "as" if hop.way is Way.DEAD_LETTERS else "for"
    return [hop.way.value, f"{start} {hop.key}"] if hop.key else [hop.way.value]


def warnings_of(flow: Flow) -> list[str]:
    """The flow's warnings, with those of its focus first."""
    stops = sorted(flow.warnings, key=lambda stop: stop != flow.focus)
    return [warning for stop in stops for warning in flow.warnings[stop]]


def unrouted_text(unrouted: Unrouted | None, exchanges: Iterable[Exchange]) -> str:
    """Says how many messages no queue took, and where they came from. "" if there were none."""
    if unrouted is None:
        return "The broker does not count unroutable messages."
    if not unrouted.count:
        return ""
    fates = {"dropped": unrouted.dropped, "returned to the publisher": unrouted.returned}
    counts = " and ".join(f"{count:,} {fate}" for fate, count in fates.items() if count)
    now = f"{rate_text(unrouted.rate)} a second now" if unrouted.rate else "none just now"
    sentences = [f"Unroutable in this virtual host: {counts}, {now}."]
    if publishers := [f"{name} ({each.count:,})" for name, each in unrouted.publishers.items()]:
        sentences.append(f"Sent by {_some(publishers)}.")
    if leaks := [f"“{exchange_name(name)}”" for name in unrouted.leaks(exchanges)]:
        sentences.append(f"More goes into {_some(leaks)} than comes out.")
    return " ".join(sentences)


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _with_rate(text: str, rate: float | None) -> str:
    return f"{text} · {rate_text(rate)}/s" if rate else text


def _rates(coming: float | None, going: float | None) -> str:
    if coming is None or going is None:
        return "rates unknown"
    return f"{rate_text(coming)} in and {rate_text(going)} out a second"

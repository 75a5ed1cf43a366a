"""The verb that lists, approves and runs a node's triggers."""

import signal
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import click
import msgspec

from engine import Node
from explorer.cli.common.approving import approve_entry
from explorer.cli.common.output import Output
from explorer.cli.common.tables import table
from explorer.cli.common.verb import verb
from explorer.cli.common.working import yes_option
from explorer.home import home
from explorer.text.wording import time_text

_POLL_SECONDS = 0.5  # on Windows, Ctrl-C does not interrupt a wait


@verb("triggers")
@click.argument("task", type=click.Choice(["list", "approve", "run"]), default="list")
@click.argument("name", required=False)
@yes_option
def triggers(node: Node, output: Output, task: str, name: str | None, yes: bool) -> None:
    """List the node's triggers, approve the one called NAME, or run them.

    "run" goes on until Ctrl-C, and prints firings, failures and alerts.
    """
    if (name is None) == (task == "approve"):
        raise click.UsageError("A NAME goes with “approve”, and only with that.")
    if name is not None:
        _approve(node, output, name, yes)
    elif task == "run":
        _run(node, output)
    else:
        _list(node, output)


def _list(node: Node, output: Output) -> None:
    from engine.service.definitions.supervisor import Register, ServiceList
    from engine.service.triggers.model import TRIGGERS
    from explorer.text.automation import runner_text, trigger_cells

    register = Register(node, TRIGGERS, home())
    service_list = ServiceList(register.entries(), node.claimant(register.claim_name))
    if output.as_json:
        for entry in service_list.entries:
            state = {"state": entry.state, "problem": entry.problem or None}
            definition = {"definition": msgspec.to_builtins(entry.value)}
            output.record(
                {"name": entry.name, **state, "runner": service_list.runner, **definition}
            )
        return
    rows = [(entry.name, entry.state, *trigger_cells(entry)) for entry in service_list.entries]
    lines = [*table(("Name", "State", "Queue", "When", "Action"), rows), runner_text(service_list)]
    output.lines(*filter(None, lines))


def _approve(node: Node, output: Output, name: str, yes: bool) -> None:
    from engine.service.definitions.supervisor import Register
    from engine.service.triggers.model import TRIGGERS
    from explorer.text.automation import particulars

    approve_entry(Register(node, TRIGGERS, home()), name, particulars, output, yes)


def _run(node: Node, output: Output) -> None:
    from engine.service.definitions.supervisor import ServiceList, ServiceState
    from engine.service.host import AlertsChanged, ServiceEvent, ServiceHost, TriggersChanged
    from engine.service.triggers.model import Firing, Trigger
    from explorer.cli.common.service_log import ServiceLog
    from explorer.text.automation import breach_text, runner_text

    log = ServiceLog()
    # Only this thread writes, so that a failure of the output ends the verb.
    writes: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def say(record: dict[str, Any], text: str) -> None:
        writes.put(partial(output.report, record, text))

    def say_who_runs(service_list: ServiceList[Trigger]) -> None:
        waiting = [entry.name for entry in service_list.having(ServiceState.UNAPPROVED)]
        malformed = [entry.name for entry in service_list.having(ServiceState.MALFORMED)]
        record = {"event": "runner", "runner": service_list.runner, "here": service_list.here}
        words = [runner_text(service_list) or "No trigger is on."]
        words += [f"“{name}” awaits approval." for name in waiting]
        words += [f"“{name}” is malformed." for name in malformed]
        say(record | {"unapproved": waiting, "malformed": malformed}, " ".join(words))

    def note(event: str, name: str, at: float, text: str) -> None:
        record = {"event": event, "name": name, "at": at, "text": text}
        say(record, f"{time_text(at)}  {event:6}  {name}  {text}")

    def report(event: ServiceEvent) -> None:
        match event:
            case TriggersChanged():
                say_who_runs(event.service_list)
            case Firing():
                note(event.outcome, event.trigger, event.at, event.text)
            case AlertsChanged():
                for breach in event.started:
                    note("alert", breach.name, breach.since, breach_text(breach))

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with ServiceHost(node, ["triggers", "alerts"], home=home(), report=report):
            while True:
                try:
                    writes.get(timeout=_POLL_SECONDS)()
                except Empty:
                    log.check(node)
    finally:
        signal.signal(signal.SIGTERM, before)

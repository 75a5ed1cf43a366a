"""Triggers and alerts in words, for the window and the command line alike."""

import math
from typing import Any

from engine.model.wording import counted
from engine.service.alerts import Alert, Breach, Measure
from engine.service.definitions.supervisor import Entry, ServiceList, ServiceState
from engine.service.triggers.model import Forward, Run, Trigger, When
from explorer.text.wording import duration_text, one_line


def condition_text(trigger: Trigger) -> str:
    """Says when a trigger fires."""
    when = {
        When.EVERY: "Every arrival",
        When.FIRST: "First arrival",
        When.DEPTH: f"Depth {trigger.depth:,}",
    }[trigger.when]
    return f"{when}, {one_line(trigger.selector)}" if trigger.selector else when


def action_text(trigger: Trigger) -> str:
    """Says what a trigger does."""
    match trigger.action:
        case Forward(to, copy):
            return f"{'Copy' if copy else 'Move'} to {one_line(to)}"
        case Run(command):
            return f"Run {' '.join(command)}"
    return "Notify"


def trigger_cells(entry: Entry[Trigger]) -> tuple[str, str, str]:
    """A trigger's queue, condition and action, or why it is malformed."""
    if trigger := entry.value:
        return one_line(trigger.queue), condition_text(trigger), action_text(trigger)
    return "", "", one_line(entry.problem)


def particulars(trigger: Trigger) -> list[str]:
    """Lists all that approving a trigger allows, a line each."""
    lines = [f"Queue: {one_line(trigger.queue)}", f"When: {condition_text(trigger)}"]
    if not isinstance(run := trigger.action, Run):
        return [f"Action: {action_text(trigger)}", *lines]
    program, *arguments = run.command
    return [
        f"Program: {program}",
        *(f"Argument {n} of {len(arguments)}: {each}" for n, each in enumerate(arguments, 1)),
        *lines,
        "Input: the message's body, headers and properties",
        f"The message: {'is received if it exits with 0' if run.receive else 'stays in its queue'}",
        f"Limits: {duration_text(run.timeout)} each, {run.at_once} at once",
    ]


def runner_text(service_list: ServiceList[Any], services: str = "triggers") -> str:
    """Says who runs a node's triggers or bridges, or "" if there is nothing to run."""
    if service_list.runner and not service_list.here:
        return f"{one_line(service_list.runner)} is running this node's {services}."
    if service_list.runner:
        return f"This process is running the node's {services}."
    if service_list.having(ServiceState.ON):
        return f"No process is running this node's {services}."
    return ""


def limit_text(alert: Alert) -> str:
    """An alert's limit, as in "10 messages or more"."""
    if alert.measure is Measure.AGE:
        return f"a message that has waited {duration_text(alert.limit)}"
    noun = "message" if alert.measure is Measure.DEPTH else "dead letter"
    return f"{counted(math.ceil(alert.limit), noun)} or more"


def breach_text(breach: Breach) -> str:
    """Says which queue has reached which limit."""
    return f"“{breach.queue}” has {limit_text(breach.alert)}."

"""Verbs that send and receive at a set rate."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from engine import InvalidMessage, Message, Node
from engine.model.typed_text import TYPES
from explorer.cli.common.composing import compose, message_options, reply_to_option
from explorer.cli.common.options import COUNT, SECONDS, address_argument, selector_option
from explorer.cli.common.output import Output
from explorer.cli.common.verb import together, verb
from explorer.cli.common.working import confirm, report, working, yes_option
from explorer.home import templates_path

if TYPE_CHECKING:
    from engine.operations.templates import Template

_TYPED_PATTERN = re.compile(rf"([^=]*):({'|'.join(TYPES)})=(.*\{{\{{.*)", re.DOTALL)

_pace_options = together(
    click.option("--rate", type=float, default=10, show_default=True, help="Messages a second."),
    click.option("--count", type=COUNT, metavar="N", help="End after this many messages."),
    click.option("--duration", type=SECONDS, help="End after this long."),
)


@verb("generate")
@address_argument
@_pace_options
@click.option("--template", metavar="NAME", help="Start from this saved template.")
@message_options
@reply_to_option
def generate(
    node: Node,
    output: Output,
    address: str,
    rate: float,
    count: int | None,
    duration: float | None,
    template: str | None,
    **options: Any,
) -> None:
    """Send messages at a set rate, until Ctrl-C or a limit.

    The body is TEXT, --file, that of --template, or else standard input. It, the label, the
    correlation id and the properties may hold {{counter}}, {{now}}, {{uuid}}, {{random 1 100}},
    {{pick a b c}} and {{letters 20}}.
    """
    from engine.operations import traffic

    queue, pace = node.open(address), traffic.Pace(rate, count, duration)
    make = _template(template, options).maker()
    with working(output, f"Sending to “{queue.address}”") as progress:
        traffic.generate(queue, make, pace, progress)
    report(output, progress, lambda sent: f"Sent {sent} to “{queue.address}”", queue=queue.address)


@verb("consume")
@address_argument
@_pace_options
@selector_option
@click.option("--fail", type=float, default=0, metavar="PERCENT", help="Roll this share back.")
@click.option("--reject", is_flag=True, help="Make dead letters of the failures instead.")
@yes_option
def consume(
    node: Node,
    output: Output,
    address: str,
    rate: float,
    count: int | None,
    duration: float | None,
    selector: str | None,
    fail: float,
    reject: bool,
    yes: bool,
) -> None:
    """Remove messages at a set rate, to test a sender.

    They are received and thrown away, which cannot be undone. It runs until Ctrl-C or a limit.
    """
    from engine.operations import traffic

    if reject and not fail:
        raise click.UsageError("--reject needs --fail, the share of messages to reject.")
    queue, pace = node.open(address), traffic.Pace(rate, count, duration)
    failures, name = traffic.Failures(fail, reject), queue.address
    confirm(f"Remove messages from “{name}” for good, {rate:,g} a second", yes)
    with working(output, f"Removing from “{name}”") as progress:
        traffic.consume(queue, pace, selector, failures, progress)
    report(
        output,
        progress,
        lambda received: f"Received {received} from “{name}”: {failures.words(progress.done)}",
        queue=name,
        failed=failures.among(progress.done),
    )


def _template(name: str | None, options: dict[str, Any]) -> "Template":
    """The saved template of that name, if any, with what the options give laid over it."""
    from engine.operations.template_folder import TemplateFolder
    from engine.operations.templates import Slot, Template

    saved = Template() if name is None else TemplateFolder(templates_path()).load(name)
    keeps_body = name is not None and all(
        options[each] is None for each in ("text", "file", "kind")
    )
    # A typed property with placeholders can be read only once they are filled in.
    found = {each: _TYPED_PATTERN.fullmatch(each) for each in options["properties"]}
    slots = {each[1]: Slot(each[2], each[3]) for each in found.values() if each}
    plain = tuple(each for each in options["properties"] if not found[each])
    options |= {"properties": plain, "text": "" if keeps_body else options["text"]}
    body, given = compose(**options)
    properties = saved.headers.get("properties", {}) | given.get("properties", {}) | slots
    headers = saved.headers | given | {"properties": properties}
    if isinstance(body, bytes) and b"{" in body:
        with suppress(InvalidMessage):  # a file that is no text is sent as it is
            text = Message(body, content_type=headers.get("content_type")).text
            body = text if "{{" in text else body
    return Template(saved.body if keeps_body else body, headers)

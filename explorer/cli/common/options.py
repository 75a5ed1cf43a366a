"""Options and kinds of value that several verbs take."""

import math
from collections.abc import Callable
from typing import Any

import click

from engine import InvalidSetting
from engine.model.limits import MAX_SECONDS
from engine.query.fields import parse_field, parse_fields
from explorer.cli.common.verb import Decorator, together


def _kind(name: str, parse: Callable[[str], Any], expected: str) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return parse(str(text))
        except ValueError:
            raise ValueError(f"“{text}” is not {expected}.") from None

    convert.__name__ = name  # Click shows it in the help
    return convert


def _seconds(text: str) -> float:
    if not 0 <= (seconds := float(text)) <= MAX_SECONDS:
        raise ValueError
    return seconds


def _timeout(text: str) -> float:
    return math.inf if text in ("forever", "inf") else _seconds(text)


SECONDS = _kind("seconds", _seconds, "a number of seconds, from 0 to 100 years")
TIMEOUT = _kind("seconds", _timeout, "a number of seconds or “forever”")
LIMIT = _kind("limit", lambda text: None if text == "none" else int(text), "a number or “none”")
HEX = _kind("hex", bytes.fromhex, "pairs of hex digits")
COUNT = click.IntRange(min=1)

address_argument = click.argument("address", metavar="QUEUE")
headers_option = click.option("--headers", is_flag=True, help="Leave out the body.")


def filter_option(name: str, help: str, required: bool = False) -> Decorator:
    """An option that narrows which messages a verb takes. Left empty, it would take them all."""

    def check(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
        if text is not None and not text.strip():
            raise click.UsageError(f"{name} is empty. Is a variable not set?")
        return text

    return click.option(name, help=help, required=required, callback=check)


def _parsing(parse: Callable[[str], Any]) -> Callable[..., Any]:
    """The callback for an option that names fields."""

    def callback(context: click.Context, option: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else parse(text)
        except InvalidSetting as error:
            raise click.BadParameter(str(error)) from None

    return callback


selector_option = filter_option("--selector", "Only messages that match this selector.")
columns_option = click.option(
    "--columns",
    metavar="FIELDS",
    callback=_parsing(parse_fields),
    help="Only these fields, such as '@label,region,$.total'.",
)
sort_options = together(
    click.option(
        "--sort",
        metavar="FIELD",
        callback=_parsing(parse_field),
        help="In the order of this field.",
    ),
    click.option("--descending", is_flag=True, help="With --sort, the greatest first."),
)
where_options = together(
    selector_option,
    filter_option("--id", "Only the message with this id."),
    filter_option("--correlation-id", "Only messages with this correlation id."),
)


def timeout_option(default: str, help: str) -> Decorator:
    """A --timeout option, which takes seconds or "forever"."""
    return click.option("--timeout", type=TIMEOUT, default=default, show_default=True, help=help)


taking_options = together(
    click.option("--count", type=COUNT, default=1, metavar="N", help="Up to this many messages."),
    timeout_option("0", "How long to wait for each message, or “forever”."),
)

decoding_options = together(
    click.option("--format", metavar="NAME", help="Read the body as this, such as json or cbor."),
    click.option("--encoding", metavar="NAME", help="Read text as this, such as cp500."),
    click.option("--view", type=click.Choice(["text", "tree", "table", "hex"]), help="Only this."),
    click.option("--invisible", is_flag=True, help="Show invisible characters and invalid bytes."),
)

"""The options that describe a message, and the body and headers that they give."""

import sys
from pathlib import Path
from typing import Any

import click

from engine import Acknowledge, InvalidSetting
from engine.files import read_body, read_stream
from engine.model.message import Body
from engine.model.typed_text import TYPES, parse_assignments, parse_value
from explorer.cli.common.options import HEX, SECONDS
from explorer.cli.common.verb import given, together

_ACKNOWLEDGEMENTS = {
    name.lower().replace("_", "-"): flag for name, flag in Acknowledge.__members__.items()
}

properties_option = click.option(
    "--property",
    "-p",
    "properties",
    multiple=True,
    metavar="NAME[:TYPE]=VALUE",
    help=f"Repeatable. Types: {', '.join(TYPES)}.",
)
message_options = together(
    click.argument("text", required=False),
    click.option("--file", metavar="FILE", help="Take the body from this file."),
    click.option(
        "--kind",
        type=click.Choice(["map", "stream", "none"]),
        help="A map from a JSON object, a stream from a JSON array, or no body.",
    ),
    click.option("--label", help="A short description."),
    click.option("--priority", type=int, help="From 0 to 9, the most urgent. Default: 4."),
    properties_option,
    click.option("--content-type", help="Such as application/json."),
    click.option("--correlation-id", help="Ties it to another message."),
    click.option("--type", help="The application's name for this kind of message."),
    click.option("--routing-key", metavar="KEY", help="What RabbitMQ's exchanges route it by."),
    click.option("--express", is_flag=True, help="Skip the sync to disk."),
    click.option("--time-to-live", "--ttl", type=SECONDS, help="Expire unless received by then."),
    click.option("--time-to-reach-queue", type=SECONDS, help="Expire unless arrived by then."),
    click.option("--delay", type=SECONDS, help="Deliver only after this long."),
    click.option("--app-specific", type=int, help="A number for the application."),
    click.option("--extension", type=HEX, help="Bytes for the application."),
    click.option("--admin-queue", metavar="QUEUE", help="Where acknowledgements go."),
    click.option(
        "--acknowledge",
        multiple=True,
        type=click.Choice(list(_ACKNOWLEDGEMENTS)),
        metavar="WHAT",
        help=f"Repeatable: {', '.join(_ACKNOWLEDGEMENTS)}.",
    ),
    click.option("--journal", is_flag=True, help="Keep a copy in the node's journal."),
    click.option("--dead-letter/--no-dead-letter", default=True, help="Keep it if it dies."),
    click.option("--trace", is_flag=True, help="Record its history."),
)
reply_to_option = click.option("--reply-to", metavar="QUEUE", help="Where replies go.")


def compose(
    text: str | None, file: str | None, kind: str | None, **options: Any
) -> tuple[Body, dict[str, Any]]:
    """The body that the options give, and the headers as keywords of `Message`."""
    headers = given(options)
    if "properties" in headers:
        headers["properties"] = parse_properties(headers["properties"])
    if "acknowledge" in headers:
        wanted = Acknowledge.NONE
        for name in headers["acknowledge"]:
            wanted |= _ACKNOWLEDGEMENTS[name]
        headers["acknowledge"] = wanted
    return _body(text, file, kind), headers


def _body(text: str | None, file: str | None, kind: str | None) -> Body:
    if [text is not None, file is not None, kind == "none"].count(True) > 1:
        raise click.UsageError("Give only one of TEXT, --file and --kind none.")
    if kind == "none":
        return None
    content = _read(file) if text is None else text
    if kind is None:
        return content
    try:
        source = content if isinstance(content, str) else content.decode()
    except UnicodeError:
        raise click.ClickException(f"A {kind} is given as JSON in UTF-8.") from None
    body: Body = parse_value("map" if kind == "map" else "list", source, "The body")
    return body


def _read(file: str | None) -> bytes:
    if file is not None and file != "-":
        return read_body(Path(file))
    if sys.stdin is None:
        raise click.UsageError("Standard input is closed, so give TEXT or --file.")
    return read_stream(sys.stdin.buffer)


def parse_properties(assignments: tuple[str, ...]) -> dict[str, Any]:
    """The properties that the uses of `properties_option` give."""
    try:
        return parse_assignments(assignments)
    except InvalidSetting as error:
        raise click.UsageError(str(error)) from None

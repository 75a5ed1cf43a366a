"""What all verbs share: the choice of node, the form of the output, and one-line errors."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from engine import MessagingError, Node, connect
from explorer.cli.output import Output
from explorer.home import connect_own_node, own_node_path

Function = Callable[..., None]
Decorator = Callable[[Function], Function]


json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object per line.")


def node_option(envvar: str | None = None) -> Decorator:
    return click.option(
        "--node",
        "location",
        metavar="FILE",
        envvar=envvar,
        help="The node to use. Default: QUEUESCOPE_NODE, else your own node.",
    )


def verb(name: str, *, creates_node: bool = False) -> Callable[[Function], click.Command]:
    """Makes a command of a function that takes the open node, an `Output` and its own options."""

    def decorate(function: Function) -> click.Command:
        @functools.wraps(function)
        def run(location: str | None, as_json: bool, **options: Any) -> None:
            location = click.get_current_context().obj if location is None else location
            output = Output(as_json)
            with plain_errors(), connect_to(location, creates_node) as node:
                function(node, output, **options)

        command = click.command(name)(run)
        node_option()(command)
        json_option(command)
        return command

    return decorate


def together(*options: Decorator) -> Decorator:
    """Several options as one decorator."""
    return lambda function: functools.reduce(lambda f, add: add(f), reversed(options), function)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user typed, so that the defaults remain the engine's."""
    source = click.get_current_context().get_parameter_source
    typed = click.core.ParameterSource.COMMANDLINE
    return {name: value for name, value in options.items() if source(name) is typed}


def connect_to(location: str | None, create: bool = False) -> Node:
    if location is None or os.path.realpath(location) == str(own_node_path()):
        return connect_own_node()
    return connect(location, create=create)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (click.ClickException, click.Abort, click.exceptions.Exit):
        raise
    except KeyboardInterrupt:  # Click would print an empty line
        raise click.Abort from None
    except (MessagingError, OSError) as error:
        raise click.ClickException(str(error)) from None
    except Exception as error:
        raise click.ClickException(f"Unexpected error: {error!r}") from None

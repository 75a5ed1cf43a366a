"""What all verbs share: the choice of node, the form of the output, and one-line errors."""

import functools
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from engine import Capability, MessagingError, Node, UnsafeLook
from engine.failures.conventions import problems_met
from engine.network.remote.errors import PasswordNeeded
from explorer import home
from explorer.cli.common.output import Output, complain
from explorer.log import log_path
from explorer.text.wording import one_line

Function = Callable[..., None]
Decorator = Callable[[Function], Function]

_log = logging.getLogger(__name__)
_SPENDS = f"{__name__}.spend_delivery"

json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object per line.")
spend_delivery_option = click.option(
    "--spend-delivery",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, agreed: context.meta.update({_SPENDS: agreed}),
    help="On RabbitMQ, agree to looks that count towards a delivery limit.",
)


def node_option(envvar: str | None = None) -> Decorator:
    """The --node option."""
    return click.option(
        "--node",
        "location",
        metavar="FILE_OR_URL",
        envvar=envvar,
        help="The node to use. Default: QUEUESCOPE_NODE, else your own node.",
    )


def verb(name: str, *, creates_node: bool = False) -> Callable[[Function], click.Command]:
    """Makes a command of a function that takes the open node, an `Output` and its own options."""

    def decorate(function: Function) -> click.Command:
        @functools.wraps(function)
        def run(location: str | None, output: Output, **options: Any) -> None:
            with connect_to(location, creates_node) as node:
                function(node, output, **options)

        return connecting_verb(name)(run)

    return decorate


def connecting_verb(name: str) -> Callable[[Function], click.Command]:
    """Does as `verb`, for a function that takes the node's location and connects by itself."""

    def decorate(function: Function) -> click.Command:
        @functools.wraps(function)
        def run(location: str | None, as_json: bool, **options: Any) -> None:
            location = click.get_current_context().obj if location is None else location
            try:
                with plain_errors():
                    function(location, Output(as_json), **options)
            finally:
                for problem in problems_met():
                    complain(problem)

        command = click.command(name)(run)
        node_option()(command)
        json_option(command)
        return command

    return decorate


def together(*options: Decorator) -> Decorator:
    """Makes one decorator of several options."""

    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user typed, so that the defaults remain the engine's."""
    source = click.get_current_context().get_parameter_source
    typed = click.core.ParameterSource.COMMANDLINE
    return {name: value for name, value in options.items() if source(name) is typed}


def connect_to(
    location: str | None,
    create: bool = False,
    timeout: float | None = None,
    minds_firehose: bool = True,
) -> Node:
    """Opens a node. On a terminal, it asks for a password that is missing."""
    node = _logged_in(location, create, timeout)
    if minds_firehose and Capability.FIREHOSE in node.capabilities:
        with suppress(MessagingError):  # which must not stop the verb
            _offer_to_turn_off(node)
    return node


def _offer_to_turn_off(node: Node) -> None:
    if not node.firehose.is_left_on():
        return
    from explorer.text.watching import LEFT_ON

    text = LEFT_ON.format(one_line(node.name))
    if not all(each and each.isatty() for each in (sys.stdin, sys.stderr)):
        complain(f"{text} The verb “firehose off” does that.")
    elif click.confirm(f"{text} Turn it off now?", default=True, err=True):
        try:
            node.firehose.turn_off()
        except MessagingError as error:
            complain(str(error))


def _logged_in(location: str | None, create: bool, timeout: float | None) -> Node:
    context = click.get_current_context(silent=True)
    options = {"timeout": timeout, "spend_delivery": bool(context and context.meta.get(_SPENDS))}
    try:
        return home.connect_to(location, create, **options)
    except PasswordNeeded:
        if not (sys.stdin and sys.stdin.isatty()):
            raise
    password = click.prompt(f"Password for {location}", hide_input=True, err=True)
    return home.connect_to(location, create, password=password, **options)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turns any error in the block into one line for the user, and logs the unexpected."""
    try:
        yield
    except (click.ClickException, click.Abort, click.exceptions.Exit):
        raise
    except KeyboardInterrupt:  # Click would print an empty line
        raise click.Abort from None
    except UnsafeLook as error:
        can_agree = error.agree and _SPENDS in click.get_current_context().meta
        hint = " To look anyway, add --spend-delivery." if can_agree else ""
        raise click.ClickException(f"{error}{hint}") from None
    except (MessagingError, OSError) as error:
        raise click.ClickException(str(error)) from None
    except Exception as error:
        _log.exception("Unexpected error in a verb")
        raise click.ClickException(f"Unexpected error: {error!r}. See {log_path()}") from None

"""The `queuescope` command: its verbs, and how it ends."""

import sys
from collections import UserDict
from collections.abc import Callable, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import Any

import click

from explorer.cli.common.output import complain, writing
from explorer.cli.common.verb import node_option

INTERRUPTED = 130  # what a shell reports for Ctrl-C

# Where each verb is in explorer.cli.verbs.
VERBS = {
    "create": "queues:create",
    "set": "queues:configure",
    "subscribe": "queues:subscribe",
    "delete": "removing:delete",
    "purge": "removing:purge",
    "unschedule": "removing:unschedule",
    "list": "listing:list_queues",
    "find": "listing:find",
    "show": "activity:show",
    "release": "activity:release",
    "history": "activity:history",
    "clients": "clients:clients",
    "alarms": "clients:alarms",
    "send": "sending:send",
    "request": "sending:request",
    "reply": "sending:reply",
    "peek": "reading:peek",
    "receive": "reading:receive",
    "browse": "reading:browse",
    "decode": "reading:decode_file",
    "group": "grouping:group",
    "watch": "watch:watch",
    "firehose": "watch:show_firehose",
    "ping": "ping:ping",
    "move": "transferring:move",
    "copy": "transferring:copy",
    "remove": "transferring:remove",
    "replay": "transferring:replay",
    "undo": "undoing:undo",
    "redo": "undoing:redo",
    "trash": "undoing:trash",
    "log": "undoing:log",
    "generate": "traffic:generate",
    "consume": "traffic:consume",
    "export": "exchanging:export",
    "import": "exchanging:import_",
    "export-definitions": "exchanging:export_definitions",
    "import-definitions": "exchanging:import_definitions",
    "compare-definitions": "exchanging:compare_definitions",
    "backup": "exchanging:backup",
    "restore": "exchanging:restore_backup",
    "check": "checking:check",
    "exchanges": "routing:exchanges",
    "route": "routing:route",
    "flow": "routing:flow",
    "bind": "routing:bind",
    "unbind": "routing:unbind",
    "virtual-hosts": "routing:virtual_hosts",
    "triggers": "automation:triggers",
    "bridge": "bridging:bridge",
    "serve": "serving:serve",
    "invite": "linking:invite",
    "link": "linking:link",
    "channels": "linking:channels",
    "directory": "linking:directory",
    "user": "users:user",
    "certificate": "certificates:certificate",
    "lesson": "lessons:lesson",
}


class _Verbs(UserDict[str, Any]):
    """Click's table of commands, which imports each only when it is asked for."""

    def __getitem__(self, name: str) -> Any:
        return resolve_name(f"explorer.cli.verbs.{self.data[name]}")


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[VERB [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=_Verbs(VERBS),
)
@node_option(envvar="QUEUESCOPE_NODE")
@click.version_option(package_name="queuescope", message="QueueScope %(version)s")
@click.pass_context
def program(context: click.Context, location: str | None) -> None:
    """Explore and use durable message queues. Without a verb, opens the window."""
    context.obj = location


@program.result_callback()
@click.pass_context
def _window_if_no_verb(
    context: click.Context, _result: None, location: str | None
) -> Callable[[], int] | None:
    """Returns what opens the window, unless a verb has run.

    It is left for `main` to call, so that its errors are not taken for those of the output.
    """
    return None if context.invoked_subcommand else partial(_open_window, location)


def _open_window(location: str | None) -> int:
    from explorer.shell.app import run  # the verbs must work where Qt does not

    sys.exit(run(location))


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command line, and returns the exit status."""
    try:
        with writing():  # Click prints the help by itself
            outcome = program.main(
                arguments, "queuescope", standalone_mode=False, windows_expand_args=False
            )
    except click.ClickException as error:
        complain(error.format_message())
        return error.exit_code
    except click.Abort:
        return INTERRUPTED
    return int(outcome() if callable(outcome) else outcome or 0)

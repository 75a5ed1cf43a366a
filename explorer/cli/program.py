"""The `queuescope` command: its verbs, and how it ends."""

import sys
from collections.abc import Callable, Sequence
from functools import partial

import click

from explorer.cli.common.output import complain, writing
from explorer.cli.common.verb import node_option
from explorer.cli.verbs import (
    activity,
    automation,
    bridging,
    checking,
    clients,
    exchanging,
    grouping,
    lessons,
    linking,
    listing,
    ping,
    queues,
    reading,
    removing,
    routing,
    sending,
    serving,
    traffic,
    transferring,
    undoing,
    users,
    watch,
)

INTERRUPTED = 130  # what a shell reports for Ctrl-C


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[VERB [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        queues.create,
        queues.configure,
        queues.subscribe,
        removing.delete,
        removing.purge,
        removing.unschedule,
        listing.list_queues,
        listing.find,
        activity.show,
        activity.release,
        activity.history,
        *clients.VERBS,
        sending.send,
        sending.request,
        sending.reply,
        reading.peek,
        reading.receive,
        reading.browse,
        grouping.group,
        reading.decode_file,
        watch.watch,
        watch.show_firehose,
        ping.ping,
        *transferring.VERBS,
        *undoing.VERBS,
        *traffic.VERBS,
        *exchanging.VERBS,
        checking.check,
        *routing.VERBS,
        *automation.VERBS,
        *bridging.VERBS,
        *serving.VERBS,
        *linking.VERBS,
        *users.VERBS,
        *lessons.VERBS,
    ],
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

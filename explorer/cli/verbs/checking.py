"""The verb that looks for damage in a node's file."""

import click
import msgspec

from engine.model.wording import counted
from engine.urls import forget_log
from explorer.cli.common.output import Output
from explorer.cli.common.verb import connect_to, connecting_verb
from explorer.cli.common.working import confirm, working, yes_option
from explorer.home import own_node_path


@connecting_verb("check")
@click.option("--without-log", is_flag=True, help="Give up the changes in a log that is lost.")
@yes_option
def check(location: str | None, output: Output, without_log: bool, yes: bool) -> None:
    """Read the whole node, and name what is damaged. The status is 1 if anything is.

    A damaged message is set aside as a dead letter.
    """
    if without_log:
        confirm("Give up for good whatever was only in the missing log", yes)
        forget_log(location or own_node_path())
    with connect_to(location) as node, working(output, f"Checking {node.name}") as progress:
        findings = node.check(progress)
    for each in findings:
        output.report(msgspec.to_builtins(each), str(each))
    if progress.cancelled:
        raise click.Abort
    if findings:
        raise click.ClickException(f"Found {counted(len(findings), 'fault')} in “{node.name}”.")
    words = f"Checked {counted(progress.done)} and the file, and found no damage."
    output.report({"checked": progress.done, "damaged": 0}, words)

"""Verbs that remove whole queues, all their messages, or those that are scheduled."""

import click

from engine import Capability, Node
from engine.model.wording import counted
from engine.operations import losses
from explorer.cli.common.looking import warn_if_final
from explorer.cli.common.options import address_argument
from explorer.cli.common.output import Output, complain
from explorer.cli.common.verb import verb
from explorer.cli.common.working import confirm, working, yes_option


@verb("delete")
@address_argument
@yes_option
def delete(node: Node, output: Output, address: str, yes: bool) -> None:
    """Delete a queue, topic or subscription, with its messages."""
    queue = node.open(address)
    warn_if_final(queue)
    info = queue.info()
    loss = losses.of_deleting([info], f"“{info.address}”", [] if yes else node.describe())
    if loss.caution and (info.known("locked") != 0 or info.delayed):  # worth saying even with --yes
        complain(loss.caution)
        confirm(loss.action, yes, loss.also)
    else:
        confirm(loss.action, yes, loss.also, loss.caution)
    with working(output, "Deleting"):  # so that no signal cuts a broker's step short
        queue.delete()
    output.report({"deleted": queue.address}, f"Deleted “{queue.address}”.")


@verb("purge")
@address_argument
@yes_option
def purge(node: Node, output: Output, address: str, yes: bool) -> None:
    """Remove the ready and delayed messages of a queue."""
    queue = node.open(address)
    if not (info := queue.info()).why_not_taken:  # or it refuses
        warn_if_final(queue)
        loss = losses.of_purging([info], f"“{info.address}”")
        confirm(loss.action, yes, loss.caution)
    with working(output, "Purging"):
        count = queue.purge()
    output.report(
        {"queue": queue.address, "purged": count},
        f"Purged {counted(count)} from “{queue.address}”.",
    )


@verb("unschedule")
@address_argument
@click.argument("jobs", nargs=-1, metavar="[JOB]...")
@click.option("--all", "everything", is_flag=True, help="All that are scheduled for the queue.")
@yes_option
def unschedule(
    node: Node, output: Output, address: str, jobs: tuple[str, ...], everything: bool, yes: bool
) -> None:
    """Delete messages that wait in ActiveMQ's scheduler.

    `show` lists the JOBs of a queue or topic. This cannot be undone.
    """
    if bool(jobs) == everything:
        raise click.UsageError("Either name the jobs, or give --all.")
    node.require(Capability.SCHEDULER)
    queue = node.open(address)
    waiting = {each.schedule.job for each in queue.held(2**31) if each.schedule}
    if unknown := set(jobs) - waiting:
        raise click.ClickException(f"“{queue.address}” has no job “{min(unknown)}”.")
    chosen = set(jobs) or waiting
    loss = losses.of_unscheduling(len(chosen), f"“{queue.address}”")
    if chosen:
        confirm(loss.action, yes, loss.caution)
    count = queue.unschedule(chosen)
    output.report(
        {"queue": queue.address, "deleted": count},
        f"Deleted {counted(count, 'scheduled message')} of “{queue.address}”.",
    )

"""Verbs that put whole queues, or all their messages, in the Trash."""

from engine import Node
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
    if loss.caution and info.known("locked") != 0:  # worth saying even with --yes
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
    if not (info := queue.info()).is_stream:  # which refuses
        warn_if_final(queue)
        loss = losses.of_purging([info], f"“{info.address}”")
        confirm(loss.action, yes, loss.caution)
    with working(output, "Purging"):
        count = queue.purge()
    output.report(
        {"queue": queue.address, "purged": count},
        f"Purged {counted(count)} from “{queue.address}”.",
    )

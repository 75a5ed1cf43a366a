"""Verbs that put whole queues, or all their messages, in the Trash."""

from engine import Node, QueueInfo, QueueKind
from explorer.cli.common.looking import warn_if_final
from explorer.cli.common.options import address_argument
from explorer.cli.common.output import Output, complain
from explorer.cli.common.verb import verb
from explorer.cli.common.working import confirm, working, yes_option
from explorer.text.brokers import CONSUMERS_LOSE, messages_text
from explorer.text.wording import counted


@verb("delete")
@address_argument
@yes_option
def delete(node: Node, output: Output, address: str, yes: bool) -> None:
    """Delete a queue, topic or subscription, with its messages."""
    queue = node.open(address)
    warn_if_final(queue)
    if (info := queue.info()).kind is QueueKind.BROKER and info.known("locked") != 0:
        complain(f"{CONSUMERS_LOSE} They hold {messages_text(info, 'locked')}.")
    if not yes:
        action = f"Delete “{info.address}” and its {counted(_stored(info))}"
        if others := _stored_below(info, node.describe()):
            action += f", and {others:,} more in its journal, dead letters or subscriptions"
        confirm(action, yes)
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
        confirm(f"Purge {counted(info.depth + info.delayed)} from “{info.address}”", yes)
    with working(output, "Purging"):
        count = queue.purge()
    output.report(
        {"queue": queue.address, "purged": count},
        f"Purged {counted(count)} from “{queue.address}”.",
    )


def _stored(info: QueueInfo) -> int:
    return info.depth + info.delayed


def _stored_below(parent: QueueInfo, infos: list[QueueInfo]) -> int:
    children = [info for info in infos if info.parent == parent.address]
    return sum(_stored(child) + _stored_below(child, infos) for child in children)

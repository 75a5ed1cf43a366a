"""Far addresses, offered where a destination is typed."""

from engine.service.channels.survey import Listed, directory
from explorer.state.open_node import Link
from explorer.widgets.fields import Text


def offer_far_addresses(link: Link, field: Text) -> None:
    def offer(found: tuple[Listed, ...]) -> None:
        if found:
            field.offer({*link.destinations(), *(each.address for each in found)})

    # Where the directory may not be read, the node's own queues are still offered.
    link.queries.run(lambda: directory(link.node), offer, lambda _: None, field)

"""Far addresses, offered where a destination is typed."""

from engine.service.channels.survey import Listed, directory
from explorer.state.open_node import OpenNode
from explorer.widgets.fields import Text


def offer_far_addresses(open_node: OpenNode, field: Text) -> None:
    """Adds the queues of linked nodes to a field's suggestions, once they have been read."""

    def offer(found: tuple[Listed, ...]) -> None:
        if found:
            field.offer({*open_node.destinations(), *(each.address for each in found)})

    # Where the directory may not be read, the node's own queues are still offered.
    open_node.queries.run(lambda: directory(open_node.node), offer, lambda _: None, field)

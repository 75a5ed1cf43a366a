"""Tells whether a node belongs to a cluster, with no more rights than the management tag."""

import re
from typing import NamedTuple

_NO_HOST_NAME = re.compile(r"localhost|[0-9.]+")


class Cluster(NamedTuple):
    """A cluster, as the management API of one of its nodes describes it."""

    name: str
    nodes: frozenset[str]  # those that have been seen running

    def joined_by(self, nodes: frozenset[str]) -> "Cluster":
        """The same cluster, with these nodes too."""
        return Cluster(self.name, self.nodes | nodes)

    def has(self, name: str) -> bool:
        """Whether the node that gives this as its cluster's name can be one of this cluster.

        Until a cluster is named, each node gives its own name, with its machine's behind the @.
        """
        return name == self.name or (
            len(self.nodes) > 1 and any(_is_named_after(name, node) for node in self.nodes)
        )


def _is_named_after(name: str, node: str) -> bool:
    (start, _, machine), (node_start, _, host) = name.partition("@"), node.partition("@")
    is_same_machine = machine.partition(".")[0].lower() == host.partition(".")[0].lower()
    return start == node_start and (is_same_machine or bool(_NO_HOST_NAME.fullmatch(host)))

"""The tree of nodes and queues."""

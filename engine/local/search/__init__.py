"""Finding messages in a node file: the first matches of a filter, and searches of whole queues."""

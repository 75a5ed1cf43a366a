"""What not every kind of node can do."""

from enum import Enum


class Capability(Enum):
    """Something that not every node can do. The value is the default text of `Node.why_not`."""

    HOSTING = "That can be done only on the machine that has the node's file."
    TOPICS = "This node has no topics."
    TEMPORARY_QUEUES = "On a broker, QueueScope makes no temporary queues."
    SETTINGS = "A broker's queue takes its settings from the broker, or when it is created."
    USERS = "A broker keeps its own users and their rights."
    TRACING = "A broker does not say who holds a message, or what became of it."
    LIVE_LISTS = "A broker's lists are not live, and it is watched one queue at a time."
    TAPS = "This node needs no tap: it reports all its arrivals by itself."
    HARMLESS_LOOKS = "Looking at a message on this node changes it."
    TRANSACTIONS = "On this node, no send takes part in a transaction."
    DELAYS = "This node cannot delay a message."
    SCHEDULER = "This node has no scheduler. Its delayed messages go when their queue is purged."
    FIREHOSE = "Only RabbitMQ has a firehose."
    ROUTING = "This node has no virtual hosts or exchanges."


OWN_ENGINE = frozenset(Capability) - {
    Capability.HOSTING,
    Capability.TAPS,
    Capability.FIREHOSE,
    Capability.SCHEDULER,
    Capability.ROUTING,
}

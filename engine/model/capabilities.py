"""What not every kind of node can do."""

from enum import Enum


class Capability(Enum):
    """The value says why a node that lacks it cannot."""

    HOSTING = "That can be done only on the machine that has the node's file."
    TOPICS = "On a broker, QueueScope works with queues, not with topics."
    TEMPORARY_QUEUES = "On a broker, QueueScope makes no temporary queues."
    SETTINGS = "A broker's queue takes its settings from the broker, or when it is created."
    USERS = "A broker keeps its own users and their rights."
    TRACING = "A broker does not say who holds a message, or what became of it."
    LIVE_LISTS = "A broker does not report single arrivals without handing them over."
    HARMLESS_LOOKS = "RabbitMQ marks each message that is looked at as redelivered."
    TRANSACTIONS = "RabbitMQ can commit a transaction in part, so no send takes part in one."
    DELAYS = "RabbitMQ cannot delay a message."
    ROUTING = "Only RabbitMQ has virtual hosts and exchanges."


OWN_ENGINE = frozenset(Capability) - {Capability.HOSTING, Capability.ROUTING}

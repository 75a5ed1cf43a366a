"""Admits a look that has a cost only once the user has agreed, and it can be made good."""

from functools import partial

from engine.brokers.driver import Driver
from engine.brokers.rabbitmq.profiles import QueueProfile
from engine.brokers.rabbitmq.publishing import Publisher
from engine.brokers.rabbitmq.routing import RabbitRouting
from engine.model.errors import UnsafeLook

_WAYS_OUT = (
    "To read it safely, give it a dead-letter exchange or a higher limit by a policy. Or move all "
    "of it to a local queue, which runs that risk only once."
)


class Consent:
    """The queues of one connection at which the user has agreed to look, whatever it costs."""

    def __init__(self, driver: Driver, publisher: Publisher, routing: RabbitRouting) -> None:
        self._driver = driver
        self._queues: set[str] = set()
        self._publisher, self._routing = publisher, routing

    def check(self, profile: QueueProfile) -> None:
        """Raises `UnsafeLook` unless the queue may be looked at now."""
        if profile.is_spent(0) and self._routing.may_drop_dead_letters(profile):
            raise UnsafeLook(
                f"“{profile.name}” has a delivery limit of 0, and no dead-letter exchange that "
                "takes every message. If a look were cut off, RabbitMQ could drop the message "
                f"that is on its way. {_WAYS_OUT}"
            )
        if profile.why_unsafe and not (self._driver.spend_delivery or profile.name in self._queues):
            error = UnsafeLook(profile.why_unsafe)
            error.agree = partial(self._queues.add, profile.name)
            raise error
        if profile.counts_looks and (reason := self._publisher.why_not_again(profile)):
            raise UnsafeLook(
                f"Each look at “{profile.name}” counts towards its delivery limit, and QueueScope "
                f"could not make up for that by publishing the messages again: {reason}."
            )


def met_spent(profile: QueueProfile) -> UnsafeLook:
    """The error for a look that stops, since it has met a message with no delivery left."""
    return UnsafeLook(
        f"The look at “{profile.name}” met a message with no delivery left, which is now safe at "
        "the back. It has stopped, since RabbitMQ would drop another such message if the look "
        f"were cut off. Look again to go on. {_WAYS_OUT}"
    )

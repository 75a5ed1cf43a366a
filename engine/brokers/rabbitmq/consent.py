"""Admits a look that has a cost only once the user has agreed, and it can be made good."""

from functools import partial

from engine.brokers.driver import Driver
from engine.brokers.rabbitmq.profiles import QueueProfile
from engine.brokers.rabbitmq.publishing import Publisher
from engine.model.errors import UnsafeLook


class Consent:
    """The queues of one connection at which the user has agreed to look, whatever it costs."""

    def __init__(self, driver: Driver, publisher: Publisher) -> None:
        self._driver = driver
        self._queues: set[str] = set()
        self._publisher = publisher

    def check(self, profile: QueueProfile) -> None:
        """Raises `UnsafeLook` unless the queue may be looked at now."""
        if profile.why_unsafe and not (self._driver.spend_delivery or profile.name in self._queues):
            error = UnsafeLook(profile.why_unsafe)
            error.agree = partial(self._queues.add, profile.name)
            raise error
        if profile.counts_looks and (reason := self._publisher.why_not_again(profile)):
            raise UnsafeLook(
                f"Each look at “{profile.name}” counts towards its delivery limit, and QueueScope "
                f"could not make up for that by publishing the messages again: {reason}."
            )

"""An open exchange of a broker."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NoReturn

from engine.api.arguments import batch_of
from engine.api.routing import EXCHANGE_PREFIX
from engine.api.transaction import Transaction
from engine.brokers.queue import BrokerQueue
from engine.model.capabilities import Capability
from engine.model.errors import Unsupported
from engine.model.message import Body, Message
from engine.model.queues import Access

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode


class BrokerExchange(BrokerQueue):
    """An exchange as a `Queue` that can only be sent to, by each message's key, and watched."""

    def __init__(self, node: BrokerNode, name: str, access: Access | None) -> None:
        super().__init__(node, EXCHANGE_PREFIX + name, access)
        self._name = name

    def check(self, access: Access) -> NoReturn:
        self.stats()

    def stats(self) -> NoReturn:
        raise Unsupported(
            f"“{self._name}” is an exchange, which holds no messages. "
            "You can only send to it, or watch it."
        )

    def send_many(
        self, messages: Iterable[Message | Body], *, transaction: Transaction | None = None
    ) -> list[str]:
        super().check(Access.SEND)
        if transaction is not None:
            raise Unsupported(Capability.TRANSACTIONS.value)
        driver = self.node.driver
        stamped = [each.whole() for each in self.node.stamp(batch_of(messages), anew=True)]
        driver.publish_to_exchange(self._name, list(map(driver.raw_message, stamped)))
        return [each.id for each in stamped]

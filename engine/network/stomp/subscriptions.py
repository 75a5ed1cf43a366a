"""One connection's subscriptions."""

import re
import threading
from contextlib import ExitStack, suppress

from engine.api.queue import Queue
from engine.api.resource import Resource
from engine.model.address import fold
from engine.model.clients import Subscription
from engine.model.errors import (
    InvalidAddress,
    MessageNotFound,
    MessagingError,
    NodeBusy,
    ProtocolError,
    QueuePaused,
)
from engine.model.queues import Access, QueueKind
from engine.network.stomp.deliveries import Deliveries
from engine.network.stomp.destinations import TEMPORARY_QUEUE
from engine.network.stomp.headers import required
from engine.network.stomp.options import SubscribeOptions, durable_name, options_of
from engine.network.stomp.pump import ConnectionContext, Pump
from engine.protocols.stomp.frames import Frame

MOST_SUBSCRIPTIONS = 256
_WILDCARD = re.compile(r"[./][*>#](\.|$)")


class Subscriptions(Resource):
    """Starts and ends one connection's subscriptions, each with a pump of its own."""

    def __init__(
        self, context: ConnectionContext, client_id: str | None, shown: dict[str, Subscription]
    ) -> None:
        self._context = context
        self._destinations = context.destinations
        self._node = context.destinations.node
        self._client_id = client_id
        self._shown = shown
        self._pumps: dict[str, Pump] = {}
        self._unstarted: list[Pump] = []
        self._threads: list[threading.Thread] = []  # those of stopped pumps too, until they end
        self._reply_queues: set[str] = set()
        self._answers_may_be_late = False  # to messages that were browsed, or have gone back

    def subscribe(self, frame: Frame) -> None:
        """Carries out a SUBSCRIBE frame. Its deliveries begin with `start`."""
        options = options_of(frame, self._id(frame), self._client_id)
        if options.destination in self._reply_queues:
            self._reply_queues.remove(options.destination)
            self._end(options.destination)
        if options.id in self._pumps:
            raise ProtocolError(f"There is a subscription with the id “{options.id}” already.")
        self._add(options)

    def await_replies(self, destination: str) -> None:
        """Subscribes to a new temporary queue for replies.

        RabbitMQ's clients name a new temporary queue in reply-to, and never subscribe to it.
        """
        is_new = destination not in self._destinations.temporaries
        if is_new and destination.startswith(TEMPORARY_QUEUE) and destination not in self._pumps:
            self._add(SubscribeOptions(destination, destination))
            self._reply_queues.add(destination)

    def start(self) -> None:
        """Starts the new pumps, once the receipts that must precede messages have gone out."""
        while self._unstarted:
            self._unstarted.pop().thread.start()

    def unsubscribe(self, frame: Frame) -> None:
        """Carries out an UNSUBSCRIBE frame. Naming a durable subscription deletes it."""
        durable = durable_name(frame, self._client_id)
        destination = frame.headers.get("destination")
        id = self._id(frame, optional=bool(durable))
        chosen = [
            pump
            for pump in self._pumps.values()
            if pump.options.id == id
            or ("id" not in frame.headers and pump.options.destination == id)
        ]
        arrived = self._context.wire.arrived
        for pump in chosen:
            destination = pump.options.destination
            self._reply_queues.discard(pump.options.id)
            self._end(pump.options.id)
            self._context.unread.cut_off(arrived, pump.queue.address)
        if not (durable and self._delete(durable, destination)) and not chosen:
            raise ProtocolError(f"There is no subscription “{(durable or id)[:200]}”.")

    def answered_by(self, frame: Frame) -> tuple[Deliveries, int] | None:
        """Which delivery an ACK or NACK means. It may give the ack header or the message's id."""
        headers, tags = frame.headers, self._context.tags
        given = [headers[name] for name in ("message-id", "id", "ack") if headers.get(name)]
        tag = next(filter(tags.is_own, given), None)
        # Beside message-id, an id that is no tag is a property that the client has repeated.
        named = tag or headers.get("message-id") or required(frame, "id")
        for pump in self._pumps.values() if tag else self._meant_by(frame):
            number = tags.number(tag) if tag else pump.deliveries.number_of(named)
            if number and number in pump.deliveries:
                return pump.deliveries, number
        if not self._answers_may_be_late:
            raise MessageNotFound(f"No message “{named[:100]}” awaits an {frame.command}.")
        return None

    def stop(self) -> None:
        """Ends every subscription, and puts back the messages that have no answer."""
        for id in list(self._pumps):
            with suppress(MessagingError):  # closing the node releases what is left
                self._end(id)

    def close(self) -> None:
        self.stop()
        for thread in self._threads:
            thread.join()

    def _meant_by(self, answer: Frame) -> list[Pump]:
        """The pumps that an ACK or NACK may be for.

        An answer to a subscription that has ended must not take another's copy.
        """
        id = answer.headers.get("subscription")
        if id in self._pumps:
            return [self._pumps[id]]
        return [] if id and self._answers_may_be_late else list(self._pumps.values())

    def _id(self, frame: Frame, optional: bool = False) -> str:
        if optional or self._context.wire.parser.version == "1.0":
            return frame.headers.get("id") or frame.headers.get("destination", "")
        return required(frame, "id")

    def _add(self, options: SubscribeOptions) -> None:
        if len(self._pumps) >= MOST_SUBSCRIPTIONS:
            raise NodeBusy(f"A connection has at most {MOST_SUBSCRIPTIONS} subscriptions.")
        self._threads = [each for each in self._threads if each.is_alive() or not each.ident]
        if len(self._threads) >= MOST_SUBSCRIPTIONS:
            running = {pump.thread for pump in self._pumps.values()}
            next(each for each in self._threads if each not in running).join()
        with ExitStack() as undo:
            queue = undo.enter_context(self._source(options))
            if not options.browsing:
                with suppress(QueuePaused):
                    queue.receive_many(0)  # so that a refusal comes in place of the receipt
            pump = self._pumps[options.id] = Pump(self._context, queue, options)
            undo.pop_all()
        self._unstarted.append(pump)
        self._threads.append(pump.thread)
        self._shown[options.id] = options.described(queue.address)
        self._answers_may_be_late |= options.browsing

    def _source(self, options: SubscribeOptions) -> Queue:
        name, destinations = options.destination, self._destinations
        if _WILDCARD.search(name) and not self._node.exists(destinations.address(name)):
            raise InvalidAddress("Destinations have no wildcards; use a selector on one topic.")
        if not options.on_topic:
            return destinations.open(name, Access.PEEK if options.browsing else Access.RECEIVE)
        with destinations.open(name) as topic:
            return topic.subscribe(options.durable_name, selector=options.selector)

    def _end(self, id: str) -> None:
        del self._shown[id]
        self._answers_may_be_late |= self._pumps.pop(id).stop()

    def _delete(self, name: str, destination: str | None) -> bool:
        """Deletes a durable subscription, if it exists. ActiveMQ's clients name no topic."""
        topic = [f"{self._destinations.address(destination)}\\{name}"] if destination else None
        found = [
            info.address
            for info in self._node.describe(topic)
            if info.kind is QueueKind.SUBSCRIPTION and fold(info.name) == fold(name)
        ]
        if len(found) > 1:
            raise ProtocolError(f"Several topics have a subscription “{name}”; give a destination.")
        for address in found:
            self._node.delete_queue(address)
        return bool(found)

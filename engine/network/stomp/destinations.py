"""What a connection's destinations stand for: queues, topics, and its temporary ones."""

import re
from contextlib import suppress

from engine.api.node import Node
from engine.api.queue import Queue
from engine.model.address import PRIVATE, TOPIC, fold, parse_address
from engine.model.errors import InvalidAddress, NodeBusy, QueueExists, QueueNotFound
from engine.model.queues import Access

MOST_TEMPORARIES = 256
TEMPORARY_QUEUE = "/temp-queue/"
_TEMPORARY_TOPIC = "/temp-topic/"
_TOPIC = "/topic/"
_QUEUES = ("/queue/", "/amq/queue/")
_PREFIXES = (*_QUEUES, _TOPIC, TEMPORARY_QUEUE, _TEMPORARY_TOPIC)
_TOPIC_ADDRESS = re.compile(rf"([^\\]+\\)?{re.escape(TOPIC)}\\([^\\;]+)", re.IGNORECASE)
_OPTIONS = re.compile(r"\?[\w.]+=.*")
_URI = re.compile(r"(temp-)?(queue|topic)://")
_TEMPORARY_ADDRESS = re.compile(r"\$\\temporary-[0-9a-f]{12}$")


def is_topic(destination: str) -> bool:
    """Whether the destination is a topic, temporary or not."""
    return destination.startswith((_TOPIC, _TEMPORARY_TOPIC))


def is_temporary(destination: str) -> bool:
    """Whether it is someone else's temporary queue, as a reply-to header gives it."""
    return bool(_TEMPORARY_ADDRESS.search(destination))


class Destinations:
    """Turns STOMP destinations into addresses and back. Temporary ones end with the connection."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.temporaries: dict[str, Queue] = {}
        self._temporary_names: dict[str, str] = {}  # by address

    def address(self, destination: str) -> str:
        """The address that a destination stands for.

        ActiveMQ drops ?options and RabbitMQ reads %2F as a slash, but a real name wins.
        """
        address = self._literal(destination)
        if not destination.startswith((*_QUEUES, _TOPIC)):
            return address
        meant = _OPTIONS.sub("", address).replace("%2F", "/")
        with suppress(InvalidAddress):  # as with options that hold a comma
            if meant == address or self.node.exists(address):
                return address
        return meant

    def _literal(self, destination: str) -> str:
        """The address as the destination spells it. What is in no known form is an address."""
        if destination.startswith(_QUEUES):
            return destination.partition("/queue/")[2]
        if destination.startswith(_TOPIC):
            node, backslash, name = destination.removeprefix(_TOPIC).rpartition("\\")
            return f"{node}{backslash}{TOPIC}\\{name}"
        if destination.startswith((TEMPORARY_QUEUE, _TEMPORARY_TOPIC)):
            return self._temporary(destination).address
        return destination

    def name(self, address: str) -> str:
        """The destination that leads to an address."""
        if own := self._temporary_names.get(address):
            return own
        if topic := _TOPIC_ADDRESS.fullmatch(address):
            return _TOPIC + "".join(topic.groups(""))
        return address if address.startswith("/") else _QUEUES[0] + address

    def open(self, destination: str, access: Access | None = None) -> Queue:
        """Opens the destination's queue or topic, and creates it on first use."""
        address = self.address(destination)
        is_unknown = destination.startswith("/") and not destination.startswith(_PREFIXES)
        if is_unknown or _URI.match(destination):
            raise InvalidAddress("A destination starts with /queue/, /topic/ or /temp-queue/.")
        try:
            return self.node.open(address, access=access)
        except QueueNotFound:
            if not self._create(address):
                raise
        return self.node.open(address, access=access)

    def _create(self, address: str) -> bool:
        parsed = parse_address(address)
        folder, _, name = parsed.path.rpartition("\\")
        elsewhere = parsed.node and fold(str(parsed.node)) != fold(self.node.name)
        if elsewhere or parsed.part or is_temporary(address):
            return False
        if not name or folder not in ("", PRIVATE, TOPIC):
            return False
        with suppress(QueueExists):  # another client was quicker
            if folder == TOPIC:
                self.node.create_topic(name).close()
            else:
                self.node.create_queue(parsed.path).close()
        return True

    def _temporary(self, destination: str) -> Queue:
        if destination not in self.temporaries:
            if len(self.temporaries) >= MOST_TEMPORARIES:
                raise NodeBusy(f"A connection has at most {MOST_TEMPORARIES} temporary queues.")
            node = self.node
            create = (
                node.create_temporary_topic
                if is_topic(destination)
                else node.create_temporary_queue
            )
            queue = self.temporaries[destination] = create()
            self._temporary_names[queue.address] = destination
        return self.temporaries[destination]

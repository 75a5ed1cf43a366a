r"""The addresses of topics and durable subscriptions: topic$\TOPIC and topic$\TOPIC\CLIENT:NAME.

A character that would be taken for one of those separators is written as in a URL.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote

from engine.model.address import TOPIC

_ESCAPE = re.compile("%(25|3A|5C)")


class Subscriber(NamedTuple):
    """What names a durable subscription within the whole broker."""

    client_id: str
    name: str

    def __str__(self) -> str:
        return f"{_escaped(self.client_id)}:{_escaped(self.name).replace(':', '%3A')}"


class TopicAddress(NamedTuple):
    """A topic, or one of its durable subscriptions."""

    topic: str
    subscriber: Subscriber | None = None

    def __str__(self) -> str:
        topic = f"{TOPIC}\\{_escaped(self.topic)}"
        return f"{topic}\\{self.subscriber}" if self.subscriber else topic

    @property
    def parent(self) -> "TopicAddress":
        """The address of the topic alone."""
        return TopicAddress(self.topic)


def parse(address: str) -> TopicAddress | None:
    """Reads an address, or gives None if it is not that of a topic or a subscription."""
    folder, _, rest = address.partition("\\")
    topic, _, last = rest.partition("\\")
    if folder != TOPIC or not topic:
        return None
    parsed = TopicAddress(_unescaped(topic), parse_subscriber(last))
    return parsed if str(parsed) == address else None


def parse_subscriber(text: str) -> Subscriber | None:
    """Reads CLIENT:NAME, or gives None if the text has another form."""
    client_id, colon, name = text.rpartition(":")
    return Subscriber(_unescaped(client_id), _unescaped(name)) if colon else None


def _escaped(name: str) -> str:
    return _ESCAPE.sub(r"%25\1", name).replace("\\", "%5C")


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: unquote(found[0]), text)

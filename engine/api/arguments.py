"""Checks of arguments that every kind of node takes."""

from collections.abc import Iterable

from engine.model.errors import AccessDenied, InvalidMessage, InvalidSetting
from engine.model.message import Body, Message
from engine.model.queues import Access

NOT_A_BATCH = (Message, str, bytes, dict)


def count_of(value: int, name: str) -> int:
    """Returns the argument `name` if it is a count. Raises `InvalidSetting` if not."""
    if not (isinstance(value, int) and value >= 0):
        raise InvalidSetting(f"{name} is a whole number that is not negative, not {value!r}.")
    return value


def batch_of(messages: Iterable[Message | Body]) -> list[Message]:
    """The argument of `send_many` as a list of messages. Refuses a single message or body."""
    if isinstance(messages, NOT_A_BATCH):
        raise InvalidMessage("send_many takes a list of messages; use send for one.")
    return [each if isinstance(each, Message) else Message(each) for each in messages]


def access_of(access: Access | str | None) -> Access | None:
    """The `Access` that the argument of `Node.open` is or names. Raises `InvalidSetting`."""
    if isinstance(access, str) and access.upper() in Access.__members__:
        return Access[access.upper()]
    if not (access is None or isinstance(access, Access)):
        raise InvalidSetting("The access is one of: send, peek, receive, all.")
    return access


def opened_only_for(address: str, access: Access) -> AccessDenied:
    """The error for using a queue in a way for which it was not opened."""
    uses = str(access.name).lower().replace("|", " and ")
    return AccessDenied(f"“{address}” is open only to {uses}.")

"""Which names RabbitMQ takes as they stand."""

from engine.model.errors import InvalidAddress


def why_impossible(name: str) -> str:
    """The broker would take such a name for another: it drops line breaks, and fills in a blank."""
    if not name:
        return "A name cannot be empty."
    if "\n" in name or "\r" in name:
        return "A name on RabbitMQ cannot hold a line break."
    try:
        size = len(name.encode())
    except UnicodeError:
        return "The name is not valid Unicode."
    return f"The name has {size:,} bytes; RabbitMQ's limit is 255." if size > 255 else ""


def check(name: str) -> None:
    if reason := why_impossible(name):
        raise InvalidAddress(reason)


def check_new(name: str) -> None:
    check(name)
    if name.startswith("amq."):
        raise InvalidAddress("RabbitMQ keeps names that begin with “amq.” for itself.")

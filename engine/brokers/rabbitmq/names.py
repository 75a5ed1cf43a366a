"""Which names RabbitMQ takes as they stand."""

from engine.model.errors import InvalidAddress


def why_impossible(name: str) -> str:
    """Why nothing can have that name, or "". The broker would silently take it for another."""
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
    """Raises `InvalidAddress` if nothing can have that name."""
    if reason := why_impossible(name):
        raise InvalidAddress(reason)


def check_new(name: str) -> None:
    """Raises `InvalidAddress` if no new queue or exchange can have that name."""
    check(name)
    if name.startswith("amq."):
        raise InvalidAddress("RabbitMQ keeps names that begin with “amq.” for itself.")

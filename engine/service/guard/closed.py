"""Keeps a guard closed by default."""

from abc import update_abstractmethods
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from engine.model.capabilities import Capability
from engine.model.errors import AccessDenied

T = TypeVar("T")


def hosting_only(*_: Any, **__: Any) -> NoReturn:
    """Refuses what can be done only on the machine that has the node's file."""
    raise AccessDenied(Capability.HOSTING.value)


def unclassified(*_: Any, **__: Any) -> NoReturn:
    """Refuses a method for which no guard has been written."""
    raise AccessDenied("That cannot be done over the network.")


def closed(*derived: str) -> Callable[[type[T]], type[T]]:
    """Refuses each method of the interface that the class does not define.

    `derived` names those that may be inherited, because they only call others that are guarded.
    """

    def close(guard: type[T]) -> type[T]:
        interface = guard.__mro__[1]
        for name in set(dir(interface)) - set(vars(guard)) - set(derived):
            member = getattr(interface, name)
            if not name.startswith("_") and (callable(member) or isinstance(member, property)):
                setattr(guard, name, unclassified if callable(member) else property(unclassified))
        return update_abstractmethods(guard)

    return close

"""Whole jobs, such as moving, undoing and exporting, written once for every kind of node."""

from typing import TYPE_CHECKING

__all__ = ["copy", "delete", "move"]

if TYPE_CHECKING:
    from engine.operations.transfer import copy, delete, move
else:

    def __getattr__(name: str) -> object:
        """Imports `transfer` on first use, so that the other modules here load without it."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from engine.operations import transfer

        return getattr(transfer, name)

"""The errors with which a reader stops. What it has read by then is kept and shown."""


class Damaged(Exception):
    """The bytes break the rules of their format.

    `why` is a clause, such as "the type code 0x7f is unknown". `where` is a byte's offset, or a
    place such as "line 3".
    """

    def __init__(self, why: str, where: int | str | None = None) -> None:
        super().__init__(why, where)
        self.why = why
        self.where = where

    def sentence(self, what: str) -> str:
        """The problem as users read it. `what` names the format or the layer."""
        place = f"byte {self.where:,}" if isinstance(self.where, int) else self.where
        at = f" at {place}" if place else ""
        return f"Reading the {what} stopped{at}: {self.why}."


class Cut(Damaged):
    """The bytes end before the structure does."""

    def __init__(self, where: int | str | None = None) -> None:
        super().__init__("it is cut short", where)


class PastLimit(Damaged):
    """Going on would take more time or memory than the limits allow."""

"""The base of everything that is closed after use."""

from abc import ABC, abstractmethod
from typing import Self


class Resource(ABC):
    """Something to close after use. As a context manager, it closes itself at the end."""

    __slots__ = ()

    @abstractmethod
    def close(self) -> None:
        """Releases what it holds. Closing twice is harmless."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""The base of everything that is closed after use."""

from abc import ABC, abstractmethod
from typing import Self


class Resource(ABC):
    __slots__ = ()

    @abstractmethod
    def close(self) -> None:
        """Closing twice is harmless."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

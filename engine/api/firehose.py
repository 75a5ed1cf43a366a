"""RabbitMQ's switch by which it reports every message that is published in a virtual host."""

from abc import ABC, abstractmethod


class Firehose(ABC):
    """The switch. `Node.watch_firehose` turns it on, and puts it back as it was."""

    read_only = False  # as its node is. Then it can only be put back

    @abstractmethod
    def is_on(self) -> bool:
        """Whether it is on, whoever turned it on."""

    @abstractmethod
    def why_not(self) -> str:
        """Why this user cannot use it, or "" if they can."""

    @abstractmethod
    def is_left_on(self) -> bool:
        """Whether a program of this user's turned it on, and ended without turning it off."""

    @abstractmethod
    def turn_off(self) -> None:
        """Turns it off, whoever is using it. While read-only, it must have been left on."""

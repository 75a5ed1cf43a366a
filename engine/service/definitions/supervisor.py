"""Runs a node's approved definitions of one kind, in one connection at a time."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Generic, TypeVar

from msgspec.structs import replace

from engine.api.node import Node
from engine.api.resource import Resource
from engine.model.errors import MessagingError
from engine.service.definitions.approvals import Approvals
from engine.service.definitions.kinds import Definition, Kind, Stored
from engine.service.poller import NodePoller
from engine.service.worker import RETRY_SECONDS


class Runnable(Definition, frozen=True, kw_only=True):
    """A definition that needs this user's approval, and can be turned off."""

    enabled: bool = True


T = TypeVar("T", bound=Runnable)


class ServiceState(StrEnum):
    """Whether a definition may run, or else why not."""

    MALFORMED = "malformed"
    OFF = "off"
    UNAPPROVED = "awaits approval"
    ON = "on"


@dataclass(frozen=True)
class Entry(Stored[T]):
    """A stored definition, and whether this user has approved it."""

    approved: bool = False

    @property
    def state(self) -> ServiceState:
        """Whether it may run, or else why not."""
        if self.value is None:
            return ServiceState.MALFORMED
        if not self.value.enabled:
            return ServiceState.OFF
        return ServiceState.ON if self.approved else ServiceState.UNAPPROVED


@dataclass(frozen=True)
class ServiceList(Generic[T]):
    """A node's definitions of one kind, and who runs them."""

    entries: tuple[Entry[T], ...] = ()
    runner: str | None = None  # who has the claim to run them
    here: bool = False  # it is this connection

    def having(self, state: ServiceState) -> list[Entry[T]]:
        """The entries that are in that state."""
        return [entry for entry in self.entries if entry.state is state]


class Register(Generic[T]):
    """A node's definitions of one kind, together with this user's approvals of them."""

    def __init__(self, node: Node, kind: Kind[T], home: Path) -> None:
        self.node = node
        self.noun = kind.name
        self.claim_name = f"{kind.name}s"
        self._kind = kind
        self._approvals = Approvals(home, node, kind.name)

    def entries(self) -> tuple[Entry[T], ...]:
        """Reads every definition, and whether it is approved."""
        return tuple(
            Entry(**vars(each), approved=each in self._approvals)
            for each in self._kind.read(self.node)
        )

    def approve(self, seen: Stored[T]) -> None:
        """Approves the text that the user has seen, and not what may be stored by now."""
        self._approvals.grant(seen)

    def save(self, name: str, value: T, replacing: str | None = None) -> None:
        """Stores a definition and approves it, since this user wrote it."""
        self.approve(self._kind.save(self.node, name, value, replacing))
        if replacing is not None and replacing != name:
            self._approvals.revoke(replacing)

    def switch(self, seen: Entry[T], on: bool) -> None:
        """Turns a definition on or off. That keeps an approval, but never gives one."""
        if seen.value:
            value = replace(seen.value, enabled=on)
            stored = self._kind.save(self.node, seen.name, value, seen.name)
            if seen.approved:
                self.approve(stored)

    def remove(self, name: str) -> None:
        """Removes a definition and its approval."""
        self._kind.remove(self.node, name)
        self._approvals.revoke(name)


class Supervisor(NodePoller, Generic[T]):
    """Starts and stops a register's services as their definitions change.

    It runs them only while it has the node's claim on them. `launch` starts what a definition
    stands for. Both callbacks run on the supervisor's thread.
    """

    def __init__(
        self,
        register: Register[T],
        launch: Callable[[str, T], Resource],
        changed: Callable[[ServiceList[T]], object],
    ) -> None:
        super().__init__(register.node)
        self._register = register
        self._launch = launch
        self._changed = changed
        self._service_list: ServiceList[T] | None = None
        self._claimed = False
        self._running: dict[tuple[str, str], Resource] = {}  # by name and text

    def look(self) -> float | None:
        node, claim_name, entries = self.node, self._register.claim_name, self._register.entries()
        wanted = {
            (entry.name, entry.text): entry.value
            for entry in entries
            if entry.value and entry.state is ServiceState.ON and not node.read_only
        }
        if not wanted:  # so that it stands in nobody's way
            self._stop_all()
        elif not self._claimed and node.claimant(claim_name) is None:
            self._claimed = node.claim(claim_name)
        for key in self._running.keys() - wanted.keys():
            self._running.pop(key).close()
        for key, value in wanted.items():
            if self._claimed and key not in self._running:
                self._running[key] = self._launch(key[0], value)
        service_list = ServiceList(entries, node.claimant(claim_name), self._claimed)
        if service_list != self._service_list:
            self._service_list = service_list
            self._changed(service_list)
        # Another process may grant an approval, and the node would not hear of it.
        waiting = service_list.having(ServiceState.UNAPPROVED) or len(wanted) > len(self._running)
        return RETRY_SECONDS if waiting else None

    def close(self) -> None:
        super().close()
        with suppress(MessagingError):  # the claim then ends with the connection
            self._stop_all()

    def _stop_all(self) -> None:
        while self._running:
            self._running.popitem()[1].close()
        if self._claimed:
            self.node.give_up(self._register.claim_name)
            self._claimed = False

"""A node's links, and what its user can do with them."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from engine.api.node import Node
from engine.model.address import fold
from engine.model.errors import InvalidSetting, QueueNotFound
from engine.model.rights import check_reach
from engine.service.channels import network_state
from engine.service.channels.claims import locked
from engine.service.channels.model import LINKS, TROUBLES, Link, Trouble
from engine.service.definitions.bookkeeping import read, write
from engine.service.definitions.supervisor import Entry, Register

_REPEAT_SECONDS = 1.0  # failures of a neighbour's calls are noted no more often
_LONGEST_ERROR = 500


class Links(Register[Link]):
    """A node's links, with their approvals and their last failures."""

    def __init__(self, node: Node, home: Path) -> None:
        super().__init__(node, LINKS, home)
        self.home = home

    def find(self, wanted: Callable[[Link], bool]) -> Entry[Link] | None:
        """The first well-formed link that `wanted` accepts, or None."""
        return next((each for each in self.entries() if each.value and wanted(each.value)), None)

    def named(self, name: str) -> Entry[Link]:
        """The link to that node. Raises `InvalidSetting` if there is none."""
        for entry in self.entries():
            if entry.name == fold(name):
                return entry
        raise InvalidSetting(f"Node “{self.node.name}” has no link to “{name}”.")

    def add(self, link: Link) -> None:
        """Stores and approves a link, in place of any earlier one of that name."""
        if fold(link.name) in self.node.definitions(LINKS.name):
            self.unlink(link.name)
        self._store(link, approved=True)

    def change(self, name: str, **settings: Any) -> None:
        """Changes some of `Link`'s fields. That keeps an approval, but never gives one."""
        if patterns := settings.get("may_send"):
            settings["may_send"] = tuple(check_reach(each, self.node.name) for each in patterns)
        with locked(self.node, "changing a link"):
            entry = self.named(name)
            if entry.value is None:
                raise InvalidSetting(f"The link to “{name}” is malformed. {entry.problem}")
            fields = msgspec.structs.asdict(entry.value) | settings
            if (link := Link(**fields)) != entry.value:
                self._store(link, entry.approved)

    def unlink(self, name: str) -> int:
        """Removes a link, and counts the messages in doubt, which become dead letters."""
        with locked(self.node, "changing a link"):
            entry = self.named(name)
            dead_count = self.node.channels.abandon(entry.value.id) if entry.value else 0
            self.remove(entry.name)
            write(self.node, TROUBLES, entry.name, None)
        network_state.update(self.node)
        return dead_count

    def trouble(self, name: str) -> Trouble | None:
        """The last failure of the link to that node, unless it has worked since."""
        return read(self.node, TROUBLES).get(fold(name))

    def note_failure(
        self, link: Link, error: str, paused: bool, retry_seconds: float | None = None
    ) -> None:
        """Stores why a call failed.

        Without `retry_seconds` it was the neighbour's call, and ours stay as they are due.
        """
        last, now = self.trouble(link.name), time.time()
        if retry_seconds is not None:
            retry_at: float | None = now + retry_seconds
        elif last and abs(now - last.at) < _REPEAT_SECONDS:
            return
        else:
            retry_at = last.retry_at if last else None
        if self.find(lambda each: each.id == link.id):
            trouble = Trouble(error[:_LONGEST_ERROR], now, retry_at, paused)
            write(self.node, TROUBLES, fold(link.name), trouble)

    def note_success(self, link: Link) -> None:
        """Forgets the link's last failure."""
        if self.trouble(link.name):
            write(self.node, TROUBLES, fold(link.name), None)

    def retry(self, name: str) -> None:
        """Asks whoever runs a failing link to call again now."""
        name = self.named(name).name
        if last := self.trouble(name):
            write(self.node, TROUBLES, name, replace(last, retry_at=None))

    def _store(self, link: Link, approved: bool) -> None:
        self.node.check_writable()
        name, text = fold(link.name), msgspec.json.encode(link).decode()
        if (stored := LINKS.parse(name, text)).value is None:
            raise InvalidSetting(stored.problem)
        if approved:  # first, since only the definition wakes those who run it
            self.approve(stored)
        self.node.define(LINKS.name, name, text)
        network_state.update(self.node)


def set_report_queue(node: Node, address: str | None) -> None:
    """Chooses the queue for reports on traced messages, or none."""
    if address is not None and not node.exists(address):
        raise QueueNotFound(f"Node “{node.name}” has no queue “{address}”.")
    node.configure(report_queue=address)

"""Lets a user who has come in over the network share the server's connection."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any, cast

from engine.local.runtime.database import Database
from engine.local.runtime.openings import Openings
from engine.local.runtime.outbox import Outbox
from engine.local.runtime.owners import Owner
from engine.local.runtime.store import Store
from engine.model import identity
from engine.model.envelope import Envelope
from engine.model.errors import MessagingError, NodeClosed
from engine.model.identity import Guest

_CLOSING_SECONDS = 30.0


class _GuestDatabase:
    """The host's database, with each write put down to the guest."""

    def __init__(self, database: Database, guest: Guest) -> None:
        self._database = database
        self._guest = guest
        self.has_left = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._database, name)

    def write(self, job: Callable[..., Any], *args: Any, **options: Any) -> Any:
        self.check()
        token = identity.ACTING.set(self._guest)
        try:
            return self._database.write(job, *args, **options)
        finally:
            identity.ACTING.reset(token)

    def read(self, job: Callable[..., Any], *args: Any) -> Any:
        self.check()
        return self._database.read(job, *args)

    def check(self) -> None:
        if self.has_left:
            raise NodeClosed("The connection is closed.")


class GuestStore(Store):
    """A store that shares the host's commits and upkeep, but holds things in its own name."""

    def __init__(self, host: Store, guest: Guest) -> None:
        vars(self).update(vars(host))
        self._own_database = _GuestDatabase(host.database, guest)
        self.database = cast(Database, self._own_database)
        self.user = guest.user
        stamp = partial(host.outbox.stamp, sender=guest.user)
        stamp_one = partial(host.outbox.stamp_one, sender=guest.user)
        outbox = SimpleNamespace(stamp=stamp, stamp_one=stamp_one, send=self._send)
        self.outbox = cast(Outbox, outbox)
        self._host_outbox = host.outbox
        self.owner = Owner(self.database)
        self.openings = Openings(self.database, self.owner)

    def _send(self, queue_id: int, envelopes: list[Envelope]) -> None:
        self._own_database.check()
        self._host_outbox.send(queue_id, envelopes)

    def close(self) -> None:
        with suppress(MessagingError):  # its lock is dropped even so, and the upkeep does the rest
            self.owner.close(_CLOSING_SECONDS)
        self._own_database.has_left = True
        self.owner.unlock()  # in case another thread has only just become an owner

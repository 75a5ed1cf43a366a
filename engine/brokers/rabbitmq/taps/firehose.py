"""The firehose's switch. It outlives us, so a file notes that we turned it on."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from engine.api.firehose import Firehose
from engine.brokers import steplock
from engine.brokers.access import Login
from engine.brokers.location import trash_path
from engine.brokers.rabbitmq.management import Management
from engine.files import seal, writing_errors
from engine.model import errors

# The request that switches also sets these, and would clear any that it left out.
_KEPT = ("description", "tags", "default_queue_type")


class RabbitFirehose(Firehose):
    """The `Firehose` of one virtual host, on the node that answers the management API.

    This user's taps share it, in any process. Each holds a lock, and the last turns it off.
    """

    def __init__(self, login: Login, management: Management) -> None:
        self._login, self._management = login, management
        self._folder = trash_path(login.location.guid).with_suffix(".firehose")

    def is_on(self) -> bool:
        return bool(self._virtual_host().get("tracing"))

    def why_not(self) -> str:
        return "" if self.is_on() else self._why_not_turn("on")

    def is_left_on(self) -> bool:
        if not any(self._folder.glob("*.on")) or self._is_used():
            return False
        note = self._note()
        if note.exists() and not self.is_on():  # as after the broker's restart
            self._forget(note)
        return note.exists()

    def turn_off(self) -> None:
        note = self._note()
        if self.is_on():
            if reason := self._why_not_turn("off", is_cleaning_up=self.is_left_on()):
                raise errors.AccessDenied(reason)
            self._switch(False)
        self._forget(note)
        self._put_back_elsewhere()

    def turn_on(self) -> None:
        """Turns it on unless it is, having noted that on the disk. Call it within `in_use`."""
        if self.is_on():
            return
        if reason := self._why_not_turn("on"):
            raise errors.AccessDenied(reason)
        note = self._note()
        with writing_errors(note):
            note.touch()
            seal(note)
        self._switch(True)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps other taps from turning it off during the block, and then puts it back."""
        with writing_errors(self._folder):
            for folder in (self._folder.parent.parent, self._folder.parent, self._folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with steplock.held(self._folder / f"{uuid4().hex}.lock"):
                yield
        finally:
            with suppress(errors.MessagingError):  # the note stays, for the next connection
                if self.is_left_on():
                    self.turn_off()
                else:
                    self._put_back_elsewhere()

    def blind_spots(self) -> tuple[str, ...]:
        """What it cannot see because each node of a cluster has a switch of its own."""
        with suppress(errors.AccessDenied):
            if len(self._management.get("nodes", columns="name")) == 1:
                return ()
        return (f"In a cluster, it may see only what is published through {self.node()}.",)

    def node(self) -> str:
        """The name of the node whose switch it is now."""
        overview = self._management.request(
            "GET", "overview", params={"columns": "node"}, timeout=self._login.timeout
        )
        return str(overview["node"]) if overview else "one node"  # empty without the right

    def _why_not_turn(self, way: str, is_cleaning_up: bool = False) -> str:
        if self.read_only and not is_cleaning_up:
            return (
                f"This connection is read-only, and turning the firehose {way} would change the "
                "broker."
            )
        if "administrator" not in self._management.get("whoami")["tags"]:
            return f"Only a user with the administrator tag can turn the firehose {way}."
        return ""

    def _put_back_elsewhere(self) -> None:
        """Turns it off on nodes where it was turned on before a failover, if they answer."""
        for login in self._login.at_other_webs():
            if not any(self._folder.glob("*.on")):
                return
            with suppress(errors.MessagingError), Management(login) as management:
                if (there := RabbitFirehose(login, management)).is_left_on():
                    there.turn_off()

    def _is_used(self) -> bool:
        return any(map(steplock.is_held, self._folder.glob("*.lock")))

    def _note(self) -> Path:
        return self._folder / f"{quote(self.node(), safe='')}.on"

    def _forget(self, note: Path) -> None:
        with writing_errors(note):
            note.unlink(missing_ok=True)
            for lock in self._folder.glob("*.lock"):
                if not steplock.is_held(lock):  # its process was killed
                    lock.unlink(missing_ok=True)

    def _virtual_host(self) -> dict[str, Any]:
        host, columns = self._management.host, ",".join(["name", "tracing", *_KEPT])
        for each in self._management.get("vhosts", columns=columns, disable_stats="true"):
            if each and each["name"] == host:
                return dict(each)
        raise errors.NodeNotFound(f"The broker has no virtual host “{host}”.")

    def _switch(self, on: bool) -> None:
        now = self._virtual_host()
        kept = {name: now[name] for name in _KEPT if now.get(name) not in (None, "undefined")}
        kept["tags"] = ",".join(kept.get("tags", ()))
        self._management.request(
            "PUT", "vhosts", self._management.host, json=kept | {"tracing": on}
        )

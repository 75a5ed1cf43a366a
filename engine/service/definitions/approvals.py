"""Which definitions this user has allowed to run. A node file cannot vouch for itself."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from engine.api.node import Node
from engine.model.errors import MessagingError
from engine.service.definitions.kinds import Stored


class Approvals:
    """This user's approvals of one node's definitions of one kind.

    Each is a small file, so that processes never overwrite each other's.
    """

    def __init__(self, home: Path, node: Node, kind: str) -> None:
        self._folder = home / "approvals"
        # A file can claim any GUID, but not the place where it lies.
        self._scope = (node.location, str(node.guid), kind)

    def __contains__(self, stored: Stored[Any]) -> bool:
        try:
            return self._file(stored.name).read_bytes() == _digest(stored.text).encode()
        except OSError:
            return False

    def grant(self, stored: Stored[Any]) -> None:
        """Approves exactly this text, in place of any earlier one of that name."""
        with self._writing():
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._file(stored.name).write_bytes(_digest(stored.text).encode())

    def revoke(self, name: str) -> None:
        """Takes back the approval of that name, if there is one."""
        with self._writing():
            self._file(name).unlink(missing_ok=True)

    def _file(self, name: str) -> Path:
        return self._folder / _digest((*self._scope, name))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"Cannot keep approvals in {self._folder}: {error.strerror}."
            raise MessagingError(problem) from None


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()

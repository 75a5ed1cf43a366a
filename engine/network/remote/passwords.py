"""Passwords of remote nodes. They are kept in the system keyring or nowhere. Any call may block."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

from engine.model.errors import NodeError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

_SERVICE = "QueueScope"
_LEAST_PRIORITY = 1  # what the keyring package recommends; its stand-ins and plain files have less


class HasAccount(Protocol):
    """The location of a remote node or of a broker."""

    @property
    def account(self) -> str:
        """The name under which the keyring has its password."""


def find(location: HasAccount) -> str | None:
    """The password from QUEUESCOPE_PASSWORD or else the keyring, or None."""
    return os.environ.get("QUEUESCOPE_PASSWORD") or remembered(location)


def remembered(location: HasAccount) -> str | None:
    """The password from the keyring, or None."""
    with suppress(Exception):  # each backend fails in its own way when it is locked
        if keyring := _keyring():
            return keyring.get_password(_SERVICE, location.account)
    return None


def can_remember() -> bool:
    """Whether there is a keyring that is safe to keep passwords in."""
    return _keyring() is not None


def remember(location: HasAccount, password: str) -> None:
    """Saves the password in the keyring, or raises `NodeError`."""
    if (keyring := _keyring()) is None:
        raise NodeError("There is no system keyring to keep the password in.")
    try:
        keyring.set_password(_SERVICE, location.account, password)
    except Exception as error:  # its text is left out, as it may repeat the password
        cause = type(error).__name__
        raise NodeError(f"The system keyring did not take the password ({cause}).") from None


def forget(location: HasAccount) -> None:
    """Removes the password from the keyring, if it is there."""
    with suppress(Exception):  # as when it holds none
        if keyring := _keyring():
            keyring.delete_password(_SERVICE, location.account)


def _keyring() -> "KeyringBackend | None":
    import keyring

    with suppress(Exception):  # the chosen backend may not load here
        chosen = keyring.get_keyring()
        return next(filter(_is_safe, getattr(chosen, "backends", [chosen])), None)
    return None


def _is_safe(backend: "KeyringBackend") -> bool:
    name = f"{type(backend).__module__}.{type(backend).__name__}".lower()
    is_plain = name.startswith("keyrings.alt") or "plaintext" in name
    return not is_plain and backend.priority >= _LEAST_PRIORITY

"""What this user has come to trust: the certificates of nodes, and locations that they named."""

import hashlib
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from engine.home import home
from engine.model.errors import NodeError
from engine.network.certificates import fingerprint
from engine.network.remote.errors import OtherCertificate
from engine.network.remote.location import Location


def check_certificate(location: Location, certificate: bytes) -> None:
    """Raises `OtherCertificate` unless it is the one expected or pinned. The first is pinned."""
    shown, pin = fingerprint(certificate), pinned(location)
    if (location.fingerprint or pin or shown) != shown:
        error = OtherCertificate(
            f"The certificate of {location.place} has changed, so no password was sent. If its "
            f"owner confirms the new one, connect once with ?fingerprint={shown} after the URL."
        )
        error.fingerprint = shown
        raise error
    if pin != shown:
        _write(_file("pins", location.place), f"{shown} {location.place}\n")


def pinned(location: Location) -> str | None:
    """The fingerprint that is pinned for that host and port, or None."""
    file = _file("pins", location.place)
    try:
        return file.read_text("utf-8", "replace").partition(" ")[0] or "unreadable"
    except FileNotFoundError:
        return None
    except OSError as error:
        raise NodeError(f"Cannot read {file}: {error.strerror}.") from None


def note_named(location: str) -> None:
    """Records that this user gave the location, so that an undo may connect to it unasked."""
    if not was_named(location):
        with suppress(NodeError):  # an undo then needs that node to be open
            _write(_file("named", location), "")


def was_named(location: str) -> bool:
    """Whether `note_named` has recorded the location."""
    with suppress(OSError):
        return _file("named", location).exists()
    return False


def _file(folder: str, subject: str) -> Path:
    """The file for one subject. Each has its own, so that programs need no lock."""
    return home() / folder / hashlib.sha256(subject.encode(errors="replace")).hexdigest()


def _write(file: Path, text: str) -> None:
    draft = file.with_name(token_hex())
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        file.parent.mkdir(mode=0o700, exist_ok=True)
        draft.write_text(text, "utf-8")
        draft.replace(file)
    except OSError as error:
        raise NodeError(f"Cannot write {file}: {error.strerror}.") from None

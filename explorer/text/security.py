"""Users and certificates in words, for the window and the command line."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from explorer.text.wording import one_line

if TYPE_CHECKING:
    from engine.service.users import User
    from engine.x509 import Certificate

CERTIFICATE_HEADINGS = ("Subject", "Valid until", "Fingerprint")


def state_text(user: User) -> str:
    """Says whether a user is approved."""
    return "Approved" if user.approved else "Awaits approval"


def rights_text(user: User) -> str:
    """A user's rights in one line."""
    if user.admin:
        return "all, as an administrator"
    granted = (f"{', '.join(rights)} on {pattern}" for pattern, rights in user.grants.items())
    return one_line("; ".join(granted)) or "none"


def logins_text(users: Mapping[str, User]) -> str:
    """Says why some logins cannot connect, or "" when all is in order."""
    if not users:
        return "There is no login yet, so no program can connect."
    waiting = [f"“{name}”" for name, user in users.items() if not user.approved]
    subject = "This login awaits" if len(waiting) == 1 else "These logins await"
    return f"{subject} approval: {', '.join(waiting)}." if waiting else ""


def certificate_cells(fingerprint: str, certificate: Certificate | None) -> tuple[str, str, str]:
    """A certificate's row under `CERTIFICATE_HEADINGS`."""
    if certificate is None:
        return "(unreadable)", "", one_line(fingerprint)
    until = datetime.fromtimestamp(int(certificate.valid_until), UTC).date()
    return one_line(certificate.subject), str(until), fingerprint

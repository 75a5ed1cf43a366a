"""Why a node is out of reach, in a word or two."""

from engine import CertificateChanged, ConnectionRefused, MessagingError, TimedOut, WrongLogin
from engine.network.remote.errors import ConsentNeeded, OtherCertificate, PasswordNeeded, WrongPort


class NotAnswering(TimedOut):
    """A node has been silent for some seconds, though its connection has not failed yet."""


_CAUSES = {
    PasswordNeeded: "needs a password",
    WrongLogin: "wrong login",
    ConsentNeeded: "needs consent",
    OtherCertificate: "changed certificate",
    CertificateChanged: "untrusted certificate",
    WrongPort: "wrong port",
    ConnectionRefused: "refused",
    TimedOut: "timed out",
}


def cause(error: MessagingError) -> str | None:
    """The kind of an error in a word or two, if it is one of the usual ones."""
    return next((words for kind, words in _CAUSES.items() if isinstance(error, kind)), None)


def needs_the_user(error: MessagingError | None) -> bool:
    """Whether trying again by itself would not help, or would count as a wrong login."""
    return isinstance(error, WrongLogin | CertificateChanged | ConsentNeeded | WrongPort)


def state_text(error: MessagingError | None) -> str:
    """The state of a node that is not open. None means that no attempt has failed yet."""
    if error is None:
        return "connecting"
    if isinstance(error, NotAnswering):
        return "not answering"
    reason = cause(error) if needs_the_user(error) else None
    return reason or "offline"

"""Everything that the engine raises. Each text is a sentence that can be shown to a user."""

from collections.abc import Callable, Sequence


class MessagingError(Exception):
    """The base of all errors of the engine."""


class InvalidAddress(MessagingError):
    """A queue name or address breaks the naming rules."""


class InvalidMessage(MessagingError):
    """A header, property or body cannot be sent as given."""


class MessageTooLarge(InvalidMessage):
    """A body, or the headers, are past their limit."""


class InvalidSetting(MessagingError):
    """A queue setting or an argument is out of range."""


class InvalidSelector(MessagingError):
    """A selector is malformed. `position` counts characters from 0."""

    def __init__(self, problem: str, position: int) -> None:
        super().__init__(problem, position)
        self.problem = problem
        self.position = position

    def __str__(self) -> str:
        return f"{self.problem} (character {self.position + 1} of the selector)."


class QueueNotFound(MessagingError):
    """No queue has this address, or it was deleted."""


class QueueExists(MessagingError):
    """The name is taken."""


class QueueFull(MessagingError):
    """A send would pass a quota. Nothing was stored."""


class Unroutable(MessagingError):
    """An exchange passed the message to no queue."""


class QueuePaused(MessagingError):
    """An administrator has paused sending or receiving."""


class AccessDenied(MessagingError):
    """The queue, or the way in which it was opened, does not allow this."""


class Unsupported(AccessDenied):
    """This kind of node cannot do that. Nothing was changed."""


class UnsafeLook(Unsupported):
    """To read these messages without taking them has a cost, such as a limited delivery.

    If the user's consent is all that lacks, `agree()` gives it for that queue and connection.
    """

    agree: Callable[[], None] | None = None


class PartlyStored(MessagingError):
    """A broker confirmed only the messages at the positions in `stored`."""

    stored: Sequence[int] = ()


class SharingViolation(AccessDenied):
    """An exclusive receiver clashes with another receiver."""


class BadSignature(AccessDenied):
    """The queue demands a signature from a certificate that the node trusts."""


class NotEncrypted(AccessDenied):
    """The queue demands encrypted transport."""


class LinkPaused(AccessDenied):
    """The node at the other end of a link has paused it."""


class MessageNotFound(MessagingError):
    """The message has left its place, as when someone else received it."""


class NothingToUndo(MessagingError):
    """There is no such action, or it has become final."""


class TransactionAborted(MessagingError):
    """An administrator released the transaction, so none of it took effect."""


class NodeError(MessagingError):
    """The node as a whole cannot do its work."""


class NodeNotFound(NodeError):
    """The file is missing, or was moved or replaced while open."""


class NotANode(NodeError):
    """The file belongs to another program. It was left untouched."""


class NodeTooNew(NodeError):
    """A later release wrote the file. It was left untouched."""


class NodeDamaged(NodeError):
    """The file is corrupt."""


class LogMissing(NodeDamaged):
    """The file was moved or copied without the log that has its latest changes."""


class NodeReadOnly(NodeError):
    """The file or its folder cannot be written."""


class NodeBusy(NodeError):
    """Another writer has held the node for too long."""


class NeedsUpgrade(NodeBusy):
    """The file is in an earlier format, and cannot be upgraded while others have it open."""


class NodeClosed(NodeError):
    """This connection has been closed."""


class DiskFull(NodeError):
    """There is no room left. The operation stored nothing."""


class ConnectionLost(NodeError):
    """The other end cannot be reached. What was under way may or may not have taken effect."""


class ConnectionRefused(ConnectionLost):
    """Nothing listens on that port."""


class TimedOut(ConnectionLost):
    """The other end did not answer."""


class WrongLogin(NodeError):
    """The node does not know that user with that password."""


class CertificateChanged(NodeError):
    """The node showed another certificate than the pinned one. Nothing was told to it."""


class ProtocolError(NodeError):
    """The other end sent something malformed or oversized."""


# A queue does not take a message, while its node goes on working.
REFUSALS = (QueueNotFound, InvalidAddress, QueueFull, QueuePaused, AccessDenied, PartlyStored)

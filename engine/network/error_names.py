"""The names under which errors cross the wire. They stay even if a class is renamed."""

from engine.model import errors

ERRORS: dict[str, type[errors.MessagingError]] = {
    "AccessDenied": errors.AccessDenied,
    "BadSignature": errors.BadSignature,
    "CertificateChanged": errors.CertificateChanged,
    "ConnectionLost": errors.ConnectionLost,
    "ConnectionRefused": errors.ConnectionRefused,
    "DiskFull": errors.DiskFull,
    "InvalidAddress": errors.InvalidAddress,
    "InvalidMessage": errors.InvalidMessage,
    "InvalidSelector": errors.InvalidSelector,
    "InvalidSetting": errors.InvalidSetting,
    "LinkPaused": errors.LinkPaused,
    "LogMissing": errors.LogMissing,
    "MessageNotFound": errors.MessageNotFound,
    "MessageTooLarge": errors.MessageTooLarge,
    "MessagingError": errors.MessagingError,
    "NeedsUpgrade": errors.NeedsUpgrade,
    "NodeBusy": errors.NodeBusy,
    "NodeClosed": errors.NodeClosed,
    "NodeDamaged": errors.NodeDamaged,
    "NodeError": errors.NodeError,
    "NodeNotFound": errors.NodeNotFound,
    "NodeReadOnly": errors.NodeReadOnly,
    "NodeTooNew": errors.NodeTooNew,
    "NotANode": errors.NotANode,
    "NotEncrypted": errors.NotEncrypted,
    "NothingToUndo": errors.NothingToUndo,
    "PartlyStored": errors.PartlyStored,
    "ProtocolError": errors.ProtocolError,
    "QueueExists": errors.QueueExists,
    "QueueFull": errors.QueueFull,
    "QueueNotFound": errors.QueueNotFound,
    "QueuePaused": errors.QueuePaused,
    "SharingViolation": errors.SharingViolation,
    "TimedOut": errors.TimedOut,
    "TransactionAborted": errors.TransactionAborted,
    "Unroutable": errors.Unroutable,
    "UnsafeLook": errors.UnsafeLook,
    "Unsupported": errors.Unsupported,
    "WrongLogin": errors.WrongLogin,
}
_NAMES = {kind: name for name, kind in ERRORS.items()}


def wire_name(error: errors.MessagingError) -> str:
    """The name that the other end is told. A class that is not listed goes as a `NodeError`."""
    return _NAMES.get(type(error), "NodeError")

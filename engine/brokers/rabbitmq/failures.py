"""What RabbitMQ and pika report, as the engine's errors."""

import re

from pika import exceptions, spec
from pika.adapters.utils import connection_workflow as workflow

from engine.brokers.access import unreachable
from engine.brokers.location import BrokerLocation
from engine.model import errors

_REFUSALS = {
    spec.ACCESS_REFUSED: errors.AccessDenied,
    spec.NOT_FOUND: errors.QueueNotFound,
    spec.RESOURCE_LOCKED: errors.SharingViolation,
    spec.PRECONDITION_FAILED: errors.InvalidSetting,
}


class Blocked(errors.NodeBusy):
    """A memory or disk alarm has stopped all publishing."""

    def __str__(self) -> str:
        return f"RabbitMQ takes no messages while it is {self.args[0]}."


def closed() -> errors.NodeClosed:
    """The error for using a driver that has been closed."""
    return errors.NodeClosed("The connection to the broker is closed.")


def not_found(name: str) -> errors.QueueNotFound:
    """The error for a missing queue."""
    return errors.QueueNotFound(f"There is no queue “{name}”.")


def refusal(code: int, text: str | bytes) -> errors.MessagingError:
    """The error for a channel that the broker has closed with that code and text."""
    reason = _plain(text)
    if sizes := re.search(r"message size (\d+) is larger than .*max size (\d+)", reason):
        return errors.MessageTooLarge(
            f"The body has {int(sizes[1]):,} bytes; this broker's limit is {int(sizes[2]):,}."
        )
    if code == spec.RESOURCE_LOCKED and "exclusive access" in reason:
        return errors.SharingViolation("That queue is exclusive to the connection that made it.")
    return _REFUSALS.get(code, errors.NodeError)(f"RabbitMQ refused: {reason}.")


def of_break(place: str, error: BaseException) -> errors.MessagingError:
    """The error for a connection that broke after its login."""
    if isinstance(error, exceptions.ConnectionClosedByBroker):
        return errors.ConnectionLost(f"{place} closed the connection: {_plain(error.reply_text)}.")
    if isinstance(error, exceptions.AMQPHeartbeatTimeout):
        return errors.TimedOut(f"{place} has stopped answering.")
    return errors.ConnectionLost(f"The connection with {place} broke.")


def of_connecting(location: BrokerLocation, error: BaseException) -> errors.MessagingError:
    """The error for a failure to connect or log in."""
    place, user, host = location.place, location.user, location.virtual_host
    error = _innermost(error)
    if isinstance(error, exceptions.ProbableAuthenticationError) and "(403)" in str(error):
        return errors.WrongLogin(f"{place} does not know “{user}” with that password.")
    if isinstance(error, exceptions.ProbableAccessDeniedError) and "(530)" in str(error):
        if "not found" in str(error):
            return errors.NodeNotFound(f"{place} has no virtual host “{host}”.")
        if "limit" in str(error):
            return errors.NodeBusy(f"{place} has reached its limit of connections.")
        return errors.AccessDenied(f"“{user}” has no rights in the virtual host “{host}”.")
    if isinstance(error, exceptions.AuthenticationError):
        return errors.AccessDenied(f"{place} takes no login by password.")
    if isinstance(error, exceptions.IncompatibleProtocolError):
        hint = "" if location.tls else ", or it needs amqps://"
        return errors.NotANode(f"{place} does not speak AMQP 0-9-1{hint}.")
    if isinstance(error, workflow.AMQPConnectorStackTimeout | exceptions.ConnectionOpenAborted):
        return unreachable(place, TimeoutError())
    if isinstance(error, exceptions.AMQPError):
        return of_break(place, error)
    return unreachable(place, error)


def _innermost(error: BaseException) -> BaseException:
    if isinstance(error, workflow.AMQPConnectionWorkflowFailed):
        return _innermost(error.exceptions[-1])
    if isinstance(error, workflow.AMQPConnectorPhaseErrorBase):
        return _innermost(error.exception)
    if error.args and isinstance(error.args[0], BaseException):
        return _innermost(error.args[0])
    return error


def _plain(text: str | bytes) -> str:
    """The broker's text without its code. It is cut at 255 bytes, even amid a character."""
    whole = text if isinstance(text, str) else text.decode(errors="ignore")
    return re.sub(r"^[A-Z_]+ - ", "", whole).rstrip(".")

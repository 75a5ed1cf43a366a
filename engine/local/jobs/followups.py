"""What a message's sender, or its queue, asked to be told: its history and acknowledgements."""

from collections.abc import Iterable

from sqlalchemy import delete, func, select

from engine.local.jobs import actionlog
from engine.local.storage.schema import history
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement
from engine.model import identity
from engine.model.activity import HistoryEntry, Step
from engine.model.classes import MessageClass
from engine.model.limits import MAX_LABEL_LENGTH
from engine.model.message import Message

HISTORY_ENTRIES = 100_000
THE_NODE = "the node"
REPORTS = "report$"  # the address, on the node that a message came from, for reports on its route

_ADD = Statement.insert(history, "message_id", "at", "step", "queue", "who", "why")
_TRIM = Statement(
    lambda: delete(history).where(
        history.c.id <= select(func.max(history.c.id) - HISTORY_ENTRIES).scalar_subquery()
    )
)
_OF_MESSAGE = Statement(
    lambda id: (
        select(*history.c["at", "step", "queue", "who", "why"])
        .where(history.c.message_id == id)
        .order_by(history.c.id)
    )
)


def trace(
    session: Session,
    queue: Record,
    messages: Iterable[Message],
    step: Step,
    why: str = "",
    who: str | None = None,
) -> None:
    """Adds a step to the history of the messages that are traced, or whose queue traces all."""
    everything = queue.settings.trace
    if queue.parent and queue.is_part and (parent := session.record(queue.parent)):
        everything = parent.settings.trace
    if traced := [message.id for message in messages if everything or message.trace]:
        entry = (session.now, step.value, queue.address, who or identity.who(), why)
        _ADD.many(session.cursor, [(id, *entry) for id in traced])
        _TRIM(session.cursor)


def note(session: Session, message_id: str, at: float, step: Step, why: str) -> None:
    """Adds a step that happened on another node to a message's history."""
    _ADD(session.cursor, message_id[:300], at, step.value, "", "another node", why)
    _TRIM(session.cursor)


def report(session: Session, message: Message, what: str) -> None:
    """Tells the node that a traced message came from how far it has got."""
    if message.trace:
        home = f"{message.route[0].node}\\{REPORTS}" if message.route else None
        if address := home or actionlog.settings(session).report_queue:
            said = Message(
                label=what[:MAX_LABEL_LENGTH],
                correlation_id=message.id,
                message_class=MessageClass.REPORT,
                dead_letter=False,
            )
            session.acknowledgements.append((address, said))


def history_of(session: Session, message_id: str) -> list[HistoryEntry]:
    """The recorded steps of a message, oldest first."""
    rows = _OF_MESSAGE(session.cursor, message_id)
    return [HistoryEntry(at, Step(step), queue, who, why) for at, step, queue, who, why in rows]


def wants(queue: Record, message: Message, outcome: MessageClass) -> bool:
    """Whether a message's sender asked to hear of that outcome."""
    return bool(message.acknowledge & outcome.requested_by) and not queue.is_part


def acknowledge(
    session: Session,
    queue: Record,
    message: Message,
    outcome: MessageClass,
    reason: str | None = None,
) -> None:
    """Has an acknowledgement sent with this commit, if the sender asked for it.

    As in MSMQ, only a negative one carries the body.
    """
    if not (message.admin_queue and wants(queue, message, outcome)):
        return
    report = Message(
        message.body if outcome.negative else b"",
        content_type=message.content_type if outcome.negative else None,
        label=message.label,
        priority=message.priority,
        app_specific=message.app_specific,
        extension=message.extension,
        express=message.express,
        correlation_id=message.id,
        reply_to=queue.address,
        message_class=outcome,
        reason=reason,
    )
    session.acknowledgements.append((message.admin_queue, report))

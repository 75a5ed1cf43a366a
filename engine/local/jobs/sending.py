"""The rules of a send: aliases, topics, pauses, quotas, staging and delay."""

from collections.abc import Sequence
from itertools import compress, groupby
from operator import attrgetter

from msgspec.structs import replace

from engine.local.jobs import arriving, catalog, decoding, followups, signatures
from engine.local.storage import counters, ids, settling
from engine.local.storage.schema import pending
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement
from engine.model import envelope, identity
from engine.model.activity import Step
from engine.model.address import Part, parse_address
from engine.model.classes import MessageClass
from engine.model.envelope import Envelope
from engine.model.errors import (
    AccessDenied,
    BadSignature,
    InvalidAddress,
    InvalidMessage,
    MessagingError,
    NotEncrypted,
    QueueFull,
    QueueNotFound,
    QueuePaused,
)
from engine.model.events import Change
from engine.model.queues import QueueKind
from engine.query.selectors import compile_selector

_PEND = Statement.insert(pending, "queue", "holder", "shelf", "due_at", "since", "headers", "body")
_extras_of = attrgetter("delay", "trace", "journal", "acknowledge", "admin_queue")
_OPEN_TO_SENDERS = (QueueKind.PUBLIC, QueueKind.PRIVATE, QueueKind.TOPIC, QueueKind.OUTGOING)
_NACKS: dict[type[MessagingError], MessageClass] = {
    QueueNotFound: MessageClass.NACK_BAD_DST_Q,
    InvalidAddress: MessageClass.NACK_BAD_DST_Q,
    QueueFull: MessageClass.NACK_Q_EXCEED_QUOTA,
    QueuePaused: MessageClass.NACK_ACCESS_DENIED,
    AccessDenied: MessageClass.NACK_ACCESS_DENIED,
    BadSignature: MessageClass.NACK_BAD_SIGNATURE,
    NotEncrypted: MessageClass.NACK_BAD_ENCRYPTION,
}
REFUSALS = tuple(_NACKS)


def nack_for(refusal: MessagingError) -> MessageClass:
    """The class of the negative acknowledgement for one of the `REFUSALS`."""
    return _NACKS[type(refusal)]


def send_alone(session: Session, queue_id: int, envelopes: Sequence[Envelope]) -> None:
    """Sends messages as a job that starts unsettled. Plain ones then commit only their own rows."""
    queue = session.live(queue_id)
    is_few = len(envelopes) <= settling.MOST_AT_ONCE
    if queue.is_plain and is_few and settling.pays(session, settling.SEND):
        stored = 0
        for each in envelopes:
            if any(_extras_of(each.message)):
                break
            stored += len(each.headers) + len(each.body)
        else:
            session.stored += stored
            arriving.append(session, queue, envelopes)
            return
    settling.settle(session)
    send(session, queue_id, envelopes)


def send(
    session: Session, queue_id: int, envelopes: Sequence[Envelope], holder: int | None = None
) -> None:
    """Sends messages to a queue or topic. With a holder, they are staged in that transaction."""
    queue = destination(session, session.live(queue_id))
    plain = holder is None and not queue.settings.trace
    for each in envelopes:
        message = each.message
        if message.delay or message.trace:
            plain = False
        if message.admin_queue or message.acknowledge:
            _check_admin_queue(session, message.admin_queue)
    for target, accepted in shares(session, queue, envelopes):
        if target.settings.transactional:
            accepted = [recoverable(each) for each in accepted]
            if holder is None:
                session.require_sync()
        if plain and target is queue:
            arriving.arrive(session, target, accepted)
            continue
        for sender, own in groupby((each.message for each in accepted), attrgetter("sender")):
            # Several senders may share a commit, which only one of them runs.
            who = None if sender == identity.user() else sender
            followups.trace(session, target, own, Step.SENT, who=who)
        if holder is None:
            publish(session, target, accepted)
        else:
            _stage(session, target, accepted, holder)


def publish(session: Session, queue: Record, envelopes: Sequence[Envelope]) -> None:
    """Lets accepted messages arrive, now or after their delay."""
    ready, delayed = [], []
    for each in envelopes:
        message = each.message
        # One that would expire first is due then, so that it is dead-lettered on time.
        due_at = message.sent_at + min(message.delay, message.time_to_live or message.delay)
        if message.delay and due_at > session.now:
            session.falls_due(due_at)
            delayed.append(
                (queue.id, None, queue.shelf, due_at, session.now, each.headers, each.body)
            )
            followups.trace(session, queue, [message], Step.DELAYED, f"By {message.delay:g} s.")
        else:
            ready.append(each)
    if ready:
        arriving.arrive(session, queue, ready)
    if delayed:
        _PEND.many(session.cursor, delayed)
        size = sum(len(row[-1]) for row in delayed)
        counters.count(session, queue.id, delayed=len(delayed), size=size)
        counters.log(session, queue.id, Change.USED)


def post_acknowledgements(session: Session) -> None:
    """Sends the acknowledgements that a job has caused.

    One that cannot be delivered goes to the node's dead letters, and fails nothing else.
    """
    reports, session.acknowledgements = session.acknowledgements, []
    prefix, numbers = ids.reserve(session, len(reports))
    for number, (address, report) in zip(numbers, reports, strict=True):
        stamps = {
            "id": f"{prefix}{number}",
            "size": len(report.body),
            "sender": followups.THE_NODE,
            "source": session.node_name,
            "sent_at": session.now,
        }
        sealed = envelope.reseal(report, report.body, **stamps)
        try:
            send(session, catalog.addressed(session, address).id, [sealed])
        except REFUSALS as error:
            reason = f"This acknowledgement ({report.message_class.name}) was refused: {error}"
            outcome = nack_for(error)
            dead = replace(
                sealed.message, message_class=outcome, reason=reason, destination=address
            )
            letters = arriving.system_queue(session, Part.DEADLETTER)
            arriving.arrive(session, letters, [envelope.reseal(dead, report.body)])


def destination(session: Session, queue: Record) -> Record:
    """The queue or topic that a send reaches. Raises if that is paused or takes no sends."""
    if queue.settings.send_paused:
        raise QueuePaused(f"Sending to “{queue.address}” is paused.")
    if queue.settings.target is not None:
        return destination(session, session.target(queue))
    if queue.kind not in _OPEN_TO_SENDERS:
        filler = "the node" if queue.is_part else "its topic"
        raise AccessDenied(f"“{queue.address}” takes no direct sends; only {filler} fills it.")
    return queue


def shares(
    session: Session, queue: Record, envelopes: Sequence[Envelope]
) -> list[tuple[Record, Sequence[Envelope]]]:
    """Which queues get which messages. Raises before anything is stored."""
    if queue.settings.require_signature or queue.parent:
        signatures.check(session, queue, envelopes)
    if queue.kind is not QueueKind.TOPIC:
        check_room(session, queue, envelopes)
        return [(queue, envelopes)]
    found: list[tuple[Record, Sequence[Envelope]]] = []
    subscriptions = [(e, compile_selector(e.settings.selector)) for e in session.children(queue)]
    readers = tuple(matches for _, matches in subscriptions if matches and matches.reads_body)
    verdicts = decoding.verdicts(envelopes, readers) if readers else []
    for subscription, matches in subscriptions:
        share = envelopes
        if matches and matches.reads_body:
            share = list(compress(envelopes, (matches in each for each in verdicts)))
        elif matches:
            share = [each for each in envelopes if matches(each.message)]
        if share:
            check_room(session, subscription, share)
            found.append((subscription, share))
    counters.count(session, queue.id, arrived=len(envelopes))
    counters.log(session, queue.id, Change.USED)
    return found


def check_room(session: Session, queue: Record, envelopes: Sequence[Envelope]) -> None:
    """Raises `QueueFull` unless the messages fit, and notes their size for the disk's check."""
    for each in envelopes:  # for `Database`, which knows how much the disk can take
        session.stored += len(each.headers) + len(each.body)
    if queue.settings.max_messages or queue.settings.max_bytes:
        check_quota(session, queue, len(envelopes), sum(len(each.body) for each in envelopes))


def check_quota(session: Session, queue: Record, more_messages: int, more_bytes: int) -> None:
    """Raises `QueueFull` if that much more would exceed one of the queue's quotas."""
    count, size = arriving.usage(session, queue)
    for unit, used, more, quota in (
        ("messages", count, more_messages, queue.settings.max_messages),
        ("bytes", size, more_bytes, queue.settings.max_bytes),
    ):
        if quota and used + more > quota:
            raise QueueFull(
                f"“{queue.address}” is full: it holds {used:,} of at most {quota:,} {unit}, "
                f"so there is no room for {more:,} more."
            )


def _check_admin_queue(session: Session, address: str | None) -> None:
    if not address:
        raise InvalidMessage("Acknowledgements need an administration queue to go to.")
    if session.knows(parse_address(address)):
        return
    admin = session.find(address)
    if admin is None or admin.kind not in _OPEN_TO_SENDERS:
        raise QueueNotFound(f"There is no administration queue “{address}” to send to.")


def recoverable(each: Envelope) -> Envelope:
    """The message without its express flag, as a transactional queue stores it."""
    return envelope.reseal(each.message, each.body, express=False) if each.message.express else each


def _stage(session: Session, queue: Record, envelopes: Sequence[Envelope], holder: int) -> None:
    _PEND.many(
        session.cursor,
        [
            (queue.id, holder, None, None, session.now, each.headers, each.body)
            for each in envelopes
        ],
    )
    size = sum(len(each.body) for each in envelopes)
    counters.count(session, queue.id, staged=len(envelopes), size=size)
    counters.log(session, queue.id, Change.USED)
    followups.trace(session, queue, (each.message for each in envelopes), Step.STAGED)

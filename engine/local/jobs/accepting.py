"""The job that stores a neighbour's batch: in this node's queues, or on the way to another."""

from collections.abc import Callable, Sequence
from itertools import groupby

import msgspec
from msgspec.structs import replace
from sqlalchemy import func, select, update

from engine.api.channels import MOST_HOPS, Batch, ChannelMessage
from engine.local.jobs import actionlog, arriving, catalog, followups, forwarding, sending
from engine.local.storage.schema import channels, openings, queues
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement
from engine.model import envelope
from engine.model.activity import Step
from engine.model.address import Part, fold, parse_address
from engine.model.classes import MessageClass
from engine.model.envelope import Envelope
from engine.model.errors import (
    AccessDenied,
    InvalidAddress,
    MessagingError,
    ProtocolError,
    QueueFull,
)
from engine.model.queues import QueueKind

MaySend = Callable[[str], bool]

MOST_OUTGOING_QUEUES = 10_000  # beyond these, a neighbour can make no new one

_RECEIVED = Statement(
    lambda number, id: update(channels).where(channels.c.id == id).values(received=number)
)
_IS_OUTGOING = (queues.c.kind == QueueKind.OUTGOING.value) & queues.c.lookup.is_not(None)
_OUTGOING = Statement(lambda: select(func.count()).where(_IS_OUTGOING))
_TARGET = func.json_extract(queues.alias().c.settings, "$.target")
_DISUSED = Statement(
    lambda: (
        select(queues.c.id)
        .where(_IS_OUTGOING, queues.c.settings == "{}")
        .where(queues.c.depth + queues.c.locked + queues.c.staged + queues.c.delayed == 0)
        .where(queues.c.id.not_in(select(openings.c.queue)))
        .where(queues.c.address.not_in(select(_TARGET).where(_TARGET.is_not(None))))
        .order_by(queues.c.id)
    )
)


def accept(session: Session, neighbour: str, batch: Batch, may_send: MaySend) -> None:
    """Stores a neighbour's batch, unless it has been stored before.

    A message that is refused goes to the dead letters, and fails no other.
    """
    id, _, sent, received = forwarding.channel(session, neighbour)
    if sent == forwarding.ABANDONED:
        raise AccessDenied(f"Node “{session.node_name}” has removed the link.")
    if batch.number <= received:
        return
    if batch.number > received + 1:
        raise ProtocolError(f"Batch {batch.number} cannot follow batch {received}.")
    _RECEIVED(session.cursor, batch.number, id)
    for to, group in groupby(batch.messages, lambda forwarded: forwarded.to):
        envelopes = list(map(_decoded, group))
        if fold(to) == fold(f"{session.node_name}\\{followups.REPORTS}"):
            _file_reports(session, envelopes)
        elif _deliver(session, to, envelopes, may_send):
            for each in envelopes:  # one message's fault must not fail the others
                if refusal := _deliver(session, to, [each], may_send):
                    _bury(session, to, each, *refusal, may_send)


def _decoded(forwarded: ChannelMessage) -> Envelope:
    try:
        message = replace(
            envelope.decode(forwarded.headers), body=forwarded.body, headers_only=False
        )
        return envelope.reseal(message, envelope.checked_body(message), size=len(forwarded.body))
    except (msgspec.DecodeError, ValueError, RecursionError, MessagingError) as error:
        raise ProtocolError(f"A forwarded message cannot be read: {error}") from None


def _deliver(
    session: Session, to: str, envelopes: list[Envelope], may_send: MaySend
) -> tuple[MessageClass, str] | None:
    """Stores all of the messages, or else none and returns the reason."""
    try:
        _check_admin_queues(session, envelopes, may_send)
        if not session.find(to) and session.knows(parse_address(to)):
            _check_right(to, may_send)  # before it has an outgoing queue
            _make_room(session)
        queue = sending.destination(session, catalog.addressed(session, to))
        _check_right(queue.address, may_send)
        if refusal := _too_far_or_late(session, queue, envelopes):
            return refusal
        shares = sending.shares(session, queue, envelopes)
    except sending.REFUSALS as error:
        return sending.nack_for(error), str(error)
    for target, accepted in shares:
        _note_route(session, target, accepted)
        transactional = target.settings.transactional
        arriving.arrive(
            session, target, list(map(sending.recoverable, accepted)) if transactional else accepted
        )
    for each in envelopes:
        followups.report(session, each.message, f"It reached node {session.node_name}.")
    return None


def _too_far_or_late(
    session: Session, queue: Record, envelopes: list[Envelope]
) -> tuple[MessageClass, str] | None:
    for message in (each.message for each in envelopes):
        if queue.kind is QueueKind.OUTGOING and len(message.route) >= MOST_HOPS:
            return MessageClass.NACK_HOP_COUNT_EXCEEDED, f"It has passed {MOST_HOPS} nodes."
        allowed = message.time_to_reach_queue
        if allowed and message.sent_at + allowed < session.now:
            return MessageClass.NACK_REACH_QUEUE_TIMEOUT, "It did not reach its queue in time."
    return None


def _check_right(address: str, may_send: MaySend) -> None:
    if not may_send(address):
        raise AccessDenied(f"The link may not send to “{address}”.")


def _check_admin_queues(session: Session, envelopes: list[Envelope], may_send: MaySend) -> None:
    """Checks where acknowledgements would go, since each is a send for the link."""
    for text in filter(None, {each.message.admin_queue for each in envelopes}):
        try:
            queue = session.find(text)
        except InvalidAddress:
            continue
        if queue and queue.kind is not QueueKind.OUTGOING:
            _check_right(session.target(queue).address, may_send)
        elif not queue and session.knows(parse_address(text)):
            _make_room(session)


def _make_room(session: Session) -> None:
    """Makes room for one more outgoing queue, by deleting a disused one at the limit.

    Each temporary response queue on another node leaves one behind.
    """
    if _OUTGOING.one(session.cursor) >= MOST_OUTGOING_QUEUES:
        if (disused := _DISUSED.one(session.cursor)) is None:
            raise QueueFull(f"The node has {MOST_OUTGOING_QUEUES:,} outgoing queues in use.")
        catalog.take_away(session, session.known(disused), None)


def _note_route(session: Session, queue: Record, envelopes: Sequence[Envelope]) -> None:
    for each in envelopes:
        if each.message.trace or queue.settings.trace:
            for hop in each.message.route:
                followups.note(
                    session, each.message.id, hop.at, Step.FORWARDED, f"From node {hop.node}."
                )


def _bury(
    session: Session,
    to: str,
    sealed: Envelope,
    outcome: MessageClass,
    reason: str,
    may_send: MaySend,
) -> None:
    """Puts a refused message into the node's dead letters."""
    letters = arriving.system_queue(session, Part.DEADLETTER)
    dead = replace(sealed.message, body=sealed.body)
    try:
        _check_admin_queues(session, [sealed], may_send)
    except sending.REFUSALS:
        dead = replace(dead, admin_queue=None)
    # It stands for the queue that was not reached, and has no dead letters of its own.
    place = replace(letters, address=to[:300], is_part=False, deleted=True)
    arriving.dead_letter(session, place, [dead], outcome, reason)


def _file_reports(session: Session, envelopes: list[Envelope]) -> None:
    reports = [each for each in envelopes if each.message.message_class is MessageClass.REPORT]
    for report in (each.message for each in reports):
        followups.note(
            session, report.correlation_id or "", report.sent_at, Step.REPORTED, report.label
        )
    if reports and (address := actionlog.settings(session).report_queue):
        _deliver(session, address, reports, lambda _: True)

"""The job that stores a neighbour's batch: in this node's queues, or on the way to another."""

from collections.abc import Callable, Sequence
from itertools import groupby

import msgspec
from msgspec.structs import replace
from sqlalchemy import update

from engine.api.channels import MOST_HOPS, Batch, Parcel
from engine.local import actionlog, arriving, catalog, envelope, followups, forwarding, sending
from engine.local.envelope import Envelope
from engine.local.schema import channels
from engine.local.session import Record, Session
from engine.local.statement import Statement
from engine.model.activity import Step
from engine.model.address import Part, fold
from engine.model.classes import MessageClass
from engine.model.errors import AccessDenied, InvalidAddress, MessagingError, ProtocolError
from engine.model.queues import QueueKind

MaySend = Callable[[str], bool]

_RECEIVED = Statement(
    lambda number, id: update(channels).where(channels.c.id == id).values(received=number)
)


def accept(session: Session, neighbour: str, batch: Batch, may_send: MaySend) -> None:
    id, _, _, received = forwarding.channel(session, neighbour)
    if batch.number <= received:
        return
    _RECEIVED(session.cursor, batch.number, id)
    for to, parcels in groupby(batch.parcels, lambda parcel: parcel.to):
        envelopes = list(map(_opened, parcels))
        if fold(to) == fold(f"{session.node_name}\\{followups.REPORTS}"):
            _file_reports(session, envelopes)
        elif _deliver(session, to, envelopes, may_send):
            for each in envelopes:  # one message's fault must not fail the others
                if refusal := _deliver(session, to, [each], may_send):
                    _bury(session, to, each, *refusal, may_send)


def _opened(parcel: Parcel) -> Envelope:
    try:
        message = replace(envelope.decode(parcel.headers), body=parcel.body, headers_only=False)
        return envelope.reseal(message, envelope.checked_body(message), size=len(parcel.body))
    except (msgspec.DecodeError, ValueError, RecursionError, MessagingError) as error:
        raise ProtocolError(f"A forwarded message cannot be read: {error}") from None


def _deliver(
    session: Session, to: str, envelopes: list[Envelope], may_send: MaySend
) -> tuple[MessageClass, str] | None:
    """All of them, or else none and the reason."""
    try:
        queue = sending.destination(session, catalog.addressed(session, to))
        for address in {queue.address, *_local_admin_queues(session, envelopes)}:
            if not may_send(address):
                raise AccessDenied(f"The link may not send to “{address}”.")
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


def _local_admin_queues(session: Session, envelopes: list[Envelope]) -> set[str]:
    """An acknowledgement is a send, on the link's behalf."""
    found = set()
    for text in {each.message.admin_queue for each in envelopes}:
        try:
            queue = session.find(text) if text else None
        except InvalidAddress:
            continue
        if queue and queue.kind is not QueueKind.OUTGOING:
            found.add(session.target(queue).address)
    return found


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
    letters = arriving.system_queue(session, Part.DEADLETTER)
    dead = replace(sealed.message, body=sealed.body)
    try:
        may_tell = all(map(may_send, _local_admin_queues(session, [sealed])))
    except sending.REFUSALS:
        may_tell = False
    if not may_tell:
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

"""A queue's demand for signatures. Only a queue that makes it pays for importing `signing`."""

from collections.abc import Sequence

from msgspec.structs import replace

from engine.local.jobs import services
from engine.local.storage.session import Record, Session
from engine.model import envelope
from engine.model.classes import MessageClass
from engine.model.envelope import Envelope
from engine.model.errors import BadSignature


def check(session: Session, queue: Record, envelopes: Sequence[Envelope]) -> None:
    """Raises `BadSignature` if the queue demands a trusted signature that a message lacks.

    A subscription that is filled directly has the demand of its topic.
    """
    demanding = session.known(queue.parent) if queue.parent else queue
    if not demanding.settings.require_signature:
        return
    from engine import signing

    trusted = services.defined(session, signing.TRUSTED)
    for each in envelopes:
        verdict = signing.verify(replace(each.message, body=each.body), trusted, session.now)
        if verdict.status is not signing.Status.VERIFIED:
            raise BadSignature(
                f"“{demanding.address}” demands a signature that the node trusts "
                f"({MessageClass.NACK_BAD_SIGNATURE.name}). {verdict}"
            )


def without_stale(edited: Envelope) -> Envelope:
    """An edited message without its old signature, if that would look like tampering."""
    if not edited.message.signature:
        return edited
    from engine import signing

    verdict = signing.verify(replace(edited.message, body=edited.body), ())
    if verdict.status is signing.Status.BROKEN:
        return envelope.reseal(edited.message, edited.body, signature=b"")
    return edited

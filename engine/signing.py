"""Signs messages with an X.509 certificate, and verifies them."""

import hashlib
import time
from collections.abc import Container
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec import Struct, msgpack
from msgspec.structs import replace

from engine.model import values
from engine.model.address import ITSELF, TOPIC, fold, parse_address
from engine.model.errors import InvalidAddress, InvalidMessage, InvalidSetting
from engine.model.message import Message
from engine.x509 import File, parse_certificate, read_certificate, read_key, scheme

TRUSTED = "certificate"  # the kind of definition whose names are the trusted fingerprints

_FORM = "queuescope-signature-1"
# The signed headers: not `express`, which a transactional queue clears. A change here would break
# stored signatures, so more headers need a new `_FORM`.
_COVERED = (
    "label",
    "priority",
    "content_type",
    "correlation_id",
    "type",
    "app_specific",
    "extension",
    "acknowledge",
    "journal",
    "dead_letter",
    "trace",
)
_TIMES = ("time_to_live", "time_to_reach_queue", "delay")
_certificate = lru_cache(64)(parse_certificate)


class Status(StrEnum):
    """What checking a message's signature has found."""

    UNSIGNED = "unsigned"
    BROKEN = "broken"  # the message is not what was signed
    UNTRUSTED = "untrusted"
    EXPIRED = "expired"  # or not valid yet
    VERIFIED = "verified"


_SENTENCES = {
    Status.UNSIGNED: "The message is not signed.",
    Status.BROKEN: "The signature is broken: this is not the message that was signed.",
    Status.UNTRUSTED: "Signed with an untrusted certificate, which claims to be “{}”.",
    Status.EXPIRED: "Signed by “{}”, whose certificate has expired or is not valid yet.",
    Status.VERIFIED: "Verified: signed by “{}”.",
}


class Verdict(NamedTuple):
    """The result of `verify`. As text, it is a sentence for users."""

    status: Status
    subject: str = ""  # only a claim, unless the certificate is trusted
    fingerprint: str = ""

    def __str__(self) -> str:
        return _SENTENCES[self.status].format(self.subject[:200])


class _Signature(Struct, array_like=True):
    """What the `signature` header holds, which is part of the file format.

    Forwarding respells the two addresses, so they are kept here as they were signed.
    """

    certificate: bytes
    reply_to: str | None
    admin_queue: str | None
    value: bytes = b""


class Signer:
    """Signs many messages with one certificate, reading its files only once.

    They are in PEM, and the key has no password. Without `key_file`, the certificate's file has it.
    """

    def __init__(self, certificate_file: File, key_file: File | None = None) -> None:
        self.certificate = read_certificate(certificate_file)
        self._key = read_key(key_file or certificate_file, self.certificate)

    def sign(self, message: Message) -> Message:
        """A copy of the message with its signature. Changing it afterwards breaks that."""
        try:
            if not (_is_path(message.reply_to) and _is_path(message.admin_queue)):
                raise InvalidMessage(
                    "A signed message names its queues by path, not label or GUID."
                )
            signature = _Signature(self.certificate.der, message.reply_to, message.admin_queue)
            signed = _canonical(message, signature)
        except (TypeError, ValueError, OverflowError) as error:
            raise InvalidMessage(f"A header has a value that cannot be signed: {error}.") from None
        signature.value = self._key.sign(signed, *scheme(self.certificate.key))
        return replace(message, signature=msgpack.encode(signature))


def sign(message: Message, certificate_file: File, key_file: File | None = None) -> Message:
    """A copy of the message, signed with a certificate and its key. See `Signer` for the files."""
    return Signer(certificate_file, key_file).sign(message)


def verify(message: Message, trusted: Container[str], now: float | None = None) -> Verdict:
    """Checks a message's signature, and whether its certificate is trusted and valid at `now`.

    `trusted` has fingerprints, as `node.definitions(TRUSTED)` does.
    """
    if not message.signature:
        return Verdict(Status.UNSIGNED)
    from cryptography.exceptions import InvalidSignature

    try:
        signature = msgpack.decode(message.signature, type=_Signature)
        certificate = _certificate(signature.certificate)
        key = certificate.key
        key.verify(signature.value, _canonical(message, signature), *scheme(key))
    except (msgspec.DecodeError, ValueError, RecursionError, InvalidSetting, InvalidSignature):
        return Verdict(Status.BROKEN)
    if not (
        _is_same_queue(signature.reply_to, message.reply_to)
        and _is_same_queue(signature.admin_queue, message.admin_queue)
    ):
        return Verdict(Status.BROKEN)
    status = Status.VERIFIED
    if certificate.fingerprint not in trusted:
        status = Status.UNTRUSTED
    elif not certificate.valid_from <= (now or time.time()) <= certificate.valid_until:
        status = Status.EXPIRED
    return Verdict(status, certificate.subject, certificate.fingerprint)


def _canonical(message: Message, signature: _Signature) -> bytes:
    """The bytes that are signed.

    They are MessagePack, which keeps 1, 1.0 and True apart, with the keys of each map sorted.
    """
    if message.headers_only:
        raise InvalidMessage("This message was read without its body.")
    times = (getattr(message, name) for name in _TIMES)
    covered = (
        (_FORM, signature.certificate, signature.reply_to, signature.admin_queue),
        [getattr(message, name) for name in _COVERED],
        [float(each or 0) for each in times],
        {
            name: values.packable(value, f"Property “{name}”")
            for name, value in dict(message.properties or {}).items()
        },
        hashlib.sha256(message.body).digest(),
    )
    return msgpack.encode(covered, order="deterministic")


def _is_path(text: str | None) -> bool:
    try:
        return not text or bool(parse_address(text).path)
    except InvalidAddress:  # forwarding leaves it as it is
        return True


def _is_same_queue(signed: str | None, found: str | None) -> bool:
    r"""Whether an address still names the queue that was signed.

    On leaving its node, `replies` becomes `shop\replies`.
    """
    if signed == found or signed is None or found is None:
        return signed == found
    try:
        before, after = parse_address(signed), parse_address(found)
    except InvalidAddress:
        return False
    path = fold(before.path)
    node = None if before.node is None else fold(str(before.node))
    return (
        isinstance(after.node, str)
        and node in (None, *ITSELF, fold(after.node))
        and fold(after.path) in (path, f"{TOPIC}\\{path}")
        and after.part == before.part
    )

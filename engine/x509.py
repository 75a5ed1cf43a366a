"""Certificates and keys that can sign. `cryptography` is slow to import, so it loads on use."""

import hashlib
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from engine.model.errors import InvalidSetting

File = str | PathLike[str]

_MOST_CERTIFICATE_BYTES = 16 * 2**10
_MOST_FILE_BYTES = 2**20
_RSA_BITS = range(2048, 8193)


class Certificate(NamedTuple):
    """A parsed X.509 certificate."""

    subject: str
    fingerprint: str  # SHA-256, in hex
    valid_from: float
    valid_until: float
    der: bytes
    pem: str
    key: Any  # the public one


def parse_certificate(data: bytes) -> Certificate:
    """Parses a certificate in DER, or the first one in PEM. Raises `InvalidSetting`."""
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import Encoding

    is_pem = not data.startswith(b"\x30\x82") and b"-----BEGIN" in data
    try:
        found = (x509.load_pem_x509_certificate if is_pem else x509.load_der_x509_certificate)(data)
        der, pem = found.public_bytes(Encoding.DER), found.public_bytes(Encoding.PEM).decode()
        times = found.not_valid_before_utc.timestamp(), found.not_valid_after_utc.timestamp()
        subject, key = found.subject.rfc4514_string(), found.public_key()
    except (ValueError, TypeError, KeyError, x509.InvalidVersion, UnsupportedAlgorithm):
        raise InvalidSetting("That is not an X.509 certificate in PEM or DER.") from None
    if len(der) > _MOST_CERTIFICATE_BYTES:
        raise InvalidSetting("The certificate is larger than the limit of 16 KiB.")
    scheme(key)
    return Certificate(subject, hashlib.sha256(der).hexdigest(), *times, der, pem, key)


def read_certificate(file: File) -> Certificate:
    """Reads the certificate in a file. Raises `InvalidSetting`."""
    data = _read(file)
    try:
        return parse_certificate(data)
    except InvalidSetting as error:
        raise InvalidSetting(f"Cannot use {file}. {error}") from None


def read_key(file: File, certificate: Certificate) -> Any:
    """Reads the certificate's private key from a PEM file. Raises `InvalidSetting`."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        key = load_pem_private_key(_read(file), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise InvalidSetting(f"{file} has no private key, in PEM and with no password.") from None
    if key.public_key() != certificate.key:
        raise InvalidSetting(f"The key in {file} belongs to another certificate.")
    return key


def scheme(public_key: Any) -> tuple[Any, ...]:
    """What `sign` and `verify` take after the data, for that kind of key."""
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
    from cryptography.hazmat.primitives.hashes import SHA256

    match public_key:
        case ec.EllipticCurvePublicKey():
            return (ec.ECDSA(SHA256()),)
        case rsa.RSAPublicKey() if public_key.key_size in _RSA_BITS:
            return padding.PSS(padding.MGF1(SHA256()), padding.PSS.DIGEST_LENGTH), SHA256()
        case ed25519.Ed25519PublicKey():
            return ()
    raise InvalidSetting("Its key must be EC, Ed25519, or RSA of 2,048 to 8,192 bits.")


def _read(file: File) -> bytes:
    try:
        with Path(file).open("rb") as stream:
            return stream.read(_MOST_FILE_BYTES)
    except OSError as error:
        raise InvalidSetting(f"Cannot read {file}: {error.strerror}.") from None

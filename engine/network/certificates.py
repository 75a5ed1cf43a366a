"""A private key with its X.509 certificate, for TLS and for signing."""

import hashlib
import os
import ssl
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from socket import gethostname
from tempfile import NamedTemporaryFile

from engine.model.errors import InvalidSetting

_VALID_DAYS = 20 * 365  # it is pinned, so its expiry would only break links


def fingerprint(certificate: bytes) -> str:
    """The SHA-256 hash, in hex, of a certificate in DER."""
    return hashlib.sha256(certificate).hexdigest()


@dataclass(frozen=True)
class Credentials:
    """The files that hold a certificate and its private key."""

    certificate_file: Path  # in PEM, with the key unless that has a file of its own
    key_file: Path | None = None

    @property
    def certificate(self) -> bytes:
        """The certificate in DER. Raises `InvalidSetting` if its file cannot be used."""
        from cryptography import x509
        from cryptography.hazmat.primitives.serialization import Encoding

        try:
            pem = self.certificate_file.read_bytes()
            return x509.load_pem_x509_certificate(pem).public_bytes(Encoding.DER)
        except (OSError, ValueError) as error:
            raise self._unusable(error) from None

    def server_context(self) -> ssl.SSLContext:
        """A TLS context for a server that shows this certificate."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.num_tickets = 0
        try:  # an empty password, or OpenSSL would ask the terminal for one
            context.load_cert_chain(self.certificate_file, self.key_file, lambda: "")
        except OSError as error:
            raise self._unusable(error) from None
        return context

    def _unusable(self, error: Exception) -> InvalidSetting:
        cause = error.strerror if type(error) in (FileNotFoundError, PermissionError) else None  # type: ignore[attr-defined]
        needed = "it needs a certificate and its key, in PEM and with no password"
        return InvalidSetting(f"Cannot use {self.certificate_file}: {cause or needed}.")


def own_credentials(file: Path, name: str) -> Credentials:
    """Self-signed credentials in that file, which is made on first use for this user alone."""
    if not file.exists():
        try:
            file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.parent.mkdir(mode=0o700, exist_ok=True)
            with NamedTemporaryFile(dir=file.parent) as draft, suppress(FileExistsError):
                draft.write(_self_signed(name))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, file)  # if another process was quicker, its key stands
        except OSError as error:
            raise InvalidSetting(f"Cannot write {file}: {error.strerror}.") from None
    return Credentials(file)


def _self_signed(name: str) -> bytes:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    short_name = name.encode()[:64].decode(errors="ignore")
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, short_name)])
    hosts: list[x509.GeneralName] = [
        x509.IPAddress(ip_address(each)) for each in ("127.0.0.1", "::1")
    ]
    hosts += [x509.DNSName(each) for each in {"localhost", gethostname()} if each.isascii()]
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=_VALID_DAYS))
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return certificate.public_bytes(pem) + key.private_bytes(
        pem, form, serialization.NoEncryption()
    )

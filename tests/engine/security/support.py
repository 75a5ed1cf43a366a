from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from engine.network.server import Caller

PASSWORD = "correct horse"


def caller(peer="127.0.0.1:5000", encrypted=False):
    wire = SimpleNamespace(peer=peer, encrypted=encrypted, interruptions=[])
    wire.interrupt = lambda: wire.interruptions.append(True)
    return Caller(wire)


def certificate_file(folder, name, key=None, days=30):
    """With its key inside."""
    key, now = key or ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1)
        .not_valid_before(now - timedelta(days=10))
        .not_valid_after(now + timedelta(days=days))
        .sign(key, None if isinstance(key, ed25519.Ed25519PrivateKey) else hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    file = folder / f"{name}.pem"
    file.write_bytes(certificate.public_bytes(pem) + private)
    return file


def texts(queue):
    return [message.text for message in queue.browse()]

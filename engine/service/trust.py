"""The certificates that a node trusts, and the one with which this user signs."""

from pathlib import Path

import msgspec
import psutil

from engine.api.node import Node
from engine.files import refuse_open_node
from engine.model.errors import InvalidSetting
from engine.network.certificates import own_credentials
from engine.service.definitions.kinds import Definition, Kind
from engine.signing import TRUSTED, Signer
from engine.x509 import Certificate, parse_certificate, read_certificate


class Trust(Definition, frozen=True):
    """A trusted certificate, as the node keeps it."""

    pem: str


_TRUSTS = Kind(TRUSTED, Trust)


def trusted(node: Node) -> dict[str, Certificate | None]:
    """The node's trusted certificates, by fingerprint. None stands for an unreadable one."""
    return {name: described(name, text) for name, text in node.definitions(TRUSTED).items()}


def described(fingerprint: str, text: str) -> Certificate | None:
    """The certificate in a definition, if it is the one that the definition is named after."""
    stored = _TRUSTS.parse(fingerprint, text).value
    try:
        certificate = parse_certificate(stored.pem.encode() if stored else b"")
    except InvalidSetting:
        return None
    return certificate if certificate.fingerprint == fingerprint else None


def trust(node: Node, certificate: Certificate) -> None:
    """Makes the node trust messages that are signed with this certificate."""
    text = msgspec.json.encode(Trust(certificate.pem)).decode()
    node.define(TRUSTED, certificate.fingerprint, text)


def distrust(node: Node, fingerprint: str) -> str:
    """Stops trusting the certificate whose fingerprint begins so, and returns all of that."""
    start = fingerprint.replace(":", "").lower()
    found = [each for each in node.definitions(TRUSTED) if start and each.lower().startswith(start)]
    if len(found) != 1:
        count = "More than one" if found else "No"
        raise InvalidSetting(f"{count} trusted certificate has the fingerprint “{fingerprint}”.")
    _TRUSTS.remove(node, found[0])
    return found[0]


def certificate_in(home: Path, file: Path | None = None) -> Certificate:
    """The certificate in a file, or else this user's own."""
    return read_certificate(_chosen(home, file))


def signer(home: Path, file: Path | None = None, key_file: Path | None = None) -> Signer:
    """A `Signer` with the certificate in a file, or else with this user's own."""
    if key_file:
        refuse_open_node(key_file)
    return Signer(_chosen(home, file), key_file)


def _chosen(home: Path, file: Path | None) -> Path:
    """The given file, or else that of this user's own certificate, made on first use."""
    if file:
        refuse_open_node(file)
        return file
    name = psutil.Process().username().encode(errors="replace").decode()
    return own_credentials(home / "keys" / "signing.pem", name).certificate_file

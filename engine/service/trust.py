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
    pem: str


_TRUSTS = Kind(TRUSTED, Trust)


def trusted(node: Node) -> dict[str, Certificate | None]:
    """By fingerprint. None stands for one that is trusted although it cannot be shown."""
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
    text = msgspec.json.encode(Trust(certificate.pem)).decode()
    node.define(TRUSTED, certificate.fingerprint, text)


def distrust(node: Node, fingerprint: str) -> str:
    """Its first characters are enough. Returns all of it."""
    start = fingerprint.replace(":", "").lower()
    found = [each for each in node.definitions(TRUSTED) if start and each.lower().startswith(start)]
    if len(found) != 1:
        count = "More than one" if found else "No"
        raise InvalidSetting(f"{count} trusted certificate has the fingerprint “{fingerprint}”.")
    _TRUSTS.remove(node, found[0])
    return found[0]


def certificate_in(home: Path, file: Path | None = None) -> Certificate:
    return read_certificate(_chosen(home, file))


def signer(home: Path, file: Path | None = None, key_file: Path | None = None) -> Signer:
    if key_file:
        refuse_open_node(key_file)
    return Signer(_chosen(home, file), key_file)


def _chosen(home: Path, file: Path | None) -> Path:
    """Without a file, this user's own, which is made on first use."""
    if file:
        refuse_open_node(file)
        return file
    name = psutil.Process().username().encode(errors="replace").decode()
    return own_credentials(home / "keys" / "signing.pem", name).certificate_file

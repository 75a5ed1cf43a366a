"""The verbs for the certificates that sign messages."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from engine import Node
from explorer.cli.common.output import Output
from explorer.cli.common.tables import fields, table
from explorer.cli.common.verb import verb
from explorer.home import home
from explorer.text.security import CERTIFICATE_HEADINGS, certificate_cells

if TYPE_CHECKING:
    from engine.x509 import Certificate

_file_argument = click.argument("file", required=False, type=Path)


@verb("show")
@_file_argument
def show(node: Node, output: Output, file: Path | None) -> None:
    """Print the certificate in FILE, or else your own, without its key.

    Your own is made on first use. What this prints can be given to “certificate trust”.
    """
    from engine.service import trust

    found = trust.certificate_in(home(), file)
    is_trusted = found.fingerprint in trust.trusted(node)
    if output.as_json:
        output.record(_record(found.fingerprint, found) | {"trusted": is_trusted, "pem": found.pem})
        return
    details = dict(
        zip(CERTIFICATE_HEADINGS, certificate_cells(found.fingerprint, found), strict=True)
    )
    output.lines(*fields(details | {"Trusted here": "yes" if is_trusted else "no"}))
    output.text(found.pem)


@verb("trust")
@_file_argument
def add_trust(node: Node, output: Output, file: Path | None) -> None:
    """Make the node trust the certificate in FILE, or else your own."""
    from engine.service import trust

    found = trust.certificate_in(home(), file)
    trust.trust(node, found)
    text = f"Node “{node.name}” trusts “{found.subject}”, {found.fingerprint}."
    output.report(_record(found.fingerprint, found), text)


@verb("distrust")
@click.argument("fingerprint")
def distrust(node: Node, output: Output, fingerprint: str) -> None:
    """Stop trusting a certificate. The start of its FINGERPRINT is enough."""
    from engine.service import trust

    whole = trust.distrust(node, fingerprint)
    output.report({"distrusted": whole}, f"Node “{node.name}” no longer trusts {whole}.")


@verb("list")
def list_trusted(node: Node, output: Output) -> None:
    """List the certificates that the node trusts."""
    from engine.service import trust

    found = trust.trusted(node).items()
    if output.as_json:
        for each in found:
            output.record(_record(*each))
    else:
        output.lines(*table(CERTIFICATE_HEADINGS, (certificate_cells(*each) for each in found)))


def _record(fingerprint: str, found: Certificate | None) -> dict[str, Any]:
    details = {
        name: getattr(found, name, None) for name in ("subject", "valid_from", "valid_until")
    }
    return {"fingerprint": fingerprint, **details}


certificate = click.Group(
    "certificate",
    [show, add_trust, distrust, list_trusted],
    help="Manage the certificates that sign messages.",
    epilog="Each command takes --node and --json.",
)

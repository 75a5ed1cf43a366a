"""The verb that puts a node on the network."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine import Node
from engine.api.backend import DEFAULT_PORT
from explorer.cli.common.output import Output, complain
from explorer.cli.common.verb import verb
from explorer.home import home

if TYPE_CHECKING:
    from engine.service.serving import Serving

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@verb("serve", creates_node=True)
@click.option("--host", default="127.0.0.1", help="Default: 127.0.0.1. All but loopback needs TLS.")
@click.option("--port", type=click.IntRange(0, 65_535), help="Default: 61613. 0 picks a free one.")
@click.option("--certificate", type=_FILE, help="In PEM. Default: one made for the node.")
@click.option("--key", type=_FILE, help="The certificate's key, unless that file holds it.")
def serve(
    node: Node,
    output: Output,
    host: str,
    port: int | None,
    certificate: Path | None,
    key: Path | None,
) -> None:
    """Put the node on the network, until Ctrl-C.

    One port takes STOMP clients, remote administration and linked nodes. The node's channels and
    approved triggers and bridges run meanwhile, and it says when an alert begins and ends.
    """
    from engine.network.certificates import Credentials
    from engine.service.host import ServiceHost
    from engine.service.serving import Serving
    from explorer.cli.common.service_log import ServiceLog

    if key and not certificate:
        raise click.UsageError("--key goes with --certificate.")
    credentials = Credentials(certificate, key) if certificate else None
    log = ServiceLog()
    with (
        _until_stopped(),
        Serving(node, home(), host, DEFAULT_PORT if port is None else port, credentials) as serving,
        ServiceHost(node, home=home(), report=log.write),
    ):
        _announce(node, output, serving)
        while True:
            time.sleep(1)
            log.check(node)


def _announce(node: Node, output: Output, serving: Serving) -> None:
    from engine.network.dialling import place
    from explorer.text.security import logins_text

    endpoint, tls, users = serving.endpoint, serving.server.needs_tls, serving.logins.all()
    if notice := logins_text(users):
        complain(f"{notice} See “queuescope user --help”.")
    address = place(endpoint.host, endpoint.port)
    record = {
        "node": node.name,
        "address": address,
        "host": endpoint.host,
        "port": endpoint.port,
        "tls_only": tls,
        "fingerprint": endpoint.fingerprint,
        "logins": [name for name, user in users.items() if user.approved],
        "unapproved": [name for name, user in users.items() if not user.approved],
    }
    security = f" with TLS only, fingerprint {endpoint.fingerprint}" if tls else ""
    output.report(record, f"Serving “{node.name}” on {address}{security}")


@contextmanager
def _until_stopped() -> Iterator[None]:
    stops = (signal.SIGINT, signal.SIGTERM)
    before = {each: signal.signal(each, signal.default_int_handler) for each in stops}
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

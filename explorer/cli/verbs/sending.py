"""Verbs that send."""

from pathlib import Path
from typing import Any

import click

from engine import Capability, Message, Node
from engine.api.replies import reply_selector
from engine.operations.handover import Handover
from explorer.cli.common.composing import compose, message_options, reply_to_option
from explorer.cli.common.options import address_argument, filter_option, timeout_option
from explorer.cli.common.output import Output
from explorer.cli.common.verb import verb
from explorer.cli.common.views import write_message
from explorer.cli.verbs.reading import nothing_in
from explorer.home import home
from explorer.text.wording import duration_text

_MOST_COPIES = 1_000_000  # they are one transaction, which is built in memory


@verb("send")
@address_argument
@message_options
@reply_to_option
@click.option(
    "--copies",
    type=click.IntRange(1, _MOST_COPIES),
    default=1,
    metavar="N",
    help="Send this many, all or none.",
)
@click.option("--sign", is_flag=True, help="Sign it with your own certificate.")
@click.option("--certificate", type=Path, metavar="FILE", help="Sign it with this one, in PEM.")
@click.option("--key", type=Path, metavar="FILE", help="Its key, if that is in another file.")
def send(
    node: Node,
    output: Output,
    address: str,
    copies: int,
    sign: bool,
    certificate: Path | None,
    key: Path | None,
    **options: Any,
) -> None:
    """Send a message, and print its id.

    The body is TEXT, the bytes of --file, or else standard input. On RabbitMQ, QUEUE may be
    exchange$\\NAME, with --routing-key.
    """
    if key and not certificate:
        raise click.UsageError("--key goes with --certificate.")
    queue = node.open(address, access="send")
    body, headers = compose(**options)
    message = Message(body, **headers)
    if sign or certificate:
        from engine.service.trust import signer

        message = signer(home(), certificate, key).sign(message)
    for id in queue.send_many([message] * copies):
        output.report({"id": id, "queue": queue.address}, id)


@verb("request")
@address_argument
@message_options
@timeout_option("30", "How long to wait for the reply, or “forever”.")
def request(node: Node, output: Output, address: str, timeout: float, **options: Any) -> None:
    """Send a message, wait for the reply and write its body."""
    queue = node.open(address, access="send")
    body, headers = compose(**options)
    with node.create_temporary_queue() as replies, node.transaction() as transaction:
        sent = queue.send(body, reply_to=replies.address, **headers)
        selector = reply_selector(sent, headers.get("correlation_id"))
        if (answer := replies.receive(timeout, transaction=transaction, selector=selector)) is None:
            raise click.ClickException(
                f"The request was sent, but no reply came within {duration_text(timeout)}."
            )
        try:
            write_message(output, answer)
            output.sync()
        except BaseException:  # put back, it would end with the temporary queue
            transaction.reject(answer, "The output of “request” was not read.")
            transaction.commit()
            raise


@verb("reply")
@address_argument
@message_options
@reply_to_option
@filter_option("--selector", "Answer only a request that matches this selector.")
@filter_option("--id", "Answer the request with this id.")
@timeout_option("0", "How long to wait for a request, or “forever”.")
def reply(
    node: Node,
    output: Output,
    address: str,
    selector: str | None,
    id: str | None,
    timeout: float,
    **options: Any,
) -> None:
    """Receive a request, write its body and answer it.

    All of it happens, or the request stays in QUEUE.
    """
    queue = node.open(address)
    body, headers = compose(**options)
    node.require(Capability.TRANSACTIONS)
    with Handover(queue) as handover, node.transaction() as transaction:
        asked = queue.receive(timeout, transaction=transaction, selector=selector, id=id)
        if asked is None:
            raise nothing_in(queue, selector=selector, id=id)
        asked.check_whole()
        node.reply(asked, body, transaction=transaction, **headers)
        write_message(output, asked)
        if not output.sync():
            handover.commit(transaction, asked)

"""Verbs that make queues, topics and subscriptions, and change their settings."""

from typing import Any

import click

from engine import Node
from explorer.cli.common.options import LIMIT, address_argument
from explorer.cli.common.output import Output
from explorer.cli.common.records import queue_record
from explorer.cli.common.verb import given, together, verb

_setting_options = together(
    click.option("--label", help="A description."),
    click.option("--type-guid", metavar="GUID", help="The kind of service, to find the queue by."),
    click.option("--journal/--no-journal", help="Keep a copy of each message received."),
    click.option("--journal-max-messages", type=LIMIT, help="The journal's quota, or “none”."),
    click.option("--journal-max-bytes", type=LIMIT, help="The journal's quota, or “none”."),
    click.option("--max-messages", type=LIMIT, help="The quota, or “none”."),
    click.option("--max-bytes", type=LIMIT, help="The quota, or “none”."),
    click.option("--max-deliveries", type=LIMIT, help="Dead-letter after this many, or “none”."),
    click.option("--pause-send/--resume-send", "send_paused", help="Refuse sends."),
    click.option("--pause-receive/--resume-receive", "receive_paused", help="Refuse receives."),
    click.option("--base-priority", type=int, help="Orders outgoing traffic."),
    click.option("--trace/--no-trace", help="Record the history of each message."),
    click.option(
        "--require-signature/--no-require-signature",
        help="Take only messages signed with a trusted certificate.",
    ),
    click.option(
        "--require-encryption/--no-require-encryption",
        help="Let messages cross the network only over TLS.",
    ),
    click.option("--alias-of", "target", metavar="QUEUE", help="The queue that it stands for."),
)


@verb("create", creates_node=True)
@address_argument
@click.option("--topic", is_flag=True, help="Make a topic instead of a queue.")
@click.option("--transactional", is_flag=True, help="Keep strict commit order.")
@click.option("--queue-type", metavar="TYPE", help="On RabbitMQ: classic, quorum or stream.")
@_setting_options
def create(node: Node, output: Output, address: str, topic: bool, **settings: Any) -> None:
    r"""Make a queue, an alias or a topic.

    QUEUE is a name, or private$\name for a private queue. A missing node file is made too.
    """
    make = node.create_topic if topic else node.create_queue
    info = make(address, **given(settings)).info()
    output.report(queue_record(info), f"Created “{info.address}”.")


@verb("set")
@address_argument
@_setting_options
@click.option("--selector", help="What a subscription takes from its topic.")
def configure(node: Node, output: Output, address: str, **settings: Any) -> None:
    """Change the settings of a queue."""
    if not (changes := given(settings)):
        raise click.UsageError("Name a setting to change; “queuescope set --help” lists them.")
    info = node.open(address).configure(**changes)
    output.report(queue_record(info), f"Changed “{info.address}”.")


@verb("subscribe")
@click.argument("topic")
@click.argument("name")
@click.option("--selector", help="Take only messages that match this selector.")
def subscribe(node: Node, output: Output, topic: str, name: str, selector: str | None) -> None:
    r"""Make a durable subscription to a topic.

    Read it like a queue, at topic$\TOPIC\NAME.
    """
    info = node.open(topic).subscribe(name, selector=selector).info()
    output.report(queue_record(info), f"Subscribed as “{info.address}”.")

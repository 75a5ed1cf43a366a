"""No verb removes for good a message that its receiver may not have read."""

import json
import signal

import pytest

from engine.service.users import Users
from tests.engine.network.stomp.client import Client, until


def texts(queue):
    return [each.text for each in queue.browse()]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_what_an_auto_client_was_sent_outlasts_the_server(
    spawn, cli, node, orders, private_home, stop
):
    sent = list(map(str, range(5000)))
    orders.send_many(sent)
    Users(node, private_home).add("app", "secret-word", admin=True)
    server = spawn("serve", "--port", "0", "--json")
    client = Client(json.loads(server.stdout.readline())["port"], passcode="secret-word")
    with client.wire:
        client.subscribe("orders")
        until(lambda: orders.depth() < 4500)
        server.send_signal(stop)
        server.wait()
    node.tidy()
    (entry,) = cli.json("trash")
    cli("undo", entry["id"])
    assert texts(orders) == sent

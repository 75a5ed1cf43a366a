import json
import signal
from pathlib import Path

import pytest

from engine import connect
from engine.network.certificates import fingerprint, own_credentials
from engine.service.alerts import ALERTS, Alert, Measure
from engine.service.serving_state import served_at
from engine.service.users import Users
from tests.engine.network.stomp.client import Client


def test_it_makes_the_node_and_says_that_nobody_can_log_in(spawn, tmp_path):
    server = spawn("serve", "--node", tmp_path / "new.mq", "--port", "0")
    line = server.stdout.readline().decode()
    with connect(tmp_path / "new.mq", create=False) as node:
        assert line == f"Serving “new” on 127.0.0.1:{served_at(node).port}\n"
        server.send_signal(signal.SIGINT)
        rest, complaints = server.communicate()
        assert served_at(node) is None
    assert (server.returncode, rest) == (0, b"")
    assert b"no login yet" in complaints


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_what_had_a_receipt_outlasts_the_server(spawn, cli, node, private_home, tmp_path, stop):
    Users(node, private_home).add("app", "secret-word", admin=True)
    Users(node, tmp_path / "elsewhere").add("stranger", "secret-word")
    brought = own_credentials(tmp_path / "keys" / "brought.pem", "brought")
    server = spawn("serve", "--port", "0", "--json", "--certificate", brought.certificate_file)
    ready = json.loads(server.stdout.readline())
    assert (ready["logins"], ready["unapproved"]) == (["app"], ["stranger"])
    assert ready["fingerprint"] == fingerprint(brought.certificate)
    assert f"already served on {ready['address']}" in cli.error("serve", "--port", "0")
    client = Client(ready["port"], passcode="secret-word")
    with client.wire:
        client.send("/queue/orders", "kept")
        client.subscribe("/queue/orders", ack="client")
        client.take()
        server.send_signal(stop)
        assert "awaits approval: “stranger”" in server.communicate()[1].decode()
    assert server.returncode == (0 if stop is signal.SIGTERM else -stop)
    assert node.open("orders").receive().text == "kept"


def test_it_says_each_time_that_an_alert_begins_and_ends(spawn, node, private_home):
    Users(node, private_home).add("app", "secret-word")
    ALERTS.save(node, "deep", Alert(Measure.DEPTH, 2, "orders"))
    orders = node.create_queue("orders")
    server = spawn("serve", "--port", "0")
    server.stdout.readline()
    for _ in range(2):
        orders.send("one")
        orders.send("two")
        begun = "queuescope: Alert “deep”: “orders” has 2 messages or more.\n"
        assert server.stderr.readline().decode() == begun
        orders.purge()
        ended = "queuescope: Alert “deep”: It has ended for “orders”.\n"
        assert server.stderr.readline().decode() == ended
    server.send_signal(signal.SIGTERM)
    assert (server.communicate(), server.returncode) == ((b"", b""), 0)


@pytest.mark.parametrize("verb", [("serve", "--port", "0"), ("triggers", "run")])
def test_it_says_when_its_file_has_gone_and_when_it_is_back(spawn, node, private_home, verb):
    Users(node, private_home).add("app", "secret-word")
    path = Path(node.location)
    node.close()
    server = spawn(*verb)
    server.stdout.readline()
    moved = path.rename(path.with_name("moved.mq"))
    assert f"{path} is gone" in server.stderr.readline().decode()
    moved.rename(path)
    assert "works again" in server.stderr.readline().decode()


def test_a_key_needs_its_certificate(cli, node, tmp_path):
    (tmp_path / "key.pem").touch()
    assert "--certificate" in cli.error("serve", "--key", tmp_path / "key.pem")

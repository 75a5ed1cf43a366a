import threading

import pytest

from engine import Access, Subscription, connect
from engine.model.errors import AccessDenied, ConnectionLost, InvalidSetting, NodeError
from engine.model.rights import Right
from engine.network.certificates import Credentials, fingerprint, own_credentials
from engine.service import connections as listing
from engine.service.serving import Serving
from engine.service.serving_state import served_at
from tests.engine.network.stomp.client import Client, until

HOST = "127.0.0.1"


@pytest.fixture
def serving(node, private_home, monkeypatch):
    monkeypatch.setattr(listing, "_ROUND_SECONDS", 0.01)
    before = set(threading.enumerate())
    with Serving(node, private_home, HOST, 0) as serving:
        serving.logins.add("app", "secret-word")
        yield serving
    until(lambda: set(threading.enumerate()) <= before)


@pytest.fixture
def join(serving):
    clients = []

    def join(passcode="secret-word"):
        clients.append(Client(serving.endpoint.port, passcode=passcode))
        return clients[-1]

    yield join
    for client in clients:
        client.wire.close()


def test_others_learn_where_it_is_served_for_as_long_as_it_is(serving, other):
    assert served_at(other) == serving.endpoint
    serving.close()
    assert served_at(other) is None


def test_a_second_server_is_refused(serving, node, other, private_home):
    for connection in (node, other):
        with pytest.raises(NodeError, match=f"already served on {HOST}:{serving.endpoint.port} by"):
            Serving(connection, private_home, HOST, 0)
    assert served_at(other) == serving.endpoint


def test_a_failed_start_leaves_nothing_behind(node, private_home, tmp_path):
    with pytest.raises(InvalidSetting, match="missing"):
        Serving(node, private_home, HOST, 0, Credentials(tmp_path / "missing.pem"))
    brought = own_credentials(tmp_path / "keys" / "brought.pem", "brought")
    with Serving(node, private_home, HOST, 0, brought) as serving:
        assert serving.endpoint.fingerprint == fingerprint(brought.certificate)
    node.read_only = True
    with pytest.raises(AccessDenied, match="read-only"):
        Serving(node, private_home, HOST, 0)


def test_stomp_needs_a_login_and_its_rights(serving, join, orders, node):
    assert join("wrong").greeting.headers["queuescope-error"] == "WrongLogin"
    assert "orders" in join().refused("SEND", destination="/queue/orders")
    serving.logins.grant("app", "orders", Right.SEND)
    serving.logins.grant("app", "new", Right.SEND)
    client = join()
    client.send("/queue/orders")
    assert orders.peek().sender == "app"
    assert "orders" in client.refused("SUBSCRIBE", destination="/queue/orders", id=1)
    assert "new" in join().refused("SEND", destination="/queue/new")
    serving.logins.grant("app", "new", Right.MANAGE)
    join().send("/queue/new")
    assert node.open("new").depth() == 1


def test_the_right_to_receive_is_enough_to_subscribe_until_it_is_lost(serving, join, orders, node):
    prices = node.create_topic("prices")
    for address in ("orders", prices.address):
        serving.logins.grant("app", address, Right.RECEIVE)
    client = join()
    client.subscribe("/queue/orders", ack="client")
    client.subscribe("/topic/prices", id="prices")
    prices.send("up")
    assert client.texts(1) == ["up"]
    orders.send("one")
    assert client.texts(1) == ["one"]
    serving.logins.revoke("app", "orders")
    assert client.error()["queuescope-error"] == "AccessDenied"
    assert orders.peek(20).text == "one"


def test_any_process_can_list_and_end_connections(serving, join, other, orders):
    serving.logins.grant("app", "orders", Right.RECEIVE)
    orders.close()
    client = join()
    other.create_queue("alias", target="orders")
    client.subscribe("/queue/alias", ack="client", selector="n > 0", **{"prefetch-count": "2"})
    with other.open("orders") as sender:
        for number in range(4):
            sender.send(str(number), properties={"n": number})
    assert client.texts(2) == ["1", "2"]
    url = f"queuescope://app@{HOST}:{serving.endpoint.port}?tls=1"
    with connect(url, password="secret-word") as remote:
        first, second = until(lambda: len(found := other.clients()) == 2 and found)
        assert (first.user, first.protocol, first.encrypted) == ("app", "STOMP", False)
        assert first.subscriptions == (
            Subscription("orders", Access.RECEIVE, 2, 2, 1, "n > 0", ("client ack",)),
        )
        assert (second.protocol, second.encrypted, second.is_ours) == ("Remote", True, True)
        assert other.close_client(first)
        with pytest.raises(ConnectionLost, match="closed"):
            client.take()
        until(lambda: list(other.clients()) == [second])
        assert (other.close_client(first), other.open("orders").depth()) == (False, 4)
        assert f"remove client “app at {first.host}”" in other.actions.log(1)[0].summary
        assert remote.exists("orders")
    serving.close()
    assert not other.clients()


def test_a_login_sees_and_closes_clients_by_its_rights(serving, join, other, orders):
    serving.logins.grant("app", "orders", Right.RECEIVE)
    other.create_queue("secret").send("x")
    client = join()
    client.subscribe("/queue/orders")
    until(lambda: any(each.can_close and each.subscriptions for each in other.clients()))
    url = f"queuescope://app@{HOST}:{serving.endpoint.port}?tls=1"
    with connect(url, password="secret-word") as remote:
        (seen,) = (each for each in remote.clients("orders") if each.protocol == "STOMP")
        for refused in (remote.clients, lambda: remote.close_client(seen)):
            with pytest.raises(AccessDenied, match="administrator"):
                refused()
        with pytest.raises(AccessDenied):
            remote.clients("secret")
    serving.logins.add("boss", "secret-word", admin=True)
    with connect(url.replace("app@", "boss@"), password="secret-word") as remote:
        assert seen.id in [each.id for each in remote.clients()]
        remote.read_only = True
        with pytest.raises(AccessDenied, match="read-only"):
            remote.close_client(seen)
        remote.read_only = False
        assert remote.close_client(seen)
    with pytest.raises(ConnectionLost, match="closed"):
        client.take()

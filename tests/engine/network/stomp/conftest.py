import threading

import pytest

from engine import connect
from engine.model.errors import WrongLogin
from engine.network.certificates import own_credentials
from engine.network.server import STOMP, Server
from engine.network.stomp import stomp_protocol
from tests.engine.network.stomp.client import Client, until


@pytest.fixture
def node(node_path):
    """On the real clock, like the clients."""
    with connect(node_path) as node:
        yield node


@pytest.fixture
def server(node, private_home, caplog):
    def admit(caller, login, passcode):
        if not login:
            raise WrongLogin("Wrong login.")
        guest = node.visit(login, f"{login} at {caller.wire.peer}")
        guest.read_only = login == "reader"
        return guest

    before = set(threading.enumerate())
    credentials = own_credentials(private_home / "keys" / "key.pem", node.name)
    with Server("127.0.0.1", 0, credentials, {STOMP: stomp_protocol(node, admit)}) as server:
        yield server
    until(lambda: set(threading.enumerate()) <= before)
    assert not caplog.get_records("call")


@pytest.fixture
def join(server):
    clients = []

    def join(*arguments, **headers):
        clients.append(Client(server.port, *arguments, **headers))
        return clients[-1]

    yield join
    for client in clients:
        client.wire.close()


@pytest.fixture
def client(join):
    return join()

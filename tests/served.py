"""A served node for tests, and a keyring that is not the user's."""

from engine import WrongLogin, connect
from engine.network.certificates import own_credentials
from engine.network.remote.hosting import PROTOCOL, remote_protocol
from engine.network.server import Server

USER, PASSWORD = "admin", "marker-5ecret"


class Served:
    def __init__(self, node, folder):
        self.node = node
        self.password = PASSWORD
        self.passcodes = []  # all that it was given
        self.port = 0
        self._folder = folder
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def url(self):
        return f"queuescope://{USER}@127.0.0.1:{self.port}"

    def connect(self, options=""):
        return connect(self.url + options, password=PASSWORD)

    def start(self, certificate="first"):
        """On the port that it had, if it is started again."""
        self.credentials = own_credentials(self._folder / "keys" / certificate, self.node.name)
        protocols = {PROTOCOL: remote_protocol(self.admit)}
        self.server = Server("127.0.0.1", self.port, self.credentials, protocols)
        self.port = self.server.port

    def stop(self):
        self.server.close()

    def admit(self, caller, login, passcode):
        self.passcodes.append(passcode)
        if passcode != self.password:
            raise WrongLogin("The user or the password is wrong.")
        return self.node.visit(login, f"{login} (remote process)")


class MemoryKeyring(dict):
    priority = 5

    def __bool__(self):
        return True

    def get_password(self, service, account):
        return self.get(account)

    def set_password(self, service, account, password):
        self[account] = password

    def delete_password(self, service, account):
        del self[account]

"""Nodes in this process, served on loopback and linked to each other."""

from contextlib import ExitStack

from engine import connect
from engine.network.certificates import fingerprint
from engine.network.server import Server
from engine.service import serving_state
from engine.service.channels.handshake import PROTOCOL
from engine.service.channels.invitations import invite
from engine.service.channels.links import Links
from engine.service.channels.listener import ChannelListener
from engine.service.channels.pairing import join
from engine.service.channels.survey import survey
from engine.service.host import ServiceHost
from tests.engine.support import eventually


class Site(ExitStack):
    def __init__(self, path, home):
        super().__init__()
        self.path, self.home, self.port = path, home, 0
        self.node = self.enter_context(connect(path))
        self.name = self.node.name
        self.links = Links(self.node, home)
        self._running = self.enter_context(ExitStack())

    def start(self, served=True):
        """On the port that it had before."""
        self.channels = self._running.enter_context(
            ServiceHost(self.node, ["channels"], home=self.home)
        )
        if served:
            listener = self._running.enter_context(ChannelListener(self.node, self.home))
            credentials = serving_state.node_credentials(self.node, self.home)
            server = Server("127.0.0.1", self.port, credentials, {PROTOCOL: listener.protocol})
            self.port = self._running.enter_context(server).port
            self.pin = fingerprint(credentials.certificate)
            self.node.claim(serving_state.SERVER_CLAIM)
            self._running.callback(self.node.give_up, serving_state.SERVER_CLAIM)
            endpoint = serving_state.Endpoint(server.host, self.port, self.pin)
            serving_state.publish_endpoint(self.node, endpoint)
        return self

    def stop(self):
        self._running.close()

    def invite(self, **options):
        return invite(self.node, self.home, **options)

    def join(self, other, **options):
        return join(self.node, self.home, other.invite(), **options)

    def survey(self):
        return survey(self.links)

    def channel(self, name):
        return next(each for each in self.survey().channels if each.name == name)

    def reaches(self, name, state="running"):
        assert eventually(lambda: self.channel(name).state == state), self.channel(name)

    def fails(self, name, words):
        def error():
            trouble = self.channel(name).trouble
            return trouble.error if trouble else ""

        assert eventually(lambda: words in error()), error()

    def routes(self, name, via):
        assert eventually(lambda: (route := self.survey().routes.get(name)) and route.via == via)

    def gets(self, address, count):
        queue = self.node.open(address)
        assert eventually(lambda: queue.depth() >= count)
        return queue.receive_many(count + 1)

    def drains(self, name):
        assert eventually(lambda: not self.channel(name).backlog)

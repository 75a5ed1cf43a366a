from engine.service.bridges.model import Bridge, BridgeState, End
from engine.service.bridges.register import Bridges
from engine.service.bridges.supervisor import BridgeSupervisor
from tests.engine.support import eventually


def texts(queue):
    return [each.text for each in queue.browse()]


class Runner:
    """Runs the node's bridges. The one under test is called "b"."""

    def __init__(self, node, home):
        self.node, self.home = node, home
        self.bridges = Bridges(node, home)
        self._supervisor = BridgeSupervisor(node, home, lambda *_: None)

    def __enter__(self):
        self._supervisor.start()
        return self

    def __exit__(self, *_):
        self._supervisor.close()

    def save(self, bridge, name="b"):
        self.bridges.save(name, bridge)
        self._supervisor.refresh()

    def add(self, source, target, selector=None, name="b"):
        self.save(Bridge(self._end(source), self._end(target), selector), name)

    def switch(self, on):
        self.bridges.switch(self.bridges.entries()[0], on)
        self._supervisor.refresh()

    def status(self):
        return self.bridges.reports()[0].status

    def reaches(self, state, **facts):
        return self._await(
            lambda now: now.state is state and all(getattr(now, k) == v for k, v in facts.items())
        )

    def fails(self, words):
        return self._await(lambda now: now.state is BridgeState.WAITING and words in now.error)

    def _await(self, holds):
        seen = []
        assert eventually(lambda: seen.append(self.status()) or holds(seen[-1])), seen[-1]
        return seen[-1]

    def _end(self, queue):
        return End(queue.address, "" if queue.node is self.node else queue.node.location)

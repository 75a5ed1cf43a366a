from contextlib import ExitStack

import pytest

from tests.engine.service.channels.network import Site


@pytest.fixture
def site(tmp_path, private_home, monkeypatch):
    monkeypatch.setattr("engine.service.poller._LEAST_REST_SECONDS", 0.01)
    monkeypatch.setattr("engine.service.channels.dialler.FIRST_RETRY_SECONDS", 0.02)
    monkeypatch.setattr("engine.service.channels.dialler.LAST_RETRY_SECONDS", 0.2)
    with ExitStack() as stack:

        def site(name, home=private_home):
            path = tmp_path / f"{name}.mq"
            path.parent.mkdir(exist_ok=True)
            return stack.enter_context(Site(path, home))

        yield site


@pytest.fixture
def pair(site):
    """The branch dials, and is not served."""
    head, branch = site("Head").start(), site("branch")
    for each in (head, branch):
        each.node.create_queue("orders")
    branch.join(head)
    return head, branch.start(served=False)

import pytest


@pytest.fixture
def served(node, orders, serve):
    return serve(node)


@pytest.fixture
def remote(served):
    with served.connect() as remote:
        yield remote

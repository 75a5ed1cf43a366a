import pytest

from engine import connect


@pytest.fixture
def archive(node):
    return node.create_queue("archive")


@pytest.fixture
def far(tmp_path):
    """A queue on another node."""
    with connect(tmp_path / "far.mq") as node:
        yield node.create_queue("inbox")


@pytest.fixture(params=["archive", "far"])
def target(request):
    return request.getfixturevalue(request.param)

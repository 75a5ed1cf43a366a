"""The same scenarios run against each server that INTEROP_SERVERS names."""

import os

import pytest

from tests.support import servers


@pytest.fixture(scope="session", params=os.environ.get("INTEROP_SERVERS", servers.OURS).split())
def port(request):
    with servers.running(request.param) as port:
        yield port

import os
import socket
import subprocess
import sys

import pytest

from engine.service.serving import Serving
from engine.service.serving_state import Endpoint
from explorer.features.server.snippets import Target, snippets
from tests.interop.nodejs import ENVIRONMENT, needs_node

LOGIN, PASSWORD, QUEUE = "zoë's $app", "secret-word", "private$\\it's"
TITLES = [
    "Python (stomp.py)",
    pytest.param("Node.js (stompit)", marks=needs_node),
    "Python (QueueScope)",
]


@pytest.fixture
def endpoint(node, private_home):
    with Serving(node, private_home, "127.0.0.1", 0) as serving:
        serving.logins.add(LOGIN, PASSWORD, admin=True)
        yield serving.endpoint


def run(title, target):
    code = snippets(target, LOGIN, QUEUE)[title]
    command = ["node", "-e", code] if "Node.js" in title else [sys.executable, "-c", code]
    env = os.environ | ENVIRONMENT | {"QUEUESCOPE_PASSWORD": PASSWORD}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
@pytest.mark.parametrize("title", TITLES)
def test_each_snippet_runs(endpoint, node, title, tls):
    done = run(title, Target(endpoint.host, endpoint.port, endpoint.fingerprint * tls))
    assert (done.returncode, done.stdout) == (0, "Hello\n"), done.stderr
    assert node.open(QUEUE).peek(20).sender == LOGIN


@pytest.mark.parametrize("title", TITLES)
def test_no_snippet_trusts_another_certificate(endpoint, node, title):
    done = run(title, Target(endpoint.host, endpoint.port, "0" * 64))
    assert done.returncode == 1
    assert "certificate" in done.stderr
    assert not node.exists(QUEUE)


def test_only_loopback_goes_without_a_pin():
    assert Target.of(Endpoint("::1", 5, "ab")) == Target("::1", 5, "")
    assert Target.of(Endpoint("0.0.0.0", 5, "ab")) == Target(socket.gethostname(), 5, "ab")


@pytest.mark.parametrize("title", TITLES)
def test_a_refusal_is_an_error_and_no_body(endpoint, node, title):
    node.create_queue(QUEUE, send_paused=True)
    done = run(title, Target(endpoint.host, endpoint.port, ""))
    assert (done.returncode, done.stdout) == (1, "")
    assert "is paused" in done.stderr

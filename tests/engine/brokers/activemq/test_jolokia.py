"""What newer web servers and Jolokias answer, from a stand-in that gives scripted answers."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from engine import Client
from engine.backends import parse_url
from engine.brokers.access import Login
from engine.brokers.activemq import clients
from engine.brokers.activemq.jolokia import Jolokia
from engine.model.errors import AccessDenied, NodeError


@pytest.fixture
def scripted():
    """A Jolokia, the list of its next answers, and the operations that it was asked for."""
    answers, asked = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            (request,) = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            asked.append(request["operation"])
            status, answer = answers.pop(0)
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(json.dumps([answer]).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        where = parse_url(f"activemq://127.0.0.1?jolokia=http://127.0.0.1:{server.server_port}")
        with Jolokia(Login(where, "", 30)) as jolokia:
            yield jolokia, answers, asked
        server.shutdown()
        thread.join()


def test_a_denied_operation_is_not_tried_in_another_spelling(scripted):
    jolokia, answers, asked = scripted
    answers.append((200, {"status": 403, "error": "Operation purge forbidden"}))
    with pytest.raises(AccessDenied, match="purge forbidden"):
        jolokia.run("orders", "purge")
    assert asked == ["purge"]


def test_an_allowed_operation_gets_its_signature_if_it_is_overloaded(scripted):
    jolokia, answers, asked = scripted
    answers += (200, {"status": 400, "error": "purge is overloaded"}), (200, {"status": 200})
    jolokia.run("orders", "purge")
    assert asked == ["purge", "purge()"]


def test_a_limit_on_the_rate_is_waited_out(scripted):
    jolokia, answers, _ = scripted
    answers += (429, {}), (200, {"status": 200, "value": 5})
    assert jolokia.run("orders", "cursorSize") == 5


def test_a_limit_on_the_rate_that_lasts_is_named(scripted, monkeypatch):
    jolokia, answers, _ = scripted
    monkeypatch.setattr("engine.brokers.activemq.jolokia._PAUSES", (0,))
    answers += (429, {}), (429, {})
    with pytest.raises(NodeError, match="too many requests"):
        jolokia.run("orders", "cursorSize")


def test_a_web_server_s_refusal_names_its_filter_of_addresses(scripted):
    jolokia, answers, _ = scripted
    answers.append((403, {}))
    with pytest.raises(AccessDenied, match=r"jetty\.xml may admit only its own addresses"):
        jolokia.run("orders", "cursorSize")


def test_an_origin_refused_behind_a_proxy_names_the_setting(scripted):
    jolokia, answers, _ = scripted
    said = "java.lang.Exception : Origin https://proxy is not allowed to call this agent"
    answers.append((200, {"status": 403, "error": said}))
    with pytest.raises(AccessDenied, match="<ignore-scheme/>"):
        jolokia.run("orders", "cursorSize")


def test_a_denied_closing_names_the_operation_to_allow(scripted, monkeypatch):
    jolokia, answers, asked = scripted
    listed = {"a:b=c": {"RemoteAddress": "tcp://h:1", "ClientId": "x", "Blocked": False}}
    monkeypatch.setattr(jolokia, "read", lambda *_: listed)
    answers.append((200, {"status": 403, "error": "Operation stop forbidden"}))
    with pytest.raises(AccessDenied, match="must allow the operation “stop”"):
        clients.close(jolokia, Client("tcp://h:1 x", "x"))
    assert asked == ["stop"]

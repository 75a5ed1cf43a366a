"""Throw-away STOMP servers on loopback, each in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from engine import connect
from tests.support import broker_process
from tests.support.broker_process import LOGIN, PASSWORD, ROOT, Broker

HOST = broker_process.HOST
OURS = "queuescope"


def installed():
    return [OURS, *broker_process.installed()]


@contextmanager
def running(name):
    """Gives the port."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        if name == OURS:
            yield _serve(folder, stack)
        else:
            yield stack.enter_context(Broker(name, folder)).stomp_port


@contextmanager
def remote_node(port, tls=False):
    url = f"queuescope://{LOGIN}@{HOST}:{port}?tls={tls:d}"
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, QUEUESCOPE_HOME=home),  # for the certificate's pin
        connect(url, password=PASSWORD) as node,
    ):
        yield node


def _launch(stack, command, **options):
    process = stack.enter_context(subprocess.Popen(command, cwd=ROOT, **options))
    stack.callback(process.terminate)
    return process


def _serve(folder, stack):
    command = [sys.executable, "-m", "explorer", "--node", f"{folder}/node.mq"]
    env = os.environ | {"QUEUESCOPE_HOME": folder}
    add = [*command, "user", "add", LOGIN, "--password-stdin", "--admin"]
    subprocess.run(
        add, input=PASSWORD.encode(), cwd=ROOT, env=env, check=True, stdout=subprocess.PIPE
    )
    serve = [*command, "serve", "--port", "0", "--json"]
    return json.loads(_launch(stack, serve, env=env, stdout=subprocess.PIPE).stdout.readline())[
        "port"
    ]

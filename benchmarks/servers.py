"""Throw-away STOMP servers on loopback, each in a process of its own."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parent.parent
HOST = "127.0.0.1"
LOGIN = PASSWORD = "guest"
OURS = "queuescope"
_BROKERS = {"ActiveMQ": "/usr/share/activemq", "RabbitMQ": "/usr/lib/rabbitmq"}
_BASE_PORTS = range(29_100, 29_200, 5)
_START_SECONDS = 120


def installed():
    return [OURS, *(name for name, folder in _BROKERS.items() if Path(folder).exists())]


@contextmanager
def running(name):
    """Gives the port."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        yield _serve(folder, stack) if name == OURS else _start_broker(name, folder, stack)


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


def _start_broker(name, folder, stack):
    base = next(filter(_are_free_from, _BASE_PORTS))
    command = [ROOT / "scripts" / "start-broker", name.lower(), folder, str(base)]
    log = Path(folder, "output")
    output = stack.enter_context(log.open("wb"))
    process = _launch(stack, command, stdout=output, stderr=output)
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionRefusedError), socket.create_connection((HOST, base + 1)):
            return base + 1
        time.sleep(0.1)
    raise RuntimeError(f"{name} did not start:\n{log.read_text()[-2000:]}")


def _are_free_from(base):
    with suppress(OSError):
        for port in range(base, base + _BASE_PORTS.step):
            socket.create_server((HOST, port)).close()
        return True
    return False

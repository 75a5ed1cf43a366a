import json
import os
import subprocess
import sys
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from engine import connect
from explorer.cli import main


class Result(NamedTuple):
    status: int
    output: bytes
    errors: str


class CommandLine:
    """Runs verbs in this process."""

    def __init__(self, capture):
        self._capture = capture

    def run(self, *arguments):
        status = main([str(each) for each in arguments])
        output, errors = self._capture.readouterr()
        return Result(status, output, errors.decode())

    def __call__(self, *arguments):
        result = self.run(*arguments)
        assert (result.status, result.errors) == (0, "")
        return result.output

    def text(self, *arguments):
        return self(*arguments).decode()

    def json(self, *arguments):
        lines = self.text(*arguments, "--json").splitlines()
        return [json.loads(line, parse_constant=pytest.fail) for line in lines]

    def error(self, *arguments):
        result = self.run(*arguments)
        assert result.status != 0
        assert result.output == b""
        (line,) = result.errors.splitlines()
        assert line.startswith("queuescope: ")
        assert "Unexpected" not in line
        return line


@pytest.fixture
def node(node_path, monkeypatch):
    """On the real clock, which the verbs use."""
    monkeypatch.setenv("QUEUESCOPE_NODE", str(node_path))
    with connect(node_path) as node:
        yield node


@pytest.fixture
def cli(capfdbinary):
    return CommandLine(capfdbinary)


@pytest.fixture
def spawn(pytestconfig):
    """Starts verbs in real processes, with pipes unless told otherwise."""
    with ExitStack() as stack:

        def start(*arguments, python=(), **options):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            environment = os.environ | {"PYTHONUTF8": "1"}
            environment.pop("PYTHONUNBUFFERED", None)
            process = subprocess.Popen(
                [sys.executable, *python, "-m", "explorer", *arguments],
                cwd=pytestconfig.rootpath,
                env=environment,
                **pipes | options,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start

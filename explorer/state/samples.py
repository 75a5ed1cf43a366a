"""A scratch node with sample queues and gentle live traffic. The user's own data is not touched."""

import itertools
import random
import tempfile
import threading
import tomllib
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import resources
from engine import Message, MessagingError, Node, connect
from engine.operations.templates import Template

FIRST_QUEUE = "orders"
_STEP_SECONDS = 0.25


def start_samples(cleanup: ExitStack) -> Node:
    """Creates the sample node and starts its traffic. Closing `cleanup` removes it all."""
    folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="queuescope-samples-"))
    node = cleanup.enter_context(connect(Path(folder, "samples.mq")))
    flows = [
        _Flow(node, **each) for each in tomllib.loads(resources.text("samples.toml"))["queues"]
    ]
    stopping = threading.Event()

    def trickle() -> None:
        while not stopping.wait(_STEP_SECONDS):
            for flow in flows:
                with suppress(MessagingError):  # people are welcome to pause or delete the queues
                    flow.step()

    thread = threading.Thread(target=trickle, name="queuescope-samples", daemon=True)
    thread.start()
    cleanup.callback(thread.join)
    cleanup.callback(stopping.set)
    return node


class _Flow:
    def __init__(
        self,
        node: Node,
        address: str,
        backlog: int,
        per_second: float,
        settings: dict[str, Any],
        messages: list[dict[str, Any]],
        subscriptions: dict[str, str] | None = None,
    ) -> None:
        create = node.create_topic if subscriptions else node.create_queue
        self._queue = create(address, **settings)
        self._read = [
            self._queue.subscribe(name, selector=selector or None)
            for name, selector in (subscriptions or {}).items()
        ] or [self._queue]
        self._backlog = backlog
        self._chance = per_second * _STEP_SECONDS
        self._makers = itertools.cycle(
            Template(each.pop("body"), each).maker() for each in messages
        )
        self._numbers = itertools.count(1001)
        self._queue.send_many(self._next() for _ in range(backlog * 3 // 4))

    def step(self) -> None:
        if random.random() < self._chance:
            self._queue.send(self._next())
        for queue in self._read:
            if random.random() < self._chance * 1.5 and queue.depth() > self._backlog:
                queue.receive()

    def _next(self) -> Message:
        return next(self._makers)(next(self._numbers))

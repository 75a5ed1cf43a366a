"""One bridge at work: a thread that steps its flow, backs off, and says how it fares."""

import time
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from engine.api.deadline import Deadline
from engine.model.errors import MessagingError
from engine.service.bridges.flow import BridgeStuck, Flow, RetryLater
from engine.service.bridges.model import Bridge, BridgeState
from engine.service.bridges.register import Bridges
from engine.service.worker import Backoff, Worker

FIRST_RETRY_SECONDS = 0.1  # it doubles with each failure
LONGEST_RETRY_SECONDS = 15.0
REPORT_SECONDS = 1.0


class RunningBridge(Worker):
    """Runs one bridge, from the moment that it is made, and keeps its status current."""

    expected = (RetryLater, MessagingError)

    def __init__(self, bridges: Bridges, name: str, bridge: Bridge) -> None:
        super().__init__("bridge")
        self._bridges = bridges
        self._name = name
        self._flow = Flow(bridges.node, name, bridge, self.stopping)
        self._status = bridges.status(name)
        self._flow.carried = self._status.carried
        self._report_at = 0.0
        self._backoff = Backoff(FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)
        self._carried_before = self._flow.carried  # as the present round began
        self.start()

    def run(self) -> None:
        with self._flow:
            self._write_status(state=self._state_at_rest(), retry_at=None)
            super().run()
        self._write_status(state=self._state_at_rest())

    def work(self) -> None:
        self._carried_before = self._flow.carried
        self._step()
        self._backoff.reset()

    def recover(self, error: Exception) -> None:
        if self._flow.carried > self._carried_before:
            self._backoff.reset()
        self._back_off(str(error), self._backoff.next())

    def interrupt(self) -> None:
        self._flow.hang_up()

    def close(self) -> None:
        self.stopping.set()
        if not self.join():  # a batch that is under way gets a while to finish
            super().close()

    def _state_at_rest(self) -> BridgeState:
        """The state to store while nobody runs it.

        A stuck one stays so: a broker would count each new try of the refused message.
        """
        return BridgeState.STUCK if self._is_stuck() else BridgeState.STARTING

    def _is_stuck(self) -> bool:
        with suppress(MessagingError):
            return self._bridges.status(self._name).state is BridgeState.STUCK
        return False

    def _step(self) -> None:
        if self._status.state is BridgeState.STUCK:
            self._wait_while_stuck()
            return
        try:
            self._flow.step()
        except BridgeStuck as error:
            failure = {"error": str(error), "error_at": time.time(), "retry_at": None}
            self._write_status(state=BridgeState.STUCK, backlog=self._flow.backlog(), **failure)
        else:
            self._report(state=BridgeState.RUNNING, retry_at=None)

    def _wait_while_stuck(self) -> None:
        """Ends the stuck state once a message has left the source, or the user has resumed."""
        if self.stopping.wait(REPORT_SECONDS):
            return
        before, backlog = self._status.backlog or 0, self._flow.backlog(reconnect=True)
        if not self._is_stuck() or (backlog is not None and backlog < before):
            self._write_status(state=BridgeState.STARTING)
        elif backlog is None:
            self.stopping.wait(LONGEST_RETRY_SECONDS)
        else:
            self._write_status(backlog=backlog)

    def _back_off(self, problem: str, seconds: float) -> None:
        now, deadline = time.time(), Deadline(seconds)
        while (left := deadline.remaining) and not self.stopping.is_set():
            self._report(
                state=BridgeState.WAITING, error=problem, error_at=now, retry_at=now + seconds
            )
            self.stopping.wait(min(left, REPORT_SECONDS))

    def _report(self, **changes: Any) -> None:
        """Changes the status, but writes it only now and then.

        Each write is synced, and wakes all who watch the node.
        """
        self._status = replace(self._status, **changes)
        if time.monotonic() >= self._report_at:
            self._write_status(backlog=self._flow.backlog())
            self._report_at = time.monotonic() + REPORT_SECONDS

    def _write_status(self, **changes: Any) -> None:
        self._status = status = replace(self._status, carried=self._flow.carried, **changes)
        with suppress(MessagingError):  # whatever ails the node, its other users meet it too
            if status != self._bridges.status(self._name):
                self._bridges.write_status(self._name, status)

"""Runs a program for each message. The message reaches it as data, and never as a command."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from engine.api.deadline import Deadline
from engine.api.transaction import Transaction
from engine.model.errors import MessagingError
from engine.model.message import Message
from engine.service.triggers.effect import SetAside, TakingEffect, TriggerContext, mention
from engine.service.triggers.environment import environment
from engine.service.triggers.model import Outcome, Run
from engine.service.worker import Backoff

FIRST_RETRY_SECONDS = 1.0  # it doubles with each delivery
_LONGEST_RETRY_SECONDS = 300.0
_POLL_SECONDS = 0.05
_KEPT_ERROR_BYTES = 2**20
_SHOWN_ERROR_BYTES = 300


class RunEffect(TakingEffect):
    """Runs the action's program for each message, a limited number at once."""

    def __init__(self, context: TriggerContext, action: Run) -> None:
        super().__init__(context)
        self._action = action
        self._program = _locate(action.command[0])
        self._backoff = Backoff(FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS)
        self._slots = threading.Semaphore(action.at_once)
        self._pool = ThreadPoolExecutor(action.at_once, "queuescope-program")

    def see(self, messages: Sequence[Message]) -> None:
        for seen in messages:
            if not self._wait_for_slot():
                return
            if found := self.context.queue.fetch([seen.key]):
                self._submit(self._run, found[0])
            else:
                problem = f"No program ran for {mention(seen)}: it left the queue too long ago."
                self.context.report(Outcome.FAILED, problem)

    def take(self, keys: list[int], set_aside: SetAside) -> None:
        queue = self.context.queue
        for key in keys:
            transaction = queue.node.transaction()
            if not self._wait_for_slot():
                continue
            if message := queue.receive(key=key, transaction=transaction):
                self._submit(self._settle, message, transaction, set_aside)

    def close(self) -> None:
        self._pool.shutdown()

    def _wait_for_slot(self) -> bool:
        """Waits until another program may start. False if the trigger is stopping.

        Only this thread takes slots, so the slot stays free.
        """
        with self._slots:
            return not (self.context.stopping.is_set() or self.context.queue.node.read_only)

    def _submit(self, work: Callable[..., object], message: Message, *more: object) -> None:
        def perform() -> None:
            try:
                work(message, *more)
            except MessagingError as error:
                self.context.report(Outcome.FAILED, str(error))
            finally:
                self._slots.release()

        self._slots.acquire()
        self._pool.submit(perform)

    def _settle(self, message: Message, transaction: Transaction, set_aside: SetAside) -> None:
        with transaction:
            if not self._run(message):
                set_aside(message.key, self._backoff.after(message.delivery_count))
                transaction.rollback()

    def _run(self, message: Message) -> bool:
        try:
            problem = self._execute(message)
        except OSError as error:
            problem = f"It could not be started: {error.strerror}."
        subject = f"{Path(self._program).name} for {mention(message)}"
        if problem:
            self.context.report(Outcome.FAILED, f"Failed: {subject}. {problem}")
        else:
            self.context.report(Outcome.DONE, f"Ran {subject}.")
        return not problem

    def _execute(self, message: Message) -> str | None:
        """Runs the program, and returns what went wrong.

        It uses files, which unlike pipes never make one side wait for the other.
        """
        context, queue = self.context, self.context.queue
        with TemporaryFile() as body, TemporaryFile("a+b", buffering=0) as errors:
            body.write(message.body)
            body.seek(0)
            with subprocess.Popen(
                [self._program, *self._action.command[1:]],
                stdin=body,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd=Path.home(),
                env=environment(message, queue.node.location, queue.address, context.name),
                start_new_session=True,
            ) as process:
                problem = self._supervise(process, errors)
            return f"{problem} {_last_line(errors)}".strip() if problem else None

    def _supervise(self, process: subprocess.Popen[bytes], errors: IO[bytes]) -> str | None:
        deadline = Deadline(self._action.timeout)
        while deadline.remaining and not self.context.stopping.is_set():
            with suppress(subprocess.TimeoutExpired):
                status = process.wait(_POLL_SECONDS)
                if status < 0:
                    return f"Signal {-status} ended it."
                return f"It exited with {status}." if status else None
            if os.fstat(errors.fileno()).st_size > _KEPT_ERROR_BYTES:
                errors.truncate(0)
        _kill(process)
        if deadline.remaining:
            return "It was ended, since the trigger was stopped."
        return f"It was ended after {self._action.timeout:g} s."


def _locate(program: str) -> str:
    """A relative path starts at the user's home, wherever this process was started."""
    path = Path(os.path.expanduser(program))  # noqa: PTH111 (Path's raises for an unknown user)
    found = shutil.which(program if path.name == program else Path.home() / path)
    if found is None:
        raise MessagingError(f"There is no program “{program}” that can be run.")
    return str(Path(found).absolute())


def _kill(process: subprocess.Popen[bytes]) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)  # with whatever it has started
    process.kill()


def _last_line(errors: IO[bytes]) -> str:
    errors.seek(max(0, errors.seek(0, os.SEEK_END) - _SHOWN_ERROR_BYTES))
    text = errors.read(_SHOWN_ERROR_BYTES).decode(errors="replace")
    return text.strip().rpartition("\n")[2]

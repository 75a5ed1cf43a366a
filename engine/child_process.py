"""Runs a function in a process of its own, where it stalls no thread and can be killed."""

import pickle
import subprocess
import sys
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from engine.model.errors import MessagingError

T = TypeVar("T")

# It gives None while the work goes on, and returns the result. Closing it ends the work.
Work = Generator[None, None, T]

_POLL_SECONDS = 0.05


def run_in_child(function: Callable[..., T], *args: Any) -> Work[T]:
    """Calls the function in a new process. Raises `MessagingError` if that process fails."""
    # Only our own objects are pickled, never anything that a body holds.
    request = pickle.dumps((function, args))
    pipe, command = subprocess.PIPE, [sys.executable, "-P", "-m", __name__]
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process,
        ThreadPoolExecutor(1, "queuescope-child") as talker,
    ):
        try:
            talk = talker.submit(process.communicate, request)
            while not wait([talk], _POLL_SECONDS).done:
                yield
        finally:
            process.kill()
    reply, complaint = talk.result()
    if not reply:
        cause = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise MessagingError(f"A helper process failed: {cause or f'status {process.returncode}'}.")
    result: T = pickle.loads(reply)
    return result


if __name__ == "__main__":
    _function, _args = pickle.load(sys.stdin.buffer)
    sys.stdout.buffer.write(pickle.dumps(_function(*_args)))

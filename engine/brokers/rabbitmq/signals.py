"""Keeps Ctrl-C from cutting short a step that could leave a message dropped or doubled."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def deferred() -> Iterator[None]:
    """Makes a request to end the program wait until the block is over."""
    caught: list[int] = []
    try:
        with ExitStack() as restoring:
            if threading.current_thread() is threading.main_thread():  # no other gets signals
                for number in (signal.SIGINT, signal.SIGTERM):
                    if signal.getsignal(number) is not None:  # or it could not be restored
                        handler = signal.signal(number, lambda number, _: caught.append(number))
                        restoring.callback(signal.signal, number, handler)
            yield
    finally:
        if caught:
            signal.raise_signal(caught[0])

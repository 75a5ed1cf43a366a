"""Asks the system whether the other end of a pipe or a socket has read what was written."""

import os
import select
import socket
import stat
import sys
import time

_SHORTEST_REST_SECONDS = 0.00002
_LONGEST_REST_SECONDS = 0.02


def await_reader(descriptor: int) -> bool:
    """Waits until all has been read, and returns True; or False at once, if there is no telling.

    Raises `BrokenPipeError` if the reader ends first.
    """
    if sys.platform != "linux":
        return False
    import fcntl
    import termios

    is_pipe = stat.S_ISFIFO(os.fstat(descriptor).st_mode)
    if not (is_pipe or _is_local_stream(descriptor)):
        return False
    question = termios.FIONREAD if is_pipe else termios.TIOCOUTQ
    began = time.monotonic()
    while True:
        # A pipe outlasts its reader with the unread bytes in it, so they are counted last.
        # A socket drops them, but first notes an error, so that is looked for last.
        reader_has_gone = is_pipe and _has_failed(descriptor)
        has_unread = any(fcntl.ioctl(descriptor, question, bytes(4)))
        if (reader_has_gone and has_unread) if is_pipe else _has_failed(descriptor):
            raise BrokenPipeError
        if not has_unread:
            return True
        rest = (time.monotonic() - began) / 4  # no event tells of an empty pipe
        time.sleep(min(max(rest, _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS))


def check_reader(descriptor: int) -> None:
    """Raises `BrokenPipeError` if the reader has ended, as a write of any bytes would."""
    if sys.platform == "linux" and _events(descriptor):
        raise BrokenPipeError


def _has_failed(descriptor: int) -> bool:
    return bool(_events(descriptor) & select.POLLERR)


def _events(descriptor: int) -> int:
    poll = select.poll()
    poll.register(descriptor, 0)  # errors and hang-ups come unasked
    return dict(poll.poll(0)).get(descriptor, 0)


def _is_local_stream(descriptor: int) -> bool:
    """Whether it is a Unix stream socket. Of one on a network, only arrival is known."""
    if not stat.S_ISSOCK(os.fstat(descriptor).st_mode):
        return False
    with socket.socket(fileno=os.dup(descriptor)) as twin:
        return (twin.family, twin.type) == (socket.AF_UNIX, socket.SOCK_STREAM)

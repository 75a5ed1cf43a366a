"""Who is acting, as messages and histories record it."""

import os
import sys
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil


def printable(text: str) -> str:
    """The text with a question mark for each character that is not valid Unicode."""
    return text.encode(errors="replace").decode()


class Guest(NamedTuple):
    """Someone who has come in over the network."""

    user: str
    who: str


ACTING: ContextVar[Guest | None] = ContextVar("acting", default=None)


@cache
def _own_user() -> str:
    return printable(psutil.Process().username())


def user() -> str:
    """The name of the acting user: the guest who is being served, or else this process's user."""
    guest = ACTING.get()
    return guest.user if guest else _own_user()


def who() -> str:
    """The acting user together with the program, such as "ann (shop.py, process 12)"."""
    if guest := ACTING.get():
        return guest.who
    path = Path(sys.argv[0] if sys.argv else "")
    script = path.parent.name if path.name == "__main__.py" else path.name
    program = "python" if script[:1] in ("", "-") else printable(script)
    return f"{user()} ({program}, process {os.getpid()})"

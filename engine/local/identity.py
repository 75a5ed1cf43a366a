"""Who is acting, as messages and histories record it."""

import os
import sys
from functools import cache
from pathlib import Path

import psutil


def printable(text: str) -> str:
    return text.encode(errors="replace").decode()


@cache
def user() -> str:
    return printable(psutil.Process().username())


def who() -> str:
    path = Path(sys.argv[0] if sys.argv else "")
    script = path.parent.name if path.name == "__main__.py" else path.name
    program = "python" if script[:1] in ("", "-") else printable(script)
    return f"{user()} ({program}, process {os.getpid()})"

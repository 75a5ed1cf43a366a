"""The log of unexpected errors, which all of this user's QueueScope processes share.

The text of an exception or of a library's log record may quote a body, a property or a password,
and no filter could tell. So the log has only the kind of each error and the code that raised it.
"""

import faulthandler
import logging
import os
import re
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from engine.home import home

MOST_BYTES = 2**20  # of the log, and of the older part that is kept beside it
_REPEAT_SECONDS = 60  # an entry that recurs sooner is only counted
_MOST_REMEMBERED = 1000
_OWN_LOGGERS = ("engine.", "explorer.")
_LOGIN = re.compile(r"(?<=://)\S*@")

_log = logging.getLogger(__name__)


def log_path() -> Path:
    """The log's file, in the user's QueueScope folder."""
    return home() / "queuescope.log"


class LogFile(logging.Handler):
    """Writes records to the log, and hands the entry of each unexpected error to `on_error`."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.on_error: Callable[[str], object] | None = None  # called on any thread
        self._written_at: dict[str, float] = {}
        self._repeats = Counter[str]()

    def emit(self, record: logging.LogRecord) -> None:
        entry, now = _entry(record), time.monotonic()
        if entry in self._written_at and now - self._written_at[entry] < _REPEAT_SECONDS:
            self._repeats[entry] += 1
        else:
            if len(self._written_at) >= _MOST_REMEMBERED:
                self.flush()
            self._written_at[entry] = now
            self._write(entry, self._repeats.pop(entry, 0) + 1)
        if self.on_error and record.exc_info and record.name.startswith(_OWN_LOGGERS):
            self.on_error(entry)

    def flush(self) -> None:
        """Writes the repeats that have only been counted so far. `logging` calls it at exit."""
        repeats, self._repeats, self._written_at = self._repeats, Counter(), {}
        for entry, count in repeats.items():
            self._write(entry, count)

    def _write(self, entry: str, count: int) -> None:
        write(entry if count == 1 else f"({count:,} times) {entry}")


def install() -> LogFile:
    """Sends this process's warnings, uncaught errors and crashes to the log, from now on."""
    root = logging.getLogger()
    for handler in root.handlers:
        if isinstance(handler, LogFile):
            return handler
    root.addHandler(handler := LogFile())
    # pika logs each refused connection seven times over. We raise those, and explain them.
    logging.getLogger("pika.adapters").setLevel(logging.CRITICAL)
    if logging.lastResort:  # whoever runs a server still reads its troubles on the terminal
        logging.getLogger("engine").addHandler(logging.lastResort)
    _hook_uncaught_errors()
    with suppress(OSError):
        faulthandler.enable(_open_private(log_path(), os.O_APPEND))
    return handler


def write(entry: str) -> None:
    """Appends an entry with its time. A log that cannot be written must stop nothing."""
    line = f"{time.strftime('%Y-%m-%d %H:%M:%S %z')} [{os.getpid()}] {entry}\n"
    with suppress(OSError), open(_open_private(log_path(), os.O_APPEND), "a+b") as file:
        if sys.platform != "win32":
            import fcntl

            fcntl.lockf(file, fcntl.LOCK_EX)
        if file.seek(0, os.SEEK_END) >= MOST_BYTES:
            _rotate(file)
        file.write(line.encode(errors="backslashreplace"))


def tail(size: int) -> str:
    """The whole lines among the last `size` bytes of the log."""
    try:
        data = log_path().read_bytes()
    except FileNotFoundError:
        return ""
    if len(data) > size:
        data = data[-size:].partition(b"\n")[2]
    return data.decode(errors="replace")


def _open_private(path: Path, flags: int) -> int:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return os.open(path, os.O_RDWR | os.O_CREAT | flags, 0o600)


def _rotate(file: BinaryIO) -> None:
    """Moves the log's content to the older file.

    It copies rather than renames, since every process keeps the file open for its own crash.
    """
    with open(_open_private(log_path().with_suffix(".log.1"), os.O_TRUNC), "wb") as older:
        file.seek(0)
        older.write(file.read())
    file.truncate(0)


def _hook_uncaught_errors() -> None:
    """Logs uncaught errors. Python's own hooks still run, and print to the terminal."""
    main, thread, unraisable = sys.excepthook, threading.excepthook, sys.unraisablehook

    def note(what: str, error: BaseException | None) -> None:
        if isinstance(error, Exception):  # neither Ctrl-C nor an exit
            _log.error(what, exc_info=error)

    def on_main(kind: type[BaseException], error: BaseException, trace: object) -> None:
        note("Uncaught error", error)
        main(kind, error, error.__traceback__)

    def on_thread(args: threading.ExceptHookArgs) -> None:
        note("Uncaught error in a thread", args.exc_value)
        thread(args)

    def on_unraisable(args: "sys.UnraisableHookArgs") -> None:
        note("Error during clean-up", args.exc_value)
        unraisable(args)

    sys.excepthook, threading.excepthook, sys.unraisablehook = on_main, on_thread, on_unraisable


def _entry(record: logging.LogRecord) -> str:
    if record.name.startswith(_OWN_LOGGERS):
        given = record.args if isinstance(record.args, tuple) else ()
        args = tuple(_kind(each) if isinstance(each, BaseException) else each for each in given)
        text = _LOGIN.sub("", str(record.msg) % args if args else str(record.msg))
    else:
        text = f"from {record.filename}, line {record.lineno}"
    error = record.exc_info[1] if record.exc_info else None
    return "\n".join([f"{record.levelname} {record.name}: {text}", *_trace(error)])


def _trace(error: BaseException | None) -> list[str]:
    """The traceback of an error, and then those of its causes."""
    lines, seen = list[str](), set[int]()
    while error is not None and id(error) not in seen:
        lines.append(f"{'Caused by' if seen else 'Traceback of'} {_kind(error)}:")
        lines += "".join(traceback.format_tb(error.__traceback__)).splitlines()
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return lines


def _kind(error: BaseException) -> str:
    name = type(error).__qualname__
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f"{name} ({os.strerror(error.errno)})"
    code = getattr(error, "sqlite_errorname", None)
    return f"{name} ({code})" if code else name

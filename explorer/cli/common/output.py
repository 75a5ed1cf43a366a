"""Standard output. Every write is flushed, and one that fails ends the verb."""

import json
import os
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import click

from explorer.cli.common.backlog import await_reader, check_reader
from explorer.text.wording import one_line

BROKEN_PIPE = 141  # what a shell reports for SIGPIPE


def complain(text: str) -> None:
    """Prints one line on standard error."""
    click.echo(f"queuescope: {one_line(text)}", err=True)


class Output:
    """A verb's standard output, as text or as JSON lines."""

    def __init__(self, as_json: bool) -> None:
        if sys.stdout is None:
            raise click.ClickException("Standard output is closed.")
        self.as_json = as_json

    def report(self, record: Mapping[str, object], text: str) -> None:
        """Prints one result, in the form that was asked for."""
        if self.as_json:
            self.record(record)
        else:
            self.lines(text)

    def record(self, record: Mapping[str, object]) -> None:
        """Prints a JSON object on one line."""
        self.write(json.dumps(record, allow_nan=False).encode() + b"\n")

    def lines(self, *lines: str) -> None:
        """Prints each line, with its control characters made harmless."""
        self.text("".join(f"{one_line(line)}\n" for line in lines))

    def text(self, text: str) -> None:
        """Prints text as it is, with escapes for what the terminal cannot encode."""
        self.write(text.encode(sys.stdout.encoding, "backslashreplace"))

    def write(self, data: bytes) -> None:
        """Writes bytes and flushes them."""
        rest = memoryview(data)
        with writing():
            if not data:
                check_reader(sys.stdout.fileno())
            while rest:  # an unbuffered stream may take only a part
                rest = rest[sys.stdout.buffer.write(rest) :]
            sys.stdout.buffer.flush()

    def sync(self) -> bool:
        """Waits until the output is on disk or has been read. False if there is no telling."""
        with writing():
            descriptor = sys.stdout.fileno()
            mode = os.fstat(descriptor).st_mode
            if stat.S_ISREG(mode):
                os.fsync(descriptor)
                return True
            if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
                return await_reader(descriptor)
            return not os.isatty(descriptor)  # such as /dev/null


@contextmanager
def writing() -> Iterator[None]:
    """Turns a failure of standard output into a quiet exit or a one-line error."""
    try:
        yield
    except OSError as error:
        # Python flushes once more as it exits, and would report the failure again.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, sys.stdout.fileno())
        os.close(nowhere)
        if isinstance(error, BrokenPipeError):
            raise click.exceptions.Exit(BROKEN_PIPE) from None
        raise click.ClickException(f"Cannot write to standard output: {error.strerror}.") from None

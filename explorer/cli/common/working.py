"""Long work on the command line: asking first, showing progress, and telling what was done."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

import click

from engine import MessagingError, Progress
from engine.model.wording import counted
from explorer.cli.common.output import Output, complain
from explorer.text.wording import Outcome, one_line, progress_text

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")

_TICK_SECONDS = 0.25
_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def on_stop_signals(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """During the block, Ctrl-C, SIGTERM and SIGHUP call the handler rather than end the process."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in _STOP_SIGNALS:
                if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                    stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


def confirm(action: str, yes: bool, *details: str) -> None:
    """Asks before an action, unless --yes was given. Anything but yes ends the verb."""
    if yes:
        return
    question = " ".join([f"{action}?", *filter(None, details)])
    if sys.stdin is None or not sys.stdin.isatty():
        raise click.ClickException(f"{question} There is no terminal to ask on, so add --yes.")
    if not click.confirm(one_line(question), default=False, err=True):
        raise click.ClickException("Nothing was changed.")


@contextmanager
def working(output: Output, title: str, begun: Progress | None = None) -> Iterator[Progress]:
    """Gives long work its `Progress`, and shows that on a terminal.

    A signal to stop cancels at the next step, so that no step is left half done. A second Ctrl-C
    does not wait.
    """
    progress = begun or Progress()

    def cancel(number: int, _: object) -> None:
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        progress.cancel()

    with ExitStack() as stack:
        stack.enter_context(on_stop_signals(cancel))
        stack.callback(_name_the_doubtful, progress)
        if sys.stderr and sys.stderr.isatty():
            stack.enter_context(_showing(one_line(title)[:50], progress))
        try:
            yield progress
        except MessagingError as error:
            if progress.done:
                raise MessagingError(
                    f"{error} It stopped after {counted(progress.done)}."
                ) from None
            raise


def report(output: Output, progress: Progress, outcome: Outcome, **record: object) -> None:
    """Prints what the work has done. If it was cancelled, the verb ends as after Ctrl-C."""
    counts = {"count": progress.done, "skipped": progress.skipped, "cancelled": progress.cancelled}
    of_brokers = {"ambiguous": progress.ambiguous, "unlisted": progress.unlisted}
    counts |= {name: count for name, count in of_brokers.items() if count}
    if progress.doubtful:
        record["doubtful"] = progress.doubtful
    output.report(record | counts, progress_text(outcome, progress, progress.cancelled))
    if progress.cancelled:
        raise click.Abort


def _name_the_doubtful(progress: Progress) -> None:
    for name in progress.doubtful:
        complain(f"May exist twice, since an earlier action broke off: {name}")


@contextmanager
def _showing(title: str, progress: Progress) -> Iterator[None]:
    ended = threading.Event()

    def draw() -> None:
        line = ""
        while not ended.wait(_TICK_SECONDS):
            share = "" if progress.fraction is None else f" ({progress.fraction:.0%})"
            line = f"{title}: {progress.done:,}{share}".ljust(len(line))
            click.echo(f"\r{line}", err=True, nl=False)
        if line:
            click.echo(f"\r{' ' * (len(line) + 2)}\r", err=True, nl=False)

    drawer = threading.Thread(target=draw, name="queuescope-progress", daemon=True)
    drawer.start()
    try:
        yield
    finally:
        ended.set()
        drawer.join()

"""Reads the connections of busy producers in one thread, so that their sends share a commit.

A connection's own thread lends its wire to the loop, and gets it back for all that is not a plain
SEND. So the loop never waits for a client, and reports no errors.
"""

import selectors
import socket
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field

from engine.model.errors import MessagingError
from engine.network.wire import Wire
from engine.protocols.stomp.frames import Frame

_NAME = "queuescope-sends"
_IDLE_SECONDS = 0.05  # after which a wire goes back, since its own thread minds the heart-beats


@dataclass(eq=False)
class Loan:
    """A wire that the loop reads, and what is left for its own thread afterwards."""

    wire: Wire
    store: Callable[[list[Frame]], bytes | None]  # gives the receipts, or None if it stored nothing
    frames: list[Frame] = field(default_factory=list)  # that have not been carried out
    error: MessagingError | None = None  # which came after those
    unwritten: bytes = b""
    used_at: float = field(default_factory=time.monotonic)
    ended: threading.Event = field(default_factory=threading.Event)


class SendLoop:
    """One server's loop. Its thread runs only while it has a wire to read."""

    def __init__(self, one_commit: Callable[[], AbstractContextManager[object]]) -> None:
        self._one_commit = one_commit
        self._changing = threading.Lock()
        self._coming: list[Loan] = []
        self._bell: socket.socket | None = None  # wakes the thread, if that runs

    def serve(self, loan: Loan) -> None:
        """Has the loop read the wire, and waits until it gives that back."""
        with self._changing:
            try:
                self._bell = self._bell or self._start()
            except (OSError, RuntimeError):  # out of descriptors or threads
                return
            if not self._coming:
                self._bell.send(b"!")
            self._coming.append(loan)
        loan.ended.wait()

    def _start(self) -> socket.socket:
        with ExitStack() as parts:
            bell, ear = map(parts.enter_context, socket.socketpair())
            selector = parts.enter_context(selectors.DefaultSelector())
            selector.register(ear, selectors.EVENT_READ)
            arguments = (bell, ear, selector)
            threading.Thread(target=self._run, args=arguments, name=_NAME, daemon=True).start()
            parts.pop_all()
        return bell

    def _run(
        self, bell: socket.socket, ear: socket.socket, selector: selectors.BaseSelector
    ) -> None:
        loans: set[Loan] = set()
        with bell, ear, selector:
            review_at = 0.0
            while True:
                ready = [key.data for key, _ in selector.select(_IDLE_SECONDS)]
                if None in ready:
                    ready.remove(None)
                    with self._changing:
                        ear.recv(1)
                        coming, self._coming = self._coming, []
                    for loan in coming:
                        selector.register(loan.wire, selectors.EVENT_READ, loan)
                    loans.update(coming)
                ending = self._carry_out(ready)
                if (now := time.monotonic()) > review_at:
                    ending.update(each for each in loans if each.used_at < now - _IDLE_SECONDS)
                    review_at = now + _IDLE_SECONDS
                for loan in ending:
                    selector.unregister(loan.wire)
                    loans.remove(loan)
                    loan.ended.set()
                if not loans:
                    with self._changing:
                        if not self._coming:
                            self._bell = None
                            return

    def _carry_out(self, ready: list[Loan]) -> set[Loan]:
        """Stores and confirms what has come. Returns the loans that need their own threads."""
        ending, stored = set(ready), []
        # After a failure nothing is stored, and each thread tries its frames and meets its error.
        with suppress(Exception):
            with self._one_commit():
                for loan in filter(_read, ready):
                    if (receipts := loan.store(loan.frames)) is not None:
                        stored.append((loan, receipts))
            now = time.monotonic()
            for loan, receipts in stored:
                loan.frames, loan.unwritten, loan.used_at = [], receipts, now
            for loan, receipts in stored:
                left = loan.wire.write_at_once(receipts)
                loan.unwritten = left or b""
                if left is None and not loan.wire.parser.held_bytes:
                    ending.remove(loan)
        return ending


def _read(loan: Loan) -> bool:
    """Takes in the frames that have come, and says whether that went well."""
    try:
        loan.wire.read_at_once()
        loan.frames += iter(loan.wire.parser.next, None)
    except MessagingError as error:
        loan.error = error
    return bool(loan.frames) and loan.error is None

"""The thread that does a connection's upkeep: timers, dead owners, the reaper and the file."""

import threading
from collections.abc import Callable
from contextlib import suppress

from engine.api.deadline import Deadline
from engine.api.progress import Progress
from engine.local.jobs import reaper
from engine.local.runtime.database import Database
from engine.local.runtime.openings import Openings
from engine.local.runtime.owners import Owner
from engine.local.storage import nodefile, space
from engine.local.storage.session import Session
from engine.model.errors import MessagingError, NodeBusy

_TICK_SECONDS = 0.5
_PAUSE_SECONDS = 0.002  # between chunks, so that other writers get their turn
_PATIENCE_SECONDS = 0.2
_SPARE_BYTES = 8 * 2**20  # of free pages, which are kept for the next messages
# To give back one page, SQLite searches the list of free ones, so that list must never get long.
_MOST_FREE_BYTES = 128 * 2**20
_VACUUM_SECONDS = 0.015
_READERS_SECONDS = 2.0
_TIGHT_VACUUM_PAGES = 100  # each takes room in the log before it gives any back


class Housekeeper:
    """Does a round of upkeep about twice a second, and calls `on_tick` after each."""

    def __init__(
        self,
        database: Database,
        owner: Owner,
        openings: Openings,
        on_tick: Callable[[], None],
    ) -> None:
        self._database = database
        self._owner = owner
        self._openings = openings
        self._on_tick = on_tick
        self._stopping = threading.Event()
        self._seen_log: tuple[int, int] | None = None
        self._settled_log: tuple[int, int] | None = None
        self._has_erased = False  # so the log may still hold bodies that the Trash has let go
        self._thread = threading.Thread(target=self._run, name="queuescope-upkeep", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Ends the thread, and waits for it unless it is the caller."""
        self._stopping.set()
        if self._thread is not threading.current_thread():
            self._thread.join()

    def catch_up(self, deadline: Deadline, patience: float, pause: float = 0.0) -> None:
        """Settles, sweeps and reaps until nothing is due or the time is up."""
        if self._database.file is None:
            return
        for job in list(self._database.pending_cleanups):
            self._database.write(job, patience=patience)
            self._database.pending_cleanups.discard(job)
        if self._database.read(lambda session: session.tail):
            self._database.write(lambda _: None, patience=patience)
        while self._database.read(_has_work) and deadline.remaining:
            self._has_erased |= self._database.read(reaper.has_final_trash)
            self._database.write(_tidy, self._spare(_MOST_FREE_BYTES), patience=patience)
            if pause and self._stopping.wait(pause):
                return

    def give_back_space(self, progress: Progress) -> None:
        """Deletes what the Trash has let go, shrinks the file and empties the log.

        If this is cancelled, the upkeep does the rest in its own time.
        """
        database = self._database
        progress.total = database.read(reaper.backlog)
        while database.read(reaper.has_final_trash) and not progress.wait(_PAUSE_SECONDS):
            database.write(_tidy, self._spare(_SPARE_BYTES))
            progress.done = max(0, progress.total - database.read(reaper.backlog))
        self._vacuum(0, progress.wait, nodefile.BUSY_SECONDS)
        self._has_erased, readers = True, Deadline(_READERS_SECONDS)
        with suppress(NodeBusy):
            while not (database.checkpoint(truncate=True) or progress.wait(_PAUSE_SECONDS)):
                if not readers.remaining:
                    break

    def _run(self) -> None:
        while not self._stopping.wait(self._until_next_round()):
            # What fails here fails for callers too, who can report it; the next round tries again.
            with suppress(MessagingError, OSError):
                self._round()
            self._on_tick()

    def _round(self) -> None:
        if self._database.file is None:
            return
        with suppress(NodeBusy):
            self._database.look_at_file()
        self._owner.release_dead(patience=_PATIENCE_SECONDS)
        try:
            self.catch_up(Deadline(_TICK_SECONDS * 4), _PATIENCE_SECONDS, _PAUSE_SECONDS)
            self._openings.drop_unused(_PATIENCE_SECONDS)
        finally:
            self._care_for_file()

    def _spare(self, size: int) -> int:
        """How many free pages may stay, where that many bytes may on a roomy disk."""
        file = self._database.file
        return (
            size // file.page_size if file and self._database.free_bytes >= space.ROOMY_BYTES else 0
        )

    def _until_next_round(self) -> float:
        if self._database.file is None:
            return _TICK_SECONDS
        return min(_TICK_SECONDS, max(0.05, self._database.next_due - self._database.clock()))

    def _care_for_file(self) -> None:
        status = nodefile.beside(self._database.path, "wal").stat()
        log, before = (status.st_mtime_ns, status.st_size), self._seen_log
        self._seen_log = log
        if status.st_size > nodefile.WAL_LIMIT_BYTES:
            self._database.checkpoint(truncate=True)
        elif log == before and log != self._settled_log:
            # Quiet for a whole round: give back free space, and make the main file whole.
            self._vacuum(self._spare(_SPARE_BYTES), self._stopping.wait, _PATIENCE_SECONDS)
            if self._database.checkpoint(truncate=self._has_erased):
                self._settled_log, self._has_erased = log, False

    def _vacuum(self, spare: int, pause: Callable[[float], bool], patience: float) -> None:
        while self._database.read(_free_pages) > spare:
            self._database.write(_give_back_pages, spare, patience=patience)
            if pause(_PAUSE_SECONDS):
                return


def _has_work(session: Session) -> bool:
    return session.next_due <= session.now or reaper.has_work(session)


def _tidy(session: Session, most_free: int) -> None:
    if _free_pages(session) > most_free:
        _give_back_pages(session, most_free)
    else:
        reaper.reap(session)


def _free_pages(session: Session) -> int:
    return int(session.cursor.execute("PRAGMA freelist_count").fetchall()[0][0])


def _give_back_pages(session: Session, spare: int) -> None:
    # The driver steps a statement without columns only once, and each step frees one page.
    deadline = Deadline(_VACUUM_SECONDS)
    session.set_due(session.next_due)  # a pragma alone does not count as a change
    pages = _free_pages(session) - spare
    for _ in range(pages if session.erases else min(pages, _TIGHT_VACUUM_PAGES)):
        session.cursor.execute("PRAGMA incremental_vacuum(1)").fetchall()
        if not deadline.remaining:
            return

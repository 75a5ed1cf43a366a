"""Stores the messages of a file or a folder, all or none."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.files import reading_errors
from engine.model.actions import Verb
from engine.model.errors import InvalidMessage, MessagingError
from engine.model.message import Message
from engine.operations.file_names import readable
from engine.operations.files import folders, json_lines
from engine.operations.files.sources import entries_of, open_source
from engine.operations.files.text import Entry, fault
from engine.operations.reading import in_steps


def import_messages(
    queue: Queue,
    path: Path,
    progress: Progress | None = None,
    *,
    mapping: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Progress:
    """Stores the messages of a file or a folder, all or none.

    `mapping` says, by heading, what columns of CSV become: "body", "label" or "qty:integer".

    The result has what each column became in `columns`, and what was passed over in `left_out`.
    """
    path, progress = Path(path), progress or Progress()
    source = open_source(path, mapping or {}, encoding)
    return _store(queue, entries_of(source, progress, encoding), path.name, progress)


def import_files(queue: Queue, paths: Sequence[Path], progress: Progress | None = None) -> Progress:
    """Stores files as messages, all or none, and returns the counts.

    Each file is one body, unless it is an export in JSON Lines. A folder gives its files.
    """
    progress = progress or Progress()

    def entries() -> Iterator[Entry]:
        for number, path in enumerate(paths):
            progress.share = number / len(paths)
            with reading_errors(path):
                holds_many = path.is_dir() or json_lines.is_export(path)
            if holds_many:
                part = progress if len(paths) == 1 else Progress()
                part.left_out = progress.left_out
                yield from entries_of(open_source(path, {}, None), part)
            else:
                yield folders.read_file(path)

    name = paths[0].name if len(paths) == 1 else f"{len(paths):,} files"
    return _store(queue, entries(), name, progress)


def _store(queue: Queue, entries: Iterable[Entry], name: str, progress: Progress) -> Progress:
    """Stages the messages and then publishes them, so that all arrive or none."""
    actions = queue.node.actions
    action, is_stored = actions.begin(Verb.IMPORT, queue, readable(name)), False
    step: list[Entry] = []

    def messages() -> Iterator[Message]:
        for entry in entries:
            step.append(entry)
            yield entry[2]

    def find_refused() -> None:
        for path, line, message in step:
            try:
                actions.stage(action, queue, [message])
            except InvalidMessage as error:
                raise fault(path, line, error) from None

    try:
        for some in in_steps(messages()):
            if progress.cancelled:
                break
            try:
                actions.stage(action, queue, some)
            except InvalidMessage:
                find_refused()
                raise
            step.clear()
            progress.done += len(some)
        if progress.done and not progress.cancelled:
            actions.publish(action, progress.done)
            is_stored = True
    finally:
        if not is_stored:
            progress.done = 0
            with suppress(MessagingError):  # then they go when this connection does
                actions.abandon(action)
    return progress

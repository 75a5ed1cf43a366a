"""Writes messages to a file or a folder, whole or not at all."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.bodies import AUTOMATIC, Choice
from engine.files import drafted, writing_errors
from engine.model.errors import InvalidSetting
from engine.model.message import Message
from engine.operations.field_values import field_rows
from engine.operations.files import csv_writing, folders, json_lines
from engine.operations.reading import in_steps, messages_at
from engine.operations.transfer import Keys, choose
from engine.query.fields import Field, parse_field


def export_messages(
    queue: Queue,
    path: Path,
    keys: Keys = None,
    progress: Progress | None = None,
    *,
    replace: bool = False,
    columns: Sequence[Field | str] = (),
    choice: Choice = AUTOMATIC,
) -> Progress:
    """Writes messages to a file or a folder, whole or not at all. They stay in the queue.

    The name's ending decides the format: .jsonl, .csv, or none for a folder. `keys` is their keys,
    a selector, or None for all. Returns the counts. Raises `AccessDenied` if the file exists,
    unless `replace` is set. With `columns`, a .csv file holds only those fields, of bodies that
    are read as `choice` says.
    """
    path, progress = Path(path), progress or Progress()
    with writing_errors(path):
        ending = "" if path.is_dir() else path.suffix.lower()
    if ending not in (*json_lines.ENDINGS, ".csv", ""):
        raise InvalidSetting(
            f"Messages are not exported as {ending}. End the name in .jsonl or .csv, "
            "or give it no ending for a folder."
        )
    fields = [parse_field(each) if isinstance(each, str) else each for each in columns]
    if fields and ending != ".csv":
        raise InvalidSetting("Only a table has columns. End the name in .csv.")
    with drafted(path, progress, replace, is_folder=not ending) as draft:
        chosen, _ = choose(queue, keys, progress)
        steps = _counted_steps(queue, chosen, progress)
        if fields:
            rows = _counted_rows(field_rows(queue, chosen, fields, choice), len(chosen), progress)
            csv_writing.write_table(draft, fields, rows)
        elif ending == ".csv":
            headers = messages_at(queue, chosen, bodies=False)
            csv_writing.write(draft, takewhile(lambda _: not progress.cancelled, headers), steps)
        elif ending:
            json_lines.write(draft, steps)
        else:
            folders.write(draft, steps, len(chosen))
    return progress


def _counted_rows(rows: Iterator[list[Any]], total: int, progress: Progress) -> Iterator[list[Any]]:
    for row in rows:
        if progress.cancelled:
            return
        yield row
        progress.done += 1
    progress.skipped += total - progress.done


def _counted_steps(
    queue: Queue, keys: Sequence[int], progress: Progress
) -> Iterator[list[Message]]:
    for messages in in_steps(messages_at(queue, keys)):
        if progress.cancelled:
            return
        for message in messages:
            message.check_whole()
        yield messages
        progress.done += len(messages)
    progress.skipped += len(keys) - progress.done

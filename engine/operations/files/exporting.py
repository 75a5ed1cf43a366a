"""Writes messages to a file or a folder, whole or not at all."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.files import drafted, writing_errors
from engine.model.errors import InvalidSetting
from engine.model.message import Message
from engine.operations.files import csv_writing, folders, json_lines
from engine.operations.reading import in_steps, messages_at
from engine.operations.transfer import Keys, choose


def export_messages(
    queue: Queue,
    path: Path,
    keys: Keys = None,
    progress: Progress | None = None,
    *,
    replace: bool = False,
) -> Progress:
    """Writes messages to a file or a folder, whole or not at all. They stay in the queue.

    The name's ending decides the format: .jsonl, .csv, or none for a folder. `keys` is their keys,
    a selector, or None for all. Returns the counts. Raises `AccessDenied` if the file exists,
    unless `replace` is set.
    """
    path, progress = Path(path), progress or Progress()
    with writing_errors(path):
        ending = "" if path.is_dir() else path.suffix.lower()
    if ending not in (*json_lines.ENDINGS, ".csv", ""):
        raise InvalidSetting(
            f"Messages are not exported as {ending}. End the name in .jsonl or .csv, "
            "or give it no ending for a folder."
        )
    with drafted(path, progress, replace, is_folder=not ending) as draft:
        chosen, _ = choose(queue, keys, progress)
        steps = _counted_steps(queue, chosen, progress)
        if ending == ".csv":
            headers = messages_at(queue, chosen, bodies=False)
            csv_writing.write(draft, takewhile(lambda _: not progress.cancelled, headers), steps)
        elif ending:
            json_lines.write(draft, steps)
        else:
            folders.write(draft, steps, len(chosen))
    return progress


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

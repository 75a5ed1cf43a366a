from collections.abc import Sequence
from pathlib import Path

from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.operations.transfer import Keys


def export_messages(
    queue: Queue, path: Path, keys: Keys = None, progress: Progress | None = None
) -> Progress:
    raise NotImplementedError


def import_files(queue: Queue, paths: Sequence[Path], progress: Progress | None = None) -> Progress:
    raise NotImplementedError

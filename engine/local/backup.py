from pathlib import Path

from engine.api.progress import Progress


def back_up(node: Path, path: Path, progress: Progress, replace: bool) -> None:
    raise NotImplementedError

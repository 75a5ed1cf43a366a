"""Icons, the style sheet and sample data."""

from importlib.resources import files


def text(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def path(name: str) -> str:
    """With forward slashes, which Qt wants on every platform."""
    return str(files(__name__).joinpath(name)).replace("\\", "/")

"""Icons, the style sheet, sample data, the lessons and the manual."""

from importlib.resources import files
from pathlib import Path


def text(name: str) -> str:
    """The content of a text file among the resources."""
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def path(name: str) -> str:
    """Where a resource lies, with forward slashes, which Qt wants on every platform."""
    return str(files(__name__).joinpath(name)).replace("\\", "/")


def manual() -> Path:
    """The folder of the manual's pages: a copy in an installed package, or docs/ in a checkout."""
    here = Path(__file__).resolve().parent
    packed = here / "manual" / "docs"
    return packed if packed.is_dir() else here.parent / "docs"

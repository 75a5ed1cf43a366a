"""The command line. It imports Qt only to open the window."""

from explorer.cli.program import main

__all__ = ["main"]

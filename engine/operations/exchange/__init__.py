"""Messages to and from files: JSON Lines, CSV, and folders of bodies."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["export_messages", "import_files", "import_messages"]

if TYPE_CHECKING:
    from engine.operations.exchange.exporting import export_messages
    from engine.operations.exchange.importing import import_files, import_messages
else:

    def __getattr__(name):
        """On first use, so that a verb which only prints `records` loads no file format."""
        if name not in __all__:
            raise AttributeError(name)
        module = ".exporting" if name == "export_messages" else ".importing"
        return getattr(import_module(module, __name__), name)

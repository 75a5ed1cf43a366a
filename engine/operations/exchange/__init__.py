"""Messages to and from files: JSON Lines, CSV, and folders of bodies."""

from engine.operations.exchange.exporting import export_messages
from engine.operations.exchange.importing import import_files, import_messages

__all__ = ["export_messages", "import_files", "import_messages"]

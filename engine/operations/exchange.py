"""Export and import of messages, by the names that the manual gives."""

from engine.operations.files.exporting import export_messages
from engine.operations.files.importing import import_files, import_messages

__all__ = ["export_messages", "import_files", "import_messages"]

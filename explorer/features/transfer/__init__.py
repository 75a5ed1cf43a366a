"""Moving, copying, replaying and deleting messages; undo, the Trash and the log."""

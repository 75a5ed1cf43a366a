"""The node file itself: its tables, its statements, and how it is told from other files."""

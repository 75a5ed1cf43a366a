"""The main window: it puts the features together, and orders their commands and tabs."""

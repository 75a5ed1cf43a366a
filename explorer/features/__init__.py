"""The window's features. Each has its own commands, dialogs and tabs."""

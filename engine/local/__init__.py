"""The queue manager in one SQLite file. docs/architecture.md explains the store."""

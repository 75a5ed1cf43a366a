"""QueueScope beside other SQLite-backed queues, each through its public API."""

"""Creating, listing, changing and deleting queues."""

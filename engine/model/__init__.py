"""Plain values that every kind of node shares."""

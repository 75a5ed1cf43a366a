"""A node's bridges in the window."""

"""A node's definitions to and from a file."""

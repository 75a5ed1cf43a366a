"""The pages on which an operator mends a node: dead letters, the Trash and the log."""

"""The ways of showing a body."""

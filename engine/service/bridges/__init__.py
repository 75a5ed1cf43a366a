"""Bridges: standing flows from a queue on one node to a queue on another, of any kinds."""

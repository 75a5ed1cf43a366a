"""Lessons: scripts that are played on scratch nodes."""

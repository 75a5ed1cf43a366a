"""Counts messages by the values of their fields, and over time."""

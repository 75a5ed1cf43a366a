"""Triggers and alerts in the window."""

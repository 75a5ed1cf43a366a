"""Sending, receiving and editing single messages; templates and test traffic."""

"""Triggers: when messages arrive in a queue, notify, forward them, or run a program."""

"""The groups and the histogram above the message list."""

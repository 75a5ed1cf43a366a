"""Served nodes, channels, STOMP and brokers."""

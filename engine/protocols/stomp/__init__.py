"""STOMP's frames and header values."""

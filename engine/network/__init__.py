"""A node on the network: one port for STOMP clients, remote administration and channels."""

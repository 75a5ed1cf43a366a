"""A node's links to other nodes: its channels, the map and the directory."""

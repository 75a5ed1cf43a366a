"""Work that is written once, for any kind of node."""

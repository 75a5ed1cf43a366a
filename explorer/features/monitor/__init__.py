"""The arrival feed, the charts and the open transaction."""

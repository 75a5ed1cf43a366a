"""The local store, mostly beside its peers."""

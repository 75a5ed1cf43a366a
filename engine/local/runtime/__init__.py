"""What keeps a node file open and in order: connections, transactions, locks and upkeep."""

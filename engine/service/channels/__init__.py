"""Links between nodes: making them, routing over them, and carrying messages along them."""

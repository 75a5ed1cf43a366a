"""What only brokers have in the window: loaded lists, exchanges and virtual hosts."""

"""AMQP 0-9-1's typed values and message properties."""

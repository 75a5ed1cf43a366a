"""RabbitMQ and ActiveMQ behind `Node` and `Queue`."""

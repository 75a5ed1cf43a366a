"""RabbitMQ: AMQP 0-9-1 through pika, and its management API."""

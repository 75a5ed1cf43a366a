"""Watching RabbitMQ without taking: by copies of bindings, and by the firehose."""

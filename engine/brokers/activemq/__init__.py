"""ActiveMQ Classic: STOMP carries the messages, and Jolokia does the rest."""

"""ActiveMQ Classic: OpenWire carries the messages, and Jolokia does the rest."""

"""OpenWire 12 in its loose encoding, which is what ActiveMQ Classic speaks with Java programs."""

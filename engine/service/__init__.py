"""What runs in the background of an open node: triggers, bridges, alerts, channels, a server."""

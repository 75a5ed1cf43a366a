"""What runs in the background of an open node: its triggers, bridges and alerts."""

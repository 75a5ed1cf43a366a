"""What runs in the background of an open node: its triggers and its alerts."""

"""What the window shows, kept up to date away from its thread."""

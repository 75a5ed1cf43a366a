"""Messages to and from files: JSON Lines, CSV, and folders of bodies."""

"""What the window and the command line both say. Nothing here needs Qt."""

"""Lists and dialogs that know about nodes, and that several features use."""

"""Opening, pinging and closing nodes."""

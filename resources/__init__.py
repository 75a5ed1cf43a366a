"""Icons and sample data, read with importlib.resources."""

"""One small module for each format. `registry` lists them."""

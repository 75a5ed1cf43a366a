"""One small module for each wrapping that may lie around a body. `registry` lists them."""

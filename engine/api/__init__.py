"""The one seam: `Node` and `Queue`, and what is built on them once for every kind of node."""

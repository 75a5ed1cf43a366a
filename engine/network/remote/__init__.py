"""Remote administration: a `Node` whose calls run on a served node, and the end that runs them."""

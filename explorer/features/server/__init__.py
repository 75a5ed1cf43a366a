"""The Server tab: the switch, the connections, and snippets for programs."""

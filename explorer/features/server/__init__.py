"""The Server tab: the switch, and snippets for programs."""

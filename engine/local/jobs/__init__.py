"""The rules of the engine. A job is a function of a `Session` that runs in one transaction."""

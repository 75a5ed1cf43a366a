"""Words that the engine, the window and the command line share."""


def counted(count: int | None, noun: str = "message") -> str:
    """A count with its noun, such as "1,200 messages". None is a count that is not known."""
    if count is None:
        return f"an unknown number of {noun}s"
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

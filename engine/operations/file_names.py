"""File names to and from text, also where the locale lacks some of their letters."""

import os
import re


def on_disk(text: str) -> str:
    """The file name that stands for this text: its UTF-8, if the locale cannot spell it."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(text.encode(errors="surrogateescape"))
    return text


def readable(name: str) -> str:
    """The text that a file name stands for. Bytes that the locale cannot read are UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def safe_name(text: str) -> str:
    """As much of the text as suits a file's name on any system, and with no ending."""
    return re.sub(r"\W+", "-", text).strip("-")[:40]

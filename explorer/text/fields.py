"""Fields in words, for the window and the command line."""

from itertools import islice

from engine.operations.field_names import Absence
from explorer.text.wording import one_line

_MOST_NAMED = 3
_LONGEST_NAME = 100


def absence_text(absence: Absence) -> str:
    """Which fields of a selector no message has, and what may be meant instead."""
    subject = f"None of the first {absence.among:,} messages" if absence.among else "No message"
    sentences = []
    for field, meant in islice(absence.fields.items(), _MOST_NAMED):
        sentences.append(f"{subject} has the field “{str(field)[:_LONGEST_NAME]}”.")
        if meant:
            sentences.append(f"Did you mean “{str(meant)[:_LONGEST_NAME]}”?")
    for field in absence.as_text[:_MOST_NAMED]:
        name = str(field)[:_LONGEST_NAME]
        sentences.append(f"“{name}” is text here. To compare it as a number, write [{name}].")
    return one_line(" ".join(sentences))

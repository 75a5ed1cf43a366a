"""GUIDs as people paste them."""

import re
from uuid import UUID

_WRAPPERS = ("{}", "()", '""', "''")
_DIGITS = re.compile(
    r"(?:urn:uuid:)?([0-9a-f]{8}(-?)(?:[0-9a-f]{4}\2){3}[0-9a-f]{12})", re.IGNORECASE | re.ASCII
)


def parse_guid(text: str) -> UUID:
    """The GUID in `text`, which may have braces, brackets or quotes, and may lack the hyphens.

    Raises `ValueError`.
    """
    text = text.strip()
    while text[:1] + text[-1:] in _WRAPPERS:
        text = text[1:-1].strip()
    if not (found := _DIGITS.fullmatch(text)):
        raise ValueError("not a GUID")
    return UUID(found[1])

"""Asks for the encoding of a text file."""

from engine.bodies.text import charsets
from explorer.widgets.basics import label
from explorer.widgets.fields import Dropdown

_REGIONS = {
    "cp1252": "Western",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp874": "Thai",
    "iso8859-15": "Western",
    "iso8859-2": "Central European",
    "mac-roman": "Western",
    "cp850": "Western, DOS",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "cp949": "Korean",
    "utf-16": "without a mark",
}


class EncodingChoice(Dropdown):
    """The encodings that a file may have, with a `caption`. Its value is None for Unicode."""

    def __init__(self) -> None:
        others = {f"{charsets.title(name)} ({region})": name for name, region in _REGIONS.items()}
        super().__init__({"Unicode": None} | others)
        self.caption = label("&Encoding")
        self.caption.setBuddy(self)

    def ask(self, finding: str) -> str:
        """Takes the focus, and words the question about a line that could not be read."""
        self.setFocus()
        return f"{finding} Choose the file's encoding above, and check how it reads."

"""Signs for the characters that cannot be seen, or that would steer a terminal or reorder text."""

import re
import unicodedata

from engine.bodies.text.charsets import BOM

_UNSAFE = re.compile(
    "\r(?!\n)|[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
)
_UNUSUAL = re.compile("[^!-~]")
_SIGNS = {" ": "·", "\t": "→", "\n": "¶", BOM: "‹BOM›"}
_CONTROLS = re.findall(  # by name, since few fonts have Unicode's pictures of them
    r"\w+",
    "NUL SOH STX ETX EOT ENQ ACK BEL BS HT LF VT FF CR SO SI "
    "DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC FS GS RS US",
)
_INVISIBLE_CATEGORIES = frozenset({"Cc", "Cf", "Cn", "Co", "Cs", "Zl", "Zp", "Zs"})
_BLANK_LETTERS = frozenset("\u034f\u115f\u1160\u2800\u3164\uffa0\ufe0e\ufe0f")


def mark(character: str, revealing: bool = False) -> str:
    """The sign that is shown for a character. Unless `revealing`, a harmless one stays as it is."""
    code = ord(character)
    if revealing and character in _SIGNS:
        return _SIGNS[character]
    if character == BOM:
        return ""
    if code < 32 and character not in "\t\n":
        return f"‹{_CONTROLS[code]}›"
    if 0xDC00 <= code <= 0xDCFF:
        return f"‹0x{code & 0xFF:02X}›" if revealing else "\ufffd"
    invisible = character in _BLANK_LETTERS or (
        unicodedata.category(character) in _INVISIBLE_CATEGORIES
    )
    if invisible and (revealing or _UNSAFE.match(character)):
        return f"‹U+{code:04X}›"
    return character


def marked(text: str, revealing: bool = False) -> str:
    """A text made safe to show. With `revealing`, spaces and line ends get signs too."""
    if not revealing:
        return _UNSAFE.sub(lambda found: mark(found[0]), text)
    return _UNUSUAL.sub(_revealed, text)


def _revealed(found: re.Match[str]) -> str:
    sign = mark(found[0], revealing=True)
    return sign + "\n" if found[0] == "\n" else sign

"""XML as characters: the patterns of its markup, and indenting that needs no valid document."""

import re
from array import array
from math import inf

from engine.model.limits import MAX_DECODED_DEPTH, MAX_PARSED_CHARACTERS

SPACE = " \t\r\n"

# What is never closed runs to the end, and a tag stops at the next "<". So no search starts over.
COMMENT_OR_INSTRUCTION = r"<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)"
_QUOTED = r""""[^"]*+"|'[^']*+'"""
DOCTYPE = (
    rf"""<!DOCTYPE(?:[^\[>"']++|{_QUOTED})*+"""
    rf"""(?:\[(?:[^\]<"']++|{_QUOTED}|{COMMENT_OR_INSTRUCTION}|<)*+\]\s*+)?>"""
)
_START = r"""<[^\s<>!?/"'=](?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+"""
_END = r"</[^<>]*+>"
# An element with only text is taken whole. The second group marks a tag that leaves one open.
_MARKUP = re.compile(
    rf"({_START}(?:(?<=/)>|>[^<]*+{_END}|(>))|{_END}|{COMMENT_OR_INSTRUCTION}"
    rf"|<!\[CDATA\[.*?(?:\]\]>|\Z)|{DOCTYPE}|<!.*|<(?!\s)[^<]*+\Z)",
    re.DOTALL,
)
_PRESERVE = re.compile(r"""xml:space\s*+=\s*+["']preserve""")
_BREAKS = ["\n" + "  " * depth for depth in range(MAX_DECODED_DEPTH + 1)]


def indented(text: str) -> str:
    """Indents XML.

    Changes only white space between tags, and none in an element that holds text.
    """
    parts = _MARKUP.split(text)
    breaks = _breaks(parts)
    for gap, depth in zip(breaks[::2], breaks[1::2], strict=True):
        parts[gap] = _BREAKS[min(depth, MAX_DECODED_DEPTH)] if gap else ""
    del parts[2::3]
    # Deep nesting can make a text a hundred times as long.
    return "".join(parts) if sum(map(len, parts)) <= MAX_PARSED_CHARACTERS else text


def unindented(text: str) -> str:
    """Takes out the line breaks and indenting that `indented` puts in."""
    parts = _MARKUP.split(text)
    for gap in _breaks(parts)[::2]:
        if "\n" in parts[gap]:
            parts[gap] = ""
    del parts[2::3]
    return "".join(parts)


def _breaks(parts: list[str]) -> "array[int]":
    """Where lines break, as flat pairs: a gap that is only layout, and the depth after it."""
    breaks = array("i")
    opened: list[int] = []  # for each open element, where its own breaks begin
    kept_depth = inf  # of the element that is being left as it is
    for gap in range(0, len(parts), 3):
        markup = parts[gap + 1] if gap + 1 < len(parts) else ""
        is_layout = len(opened) < kept_depth
        if is_layout and (parts[gap].strip(SPACE) or markup.startswith("<![")):
            is_layout = False
            if opened:
                del breaks[opened[-1] :]
                kept_depth = len(opened)
        if opened and markup.startswith("</"):
            if len(opened) == kept_depth:
                kept_depth = inf
            opened.pop()
        if is_layout and (markup or not opened):
            breaks.extend((gap, len(opened)))
        if markup and parts[gap + 2]:
            opened.append(len(breaks))
            if _PRESERVE.search(markup):
                kept_depth = min(kept_depth, len(opened))
    return breaks

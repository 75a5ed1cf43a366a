"""Bodies that are not taken apart: text, HTML as its source, and bytes."""

import re

from engine.bodies.format import Format, Match, Source, Syntax, View

_HTML_START = re.compile(r"\s*<(?:!doctype\s+html|html|head|body)\b", re.IGNORECASE)


def _sniff_text(sample: Source) -> Match:
    return Match.SURE if sample.is_text or not sample.data else Match.NO


def _sniff_html(sample: Source) -> Match:
    if not sample.is_text:
        return Match.NO
    return Match.SURE if _HTML_START.match(sample.text) else Match.POSSIBLE


TEXT = Format("text", "Text", (), _sniff_text, None, View.TEXT, Syntax.PLAIN, is_text=True)
HTML = Format(
    "html", "HTML", ("text/html",), _sniff_html, None, View.TEXT, Syntax.HTML, is_text=True
)
BINARY = Format("binary", "Binary", (), lambda _: Match.SURE, None, View.HEX, Syntax.PLAIN)

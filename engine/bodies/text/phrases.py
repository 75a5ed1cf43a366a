"""What it means for a text to hold a word or phrase. The search and the inspector's Find agree."""

import re
import unicodedata
from functools import cached_property

from engine.bodies.text import escapes

ACCENTS = range(0x300, 0x370)  # as characters of their own, behind their letter

_ACCENT = f"[{chr(ACCENTS[0])}-{chr(ACCENTS[-1])}]"
_UNITS = re.compile("[sS]{2}|i\u0307|.", re.DOTALL)
_FAMILIES = (
    # The cases that Python's own mappings do not lead to.
    ("ss", "sS", "Ss", "SS", "ß", "ẞ"),
    ("i", "I", "İ", "ı", "i\u0307"),
    ("σ", "ς", "Σ"),
)


class Phrase:
    """Text to look for: in any letter case, with its accents joined or apart, escaped or not."""

    def __init__(self, text: str) -> None:
        self.text = unicodedata.normalize("NFC", text)
        # For each letter, the usual ways to write it, and all of them.
        self.cases = [_cases(unit) for unit in _UNITS.findall(self.text)]
        self.forms = [{form for case in cases for form in _forms(case)} for cases in self.cases]

    @cached_property
    def reach(self) -> int:
        """The most characters that a match can take, with one more to see an accent."""
        return (sum(max(map(len, each)) for each in self.forms) + 1) * escapes.LONGEST_ESCAPE

    def is_written_in(self, text: str) -> bool:
        """Whether the text holds it without the help of escapes."""
        return bool(self._pattern.search(text))

    def is_in(self, text: str) -> bool:
        """Whether the text holds it, as it stands or with its escapes resolved."""
        if self.is_written_in(text):
            return True
        return escapes.has_escapes(text) and self.is_written_in(escapes.resolved(text))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where each match starts and ends, in order. They may overlap."""
        spans = self._spans(text)
        if escapes.has_escapes(text) and (hidden := self._spans(escapes.resolved(text))):
            spans += escapes.written_spans(text, hidden)
        return sorted(dict(spans).items())

    def _spans(self, text: str) -> list[tuple[int, int]]:
        spans, at = [], 0
        while at < len(text) and (found := self._pattern.search(text, at)):
            spans.append(found.span())
            at = found.start() + 1
        return spans

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        choices = ("|".join(map(re.escape, sorted(each, reverse=True))) for each in self.forms)
        return re.compile("".join(f"(?:{each})" for each in choices) + f"(?!{_ACCENT})")


def _cases(unit: str) -> set[str]:
    for family in _FAMILIES:
        if unit in family:
            return set(family)
    return {unit, unit.lower(), unit.upper(), unit.title(), unit.casefold(), unit.upper().lower()}


def _forms(case: str) -> set[str]:
    if case == '"':
        return {case, '""'}  # as in CSV
    apart = unicodedata.normalize("NFD", case)
    # Vietnamese code pages join one of a letter's two accents to it, and leave the other apart.
    halfway = (
        unicodedata.normalize("NFC", apart[:at] + apart[at + 1 :]) + apart[at]
        for at in range(1, len(apart))
    )
    return {case, apart, *(each for each in halfway if unicodedata.normalize("NFD", each) == apart)}

"""Reads the manual's Markdown files, and searches their sections."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import resources

FRONT_PAGE = "index"

_LINK = re.compile(r"!?\[([^\]]*)\]\(([^)#]*)[^)]*\)")
_HEADING = re.compile(r"#+ (.*)")
_EXCERPT_CHARACTERS = 90


class Section(NamedTuple):
    """A heading, and the text up to the next one."""

    page: Path
    title: str  # of the page
    heading: str
    text: str  # without markup

    def excerpt(self, word: str) -> str:
        """A few words around the first place where the text has `word`."""
        found = self.text.lower().find(word.lower())
        start = self.text.rfind(" ", 0, max(0, found - _EXCERPT_CHARACTERS // 3)) + 1
        return ("…" if start else "") + self.text[start : start + _EXCERPT_CHARACTERS]


class Manual:
    """All pages that the front page lists. Making one reads them, so do that on a worker."""

    def __init__(self) -> None:
        self.folder = resources.manual()
        self.contents = _contents(self.path(FRONT_PAGE))
        pages = [self.path(FRONT_PAGE), *(page for own in self.contents.values() for page in own)]
        self.pages = {page: page.read_text(encoding="utf-8") for page in pages}
        self._sections = [each for page in self.pages.items() for each in _sections(*page)]

    def path(self, name: str) -> Path:
        """The file of a page, such as "bridges"."""
        return self.folder / f"{name}.md"

    def title(self, page: Path) -> str:
        """The first heading of a page."""
        return next(each.title for each in self._sections if each.page == page)

    def search(self, query: str) -> list[Section]:
        """The sections that have all the words, with those that are headed by them first."""
        words = query.lower().split()

        def relevance(section: Section) -> tuple[int, int]:
            in_heading = sum(word in section.heading.lower() for word in words)
            if in_heading == len(words):  # these keep the manual's order, which has basics first
                return in_heading, 0
            return in_heading, sum(map(section.text.lower().count, words))

        found = [
            each
            for each in self._sections
            if all(word in f"{each.heading} {each.text}".lower() for word in words)
        ]
        return sorted(found, key=relevance, reverse=True)


def anchor(heading: str) -> str:
    """The name by which a link reaches a heading, as GitHub makes it."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def _contents(front_page: Path) -> dict[str, list[Path]]:
    """The pages that the front page links to, under each of its headings."""
    groups, seen = {}, {front_page}
    for part in front_page.read_text(encoding="utf-8").split("\n## ")[1:]:
        targets = (target for _, target in _LINK.findall(part) if target.endswith(".md"))
        linked = dict.fromkeys((front_page.parent / target).resolve() for target in targets)
        if pages := [page for page in linked if page not in seen]:
            groups[part.partition("\n")[0]] = pages
            seen.update(pages)
    return groups


def _sections(page: Path, markdown: str) -> Iterator[Section]:
    parts: list[tuple[str, list[str]]] = []
    is_code = False
    for line in markdown.splitlines():
        if line.startswith("```"):
            is_code = not is_code
        elif not is_code and (heading := _HEADING.match(line)):
            parts.append((_plain(heading[1]), []))
        elif parts:
            parts[-1][1].append(line)
    for name, lines in parts:
        yield Section(page, parts[0][0], name, _plain(" ".join(lines)))


def _plain(markdown: str) -> str:
    text = re.sub(r"`|\*\*", "", _LINK.sub(r"\1", markdown))
    return " ".join(re.sub(r"(\|-+)+\||\|", " ", text).split())

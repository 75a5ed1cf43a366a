"""Shortens a name where it differs least from the names around it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, groupby

Measure = Callable[[str], int]  # a text's width, in pixels or in characters

_GAP = "…"
_LONGEST_NAME = 400
# A word, a hump of a camel-case name or a few digits, with the punctuation that follows.
_WORD = re.compile(r"(?:[A-Z]{2,12}(?![a-z])|[A-Z]?[^\W\d_A-Z]{1,12}|\d{1,6}|.)[\W_]{0,3}", re.S)
# A qualified name, such as `System.IO.IOException`. The group is its last part.
_QUALIFIED = re.compile(r"[^\s,;\[(]*[./\\:](\w[\w-]*+)")


class Names:
    """Names that are shown together, and must stay apart when they are cut.

    Cutting one takes the same time among thousands of names as among two.
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._names = {""}
        self._beginnings = Counter[str]()  # how many names begin with these whole words
        self._last_parts = Counter[str]()
        self.add(names)

    def __len__(self) -> int:
        return len(self._names) - 1

    def add(self, names: Iterable[str]) -> None:
        """Adds names. Those that it has already count only once."""
        for name in set(names) - self._names:
            self._names.add(name)
            self._beginnings.update(accumulate(_words(name), initial=""))
            if qualified := _QUALIFIED.match(name[:_LONGEST_NAME]):
                self._last_parts[qualified[1]] += 1

    def cut(self, name: str, room: int, measure: Measure = len) -> str:
        """The name, with an ellipsis for each stretch that is left out to make it fit the room.

        It keeps the words at which other names part from it, and the last part of a qualified
        name. What room is left goes to a sentence's start, or to the nearest qualifiers.
        """
        if len(name) <= _LONGEST_NAME and measure(name) <= room:
            return name
        words, kept = _words(name), set[int]()
        for run in self._by_importance(words):
            if kept.issuperset(run):
                continue
            if measure(_joined(words, kept.union(run))) > room:
                return _with_start_of(run[0], words, kept, room, measure)
            kept.update(run)
        return _joined(words, kept)

    def _by_importance(self, words: list[str]) -> Iterator[list[int]]:
        """The numbers of the words, in runs that are kept or left out together."""
        beginnings = list(accumulate(words, initial=""))
        counts, numbers = [self._beginnings[each] for each in beginnings], range(len(words))
        forks = [at for at in reversed(numbers) if counts[at + 1] < counts[at]]
        if not (qualified := _QUALIFIED.match(beginnings[-1])):
            yield from ([at] for at in (*forks, *numbers))
            return
        first = sum(len(each) <= qualified.start(1) for each in beginnings[1:])
        end = sum(len(each) < qualified.end(1) for each in beginnings)
        if self._last_parts[qualified[1]] < 2:  # which then tells it apart by itself
            forks = [at for at in forks if at >= first]
        yield from ([at] for at in (*forks, *range(first, end)))
        starts = [at for at in range(first) if at == 0 or not words[at - 1][-1].isalnum()]
        for start in reversed(starts):
            yield list(range(start, first))
        yield from ([at] for at in numbers[end:])


def _words(name: str) -> list[str]:
    words = _WORD.findall(name[:_LONGEST_NAME])
    return [*words, _GAP] if len(name) > _LONGEST_NAME else words


def _joined(words: list[str], kept: set[int]) -> str:
    runs = groupby(range(len(words)), kept.__contains__)
    text = "".join("".join(words[at] for at in run) if is_kept else _GAP for is_kept, run in runs)
    return re.sub(f"[.,]? ?{_GAP}", _GAP, text)


def _with_start_of(at: int, words: list[str], kept: set[int], room: int, measure: Measure) -> str:
    """The kept words, and as much of one more as fits, if it follows one of them."""
    if not kept or at - 1 in kept:
        later = {each + 1 if each > at else each for each in kept}
        for length in range(len(words[at]) - 1, 0, -1):
            parted = [*words[:at], words[at][:length], words[at][length:], *words[at + 1 :]]
            if measure(text := _joined(parted, later | {at})) <= room:
                return text
    return _joined(words, kept)

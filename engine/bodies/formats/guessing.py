"""Recognises MessagePack and CBOR, which have no signature and which nearly any bytes are.

To read without a fault proves little. So what was read is weighed in bits: n bits mean that about
one run of random bytes in 2**n would look as orderly.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from engine.bodies.format import Match, Source
from engine.bodies.formats.graph import Budget, Gather, GraphNode, is_branch, plain
from engine.bodies.problems import Cut, Damaged
from engine.bodies.tree import Shape

_TRIED_VALUES = 48
_CONVINCING_BITS = 24
_EXACT_END_BITS = 6
_TEXT_CHECKED = 64
_NAME = re.compile(r"[\w$@#.:/-]+|[A-Z][\w ]+")
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")
_LOWER_CASE = re.compile("[a-z_]+")


def convinces(bits: float, sample: Source) -> bool:
    """Whether this score is enough. Less is asked of a body too short to give more."""
    return bits >= min(_CONVINCING_BITS, 6 + 1.25 * len(sample.data))


def text_bits(text: str) -> float:
    """Scores a string by how much it looks like writing. An unprintable one counts against."""
    start = text[:_TEXT_CHECKED]
    if not "".join(start.split()).isprintable():
        return -_CONVINCING_BITS
    return len(start) * (3.2 if _LOWER_CASE.fullmatch(start) else 1.4)


def guess(gather: Gather, word: str, usual_start: bytes) -> Callable[[Source], Match]:
    """Makes a format's `sniff`, which reads the first values and scores them.

    It tries only if the content type holds `word`, or the body has the usual start.
    """
    starts_usually = re.compile(usual_start, re.DOTALL).match

    def sniff(sample: Source) -> Match:
        declared = word in sample.content_type.lower()
        if not (declared or starts_usually(sample.data)):
            return Match.NO
        roots: list[Any] = []
        budget, problem = Budget(_TRIED_VALUES), None
        try:
            gather(sample.data, roots, budget)
        except Damaged as error:
            problem = error
        if _is_convincing(roots, problem, sample):
            return Match.SURE
        if problem is None and len(roots) == 1:
            return Match.POSSIBLE
        # Text reads as a long sequence of small values.
        begun = len(roots) <= 1 and not sample.data.isascii()
        return Match.POSSIBLE if declared and (begun or not sample.is_text) else Match.NO

    return sniff


def _is_convincing(roots: list[Any], problem: Damaged | None, sample: Source) -> bool:
    if type(problem) is Damaged or not (roots and all(map(is_branch, roots))):
        return False
    bits = sum(map(_bits, roots))
    if problem is None and sample.whole:
        bits += _EXACT_END_BITS
    elif isinstance(problem, Cut) and sample.whole:
        bits -= _CONVINCING_BITS
    if not convinces(bits, sample):
        return False
    if not sample.is_text or _CONTROL.search(sample.text, 0, _TEXT_CHECKED):
        return True
    # Letters are valid type codes, but prose does not fall apart into names, nor end with them.
    keys = [key for root in roots for key in _keys(root)]
    names = keys or roots[0].value
    if not (keys or names[1:]) or (isinstance(problem, Cut) and sample.whole):
        return False
    return all(isinstance(each, str) and _NAME.fullmatch(each) for each in names)


def _bits(item: Any) -> float:
    if isinstance(item, str) or (isinstance(item, GraphNode) and item.shape is Shape.TEXT):
        return 2 + text_bits(plain(item))
    if not is_branch(item):
        return _number_bits(plain(item))
    # Keys are alike, and so are the items of a list.
    alike = item.value[:: 2 if item.shape is Shape.MAP else 1]
    types = [type(plain(each)) for each in alike]
    order = sum(0.9 if this is last else -2.5 for last, this in pairwise(types))
    if item.shape is Shape.MAP and str not in types:
        order -= 3
    return 1.5 + order + sum(map(_bits, item.value))


def _number_bits(value: object) -> float:
    if isinstance(value, float):
        return 7 if value == 0 or 1e-9 < abs(value) < 1e15 else 0
    if value is None or isinstance(value, bool):
        return 4
    return 1 if isinstance(value, int) and 0 <= value < 24 else 0


def _keys(branch: GraphNode) -> Iterator[Any]:
    if branch.shape is Shape.MAP:
        yield from branch.value[::2]
    for inner in filter(is_branch, branch.value):
        yield from _keys(inner)

"""Compares two bodies line by line."""

import re
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from engine.bodies.body import Body
from engine.bodies.contents import parse
from engine.bodies.format import View
from engine.bodies.hexdump import HexPages
from engine.bodies.reading import Reading
from engine.child_process import Work, run_in_child

MOST_COMPARED_BYTES = 2**20
_MOST_IN_PROCESS_BYTES = 32 * 2**10
_STEP_BYTES = 2**16
_LINE = re.compile(r"[^\n]{1,1000}\n?|\n")


class Pair(NamedTuple):
    """Two lines that are shown side by side. None stands where a side has no such line."""

    left: str | None
    right: str | None


class Difference(NamedTuple):
    """The aligned lines of two bodies, and a sentence that says how they differ."""

    pairs: list[Pair]
    verdict: str


def compare(left: Body, right: Body) -> Work[Difference]:
    """Compares two bodies. Of long ones, only the part around the first difference is aligned."""
    if left.sent == right.sent:
        verdict = "The bodies are the same, byte for byte."
    elif left.inside.data == right.inside.data:
        verdict = "The bodies differ only in their wrapping."
    else:
        verdict = f"The bodies differ, first at byte {first_difference(left.sent, right.sent):,}."
    longest = max(len(left.inside.data), len(right.inside.data))
    start = 0
    if longest > MOST_COMPARED_BYTES:
        start = max(0, first_difference(left.inside.data, right.inside.data) // 16 * 16 - 256)
        within = " within the layers" if left.layers or right.layers else ""
        verdict += f" They are long, so 1 MiB is shown, from byte {start:,}{within}."
    sides = [_part(body, start) for body in (left, right)]
    if longest <= _MOST_IN_PROCESS_BYTES:
        return Difference(_pairs(start, *sides), verdict)
    return Difference((yield from run_in_child(_pairs, start, *sides)), verdict)


def first_difference(left: bytes, right: bytes) -> int:
    """The offset of the first byte that differs, or else the length of the shorter."""
    for start in range(0, min(len(left), len(right)), _STEP_BYTES):
        ours, theirs = left[start : start + _STEP_BYTES], right[start : start + _STEP_BYTES]
        if ours != theirs:
            return start + common_start(ours, theirs)
    return min(len(left), len(right))


def common_start(left: str | bytes, right: str | bytes) -> int:
    """The length of the prefix that both share."""
    unequal = (at for at, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(unequal, min(len(left), len(right)))


def align(left: list[str], right: list[str]) -> list[Pair]:
    """Pairs the lines so that equal ones stand side by side."""
    pairs: list[Pair] = []
    for _, start, end, other_start, other_end in SequenceMatcher(None, left, right).get_opcodes():
        pairs += map(Pair._make, zip_longest(left[start:end], right[other_start:other_end]))
    return pairs


def _part(body: Body, start: int) -> Body:
    source = body.inside
    data = source.data[start : start + MOST_COMPARED_BYTES]
    part = replace(source, data=data, whole=len(data) == len(source.data), charset=source.encoding)
    return replace(body, sent=b"", inside=part)


def _pairs(start: int, left: Body, right: Body) -> list[Pair]:
    """Aligns the most readable view in which the bodies differ, so no difference is hidden."""
    for view in (View.TREE, View.TEXT):
        ours, theirs = _text(left, view), _text(right, view)
        comparable = ours is not None and theirs is not None
        if comparable and (ours != theirs or left.inside.data == right.inside.data):
            break
    else:
        ours, theirs = ("".join(HexPages(each.inside.data, 8, start)) for each in (left, right))
    return align(_LINE.findall(ours or ""), _LINE.findall(theirs or ""))


def _text(body: Body, view: View) -> str | None:
    """The text of one view of a body, or None if it has no such view."""
    if view is View.TEXT:
        return "".join(Reading(body).pages(indented=False)) if body.format.is_text else None
    readable = body.inside.whole and body.format.view not in (View.HEX, View.IMAGE)
    return "".join(Reading(body, parse(body)).pages()) if readable else None

"""Shares a length out among columns or rows, and the gaps between them."""

from collections.abc import Sequence
from itertools import accumulate

Span = tuple[float, float]  # the least that it needs, and the most that it can use


def least(spans: Sequence[Span]) -> float:
    """The length that the spans need together."""
    return sum(need for need, _ in spans)


def edges(spans: Sequence[Span], start: float, end: float) -> list[float]:
    """Where each span starts and ends, once they are stretched towards their most and centred."""
    give = sum(most - need for need, most in spans)
    share = min(1, (end - start - least(spans)) / give) if give else 0
    lengths = [need + share * (most - need) for need, most in spans]
    return list(accumulate(lengths, initial=(start + end - sum(lengths)) / 2))


def gutters(edges: Sequence[float], before: float, after: float) -> list[float]:
    """The middle of each gap, and a line that far beyond either end."""
    inner = [(a + b) / 2 for a, b in zip(edges[1:-1:2], edges[2::2], strict=True)]
    return [edges[0] - before, *inner, edges[-1] + after]

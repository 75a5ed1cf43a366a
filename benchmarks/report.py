"""The table of results."""

from typing import NamedTuple

from benchmarks.adapters import QueueScope

RATE = "/s"  # the one unit of which more is better
_LAYOUT = "{:<48} {:>12}  {:<14} {:>12} {:>6}"


class Row(NamedTuple):
    work: str
    unit: str
    figures: dict[str, float]  # ours, and those that it is compared with


def rows(figures_by_work, unit):
    return [Row(work, unit, figures) for work, figures in figures_by_work.items()]


def heading(suite):
    return _LAYOUT.format(suite.upper(), "QueueScope", "Best other", "", "Ratio")


def line(row):
    """A ratio above 1 is in QueueScope's favour, whatever the unit."""
    others = dict(row.figures)
    ours = others.pop(QueueScope.name)
    if not others:
        return _LAYOUT.format(row.work, _figure(ours, row.unit), "", "", "").rstrip()
    best = (max if row.unit == RATE else min)(others, key=others.get)
    over, under = (ours, others[best]) if row.unit == RATE else (others[best], ours)
    ratio = f"{over / under:.2f}" if under else "-"
    theirs = _figure(others[best], row.unit)
    return _LAYOUT.format(row.work, _figure(ours, row.unit), best, theirs, ratio)


def _figure(value, unit):
    return f"{value:,.{0 if value >= 100 else 2 if value >= 1 else 3}f} {unit}"

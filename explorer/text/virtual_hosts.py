"""What is said of the differences between two virtual hosts."""

import json
from collections import Counter

from engine.model.wording import counted
from engine.service.definition_files.virtual_hosts import Comparison, Fields, HostDifference
from explorer.text.wording import left_out_text

_USUAL = {"durable": True, "auto_delete": False, "internal": False, "priority": 0}


def comparison_text(comparison: Comparison) -> str:
    """Counts the differences, and names what could not be compared."""
    states = Counter(each.state for each in comparison.differences)
    parts = (f"{states[s]:,} {s}" for s in ("only here", "only there", "changed") if states[s])
    found = f"{counted(states.total(), 'difference')}: {', '.join(parts)}."
    return f"{found if states else 'No difference.'} {left_out_text(comparison.left_out)}".rstrip()


def difference_cells(difference: HostDifference) -> tuple[str, ...]:
    """A difference's state, kind and name, and its fields here and there."""
    here, there = difference.here, difference.there
    if here is None or there is None:
        sides = [_unusual(side) if side else "" for side in (here, there)]
    else:
        sides = [_fields_text(side, list(here | there)) for side in (here, there)]
    return difference.state, difference.kind, difference.name, *sides


def _unusual(fields: Fields) -> str:
    names = [name for name in fields if name not in _USUAL or fields[name] != _USUAL[name]]
    return _fields_text(fields, names)


def _fields_text(fields: Fields, names: list[str]) -> str:
    def value(name: str) -> str:
        return json.dumps(fields[name], ensure_ascii=False) if name in fields else "not set"

    return ", ".join(f"{name}: {value(name)}" for name in names)

"""What each column of a CSV file becomes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from engine.model.errors import InvalidSetting
from engine.model.message import Message
from engine.model.typed_text import TYPES
from engine.operations.files.records import DESCRIPTIVE, KEYS, SET_BY_THE_NODE, key_for

BODIES = ("body", "body_base64")
HEADERS = tuple(name for name in Message.__struct_fields__[1:] if name in KEYS - DESCRIPTIVE)

_ONLY_IN_EXPORTS = SET_BY_THE_NODE | {"forwarded_by", "delay", "exchange", "routing_key"}
_SYNONYMS = {
    **dict.fromkeys(("message", "message body", "payload", "text", "content", "data"), "body"),
    **dict.fromkeys(("subject", "title"), "label"),
    "ttl": "time_to_live",
}


class Target(NamedTuple):
    """What a column becomes: the body, a header or a typed property."""

    name: str  # one of BODIES or HEADERS, or else a property's
    kind: str = ""  # a property's type

    def __str__(self) -> str:
        return f"{self.name}:{self.kind}" if self.kind else self.name


SKIP = Target("skip")


def is_export(headings: Iterable[str]) -> bool:
    """Whether these are the headings of a file that we wrote."""
    return {"id", "sent_at"} <= set(map(key_for, headings))


def rate_headings(cells: list[str], mapped: Collection[str]) -> int:
    """How surely a row is the headings, by whether it names the body and the mapped columns."""
    names = {cell.strip().casefold() for cell in cells}
    if names == {"body"} or is_export(names):
        return 6
    # A synonym such as "text" may as well be a value or a title.
    rating = 2 if any(key_for(name) in BODIES for name in names) else 0
    if not rating and any(_meaning(name) in BODIES for name in names):
        rating = 1
    if mapped and names.issuperset(name.strip().casefold() for name in mapped):
        rating += 3
    return rating


def targets(headings: Sequence[str], mapping: Mapping[str, str]) -> dict[str, Target]:
    """What each column becomes, by heading: what `mapping` says, or else a guess."""
    chosen = {}
    for name, target in mapping.items():
        heading = _heading_called(name, headings)
        chosen[heading] = _parse(target, heading)
    # In someone else's file, "id" and "source" are data. Exact names go before their synonyms.
    free = {*BODIES, *HEADERS} - (set() if is_export(headings) else _ONLY_IN_EXPORTS)
    free -= {target.name for target in chosen.values() if not target.kind}
    for heading in sorted(headings, key=lambda each: key_for(each) is None):
        if heading in chosen:
            continue
        if (key := _meaning(heading)) in free:
            free.remove(key)
            chosen[heading] = Target(key)
        else:
            chosen[heading] = _property(heading) or Target(heading, "string")
    return {heading: chosen[heading] for heading in headings}


def check_distinct(columns: Mapping[str, Target]) -> None:
    """Raises `InvalidSetting` if two columns become the same thing."""
    seen: dict[Target, str] = {}
    for heading, target in columns.items():
        if target != SKIP and (first := seen.setdefault(target, heading)) != heading:
            raise InvalidSetting(f"The columns “{first}” and “{heading}” both become {target}.")


def _meaning(heading: str) -> str:
    return key_for(heading) or _SYNONYMS.get(heading.casefold(), "")


def _property(text: str) -> Target | None:
    name, colon, kind = text.rpartition(":")
    kind = kind.strip().lower()
    return Target(name, kind) if colon and kind in TYPES else None


def _parse(text: str, heading: str) -> Target:
    if found := _property(text):
        return Target(found.name or (_property(heading) or Target(heading)).name, found.kind)
    if text.lower() == SKIP.name:
        return SKIP
    if (key := key_for(text)) and key not in DESCRIPTIVE:
        return Target(key)
    raise InvalidSetting(
        f"A column cannot become “{text}”. Give body, a header such as label, skip, or a property "
        f"as NAME:TYPE with one of the types {', '.join(TYPES)}."
    )


def _heading_called(name: str, headings: Sequence[str]) -> str:
    if name in headings:
        return name
    for heading in headings:
        if heading.casefold() == name.strip().casefold():
            return heading
    raise InvalidSetting(f"No column is headed “{name}”. {listed(headings)}")


def listed(headings: Sequence[str]) -> str:
    """A sentence that names the first headings, for an error."""
    shown = ", ".join(f"“{heading:.40}”" for heading in headings[:12])
    more = " and more" if len(headings) > 12 else ""
    return f"The headings are {shown}{more}."

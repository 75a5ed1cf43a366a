"""The table of conventions: ours, from the resources, and the user's, from the settings folder."""

import fnmatch
import re
import tomllib
from collections.abc import Iterable
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

import resources
from engine.home import home

FILE_NAME = "failures.toml"
OURS = "QueueScope"  # the convention of a node's own dead letters
MOST_BYTES = 2**20
PARTS = (
    "type",
    "exception",
    "text",
    "stack_trace",
    "time",
    "sent",
    "origin",
    "exchange",
    "routing_key",
    "lifetime",
)
HEADERS = ("label", "type", "reason", "destination", "exchange", "routing_key", "arrived_at")
OF_A_DEATH = ("queue", "reason", "meaning", "time", "exchange", "routing_key", "lifetime")
_AT_NAMES = ("@dead", *(f"@{x}" for x in HEADERS), *(f"@death.{x}" for x in OF_A_DEATH))
_KEYS = (
    "when",
    *PARTS,
    "time_format",
    "remove",
    "reset",
    "delay_queues",
    "queue_suffixes",
    "reuses_address",
)
_HEADING = re.compile(r"^(?=[ \t]*\[[^\n=.,\[\]]*\][ \t]*(?:#.*)?$|[ \t]*\[\".*\"\][ \t]*$)", re.M)


class Place(Struct, frozen=True, forbid_unknown_fields=True):
    """Where one part of a failure is kept: in a property or header, or in a piece of its text."""

    name: str = field(name="from")
    pattern: re.Pattern[str] | None = None  # its first group is the piece, or else all it matches
    instead: str | None = field(default=None, name="as")
    unquote: bool = False  # the piece is part of a URL


class Convention(Struct, frozen=True):
    """How one framework or broker notes a failure on a message."""

    name: str
    when: tuple[str, ...]  # it applies to a message that has any of these
    places: dict[str, tuple[Place, ...]]  # for each of `PARTS` that it has; the first found counts
    time_format: str | None
    remove: re.Pattern[str]  # matches the names of the properties that a replay removes
    reset: tuple[str, ...]  # the counters that it sets to 0
    delay_queues: tuple[str, ...]
    queue_suffixes: tuple[str, ...]  # what it adds to a queue's name to name its error queues
    reuses_address: bool  # it publishes a retry to the exchange and key that the message came by


class Conventions:
    """The conventions in the order in which they are tried, and the faults of the user's file."""

    def __init__(self, ordered: Iterable[Convention], problems: Iterable[str] = ()) -> None:
        self.ordered = tuple(ordered)
        self.problems = tuple(problems)
        self.delay_queues = any_of(name for each in self.ordered for name in each.delay_queues)
        self.reusing_the_address = [
            name.encode() for each in self.ordered if each.reuses_address for name in each.when
        ]


class _Mistake(Exception):
    """A fault in a convention, with the key whose line has it."""

    def __init__(self, text: str, key: str = "") -> None:
        super().__init__(text)
        self.key = key


@cache
def conventions() -> Conventions:
    """The table that this program uses. It is read once."""
    return load(home() / FILE_NAME)


def problems_met() -> tuple[str, ...]:
    """The faults of the user's file, if this program has had a reason to read it."""
    return conventions().problems if conventions.cache_info().currsize else ()


def load(path: Path) -> Conventions:
    """The conventions in a user's file, if it exists, and after them ours that it does not replace.

    A faulty one is left out and named among the problems, with its line.
    """
    ours, _ = _parse(resources.text(FILE_NAME))
    theirs, problems = _read(path)
    added = [each for name, each in theirs.items() if name not in ours]
    kept = [theirs.get(name, each) for name, each in ours.items()]
    return Conventions(added + kept, (f"{path}: {each}" for each in problems))


def any_of(names: Iterable[str]) -> re.Pattern[str]:
    """A pattern that matches these names, in which * stands for any text."""
    escaped = (re.sub(r"[?\[]", r"[\g<0>]", name) for name in names)
    return re.compile("|".join(map(fnmatch.translate, escaped)) or "(?!)")


def _read(path: Path) -> tuple[dict[str, Convention], list[str]]:
    try:
        if not path.is_file():
            return {}, []
        if path.stat().st_size > MOST_BYTES:
            return {}, ["The file is larger than 1 MiB."]
        return _parse(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        return {}, [f"{error.strerror}."]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        return {}, [f"This is not UTF-8 text (at line {line})."]


def _parse(text: str) -> tuple[dict[str, Convention], list[str]]:
    """Reads each section by itself, so that a fault costs only its own convention."""
    found: dict[str, Convention] = {}
    problems, before = [], 0
    for section in _HEADING.split(text):
        try:
            for name, entry in tomllib.loads(section).items():
                if name in found:
                    raise _Mistake(f"“{name}” is there twice")
                found[name] = _convention(name, entry)
        except tomllib.TOMLDecodeError as error:
            problems.append(_placed(str(error), before, section))
        except RecursionError:
            problems.append(f"The brackets are nested too deeply (after line {before}).")
        except _Mistake as mistake:
            key = re.search(rf"^[ \t]*{re.escape(mistake.key)}[ \t]*=", section, re.M)
            line = before + section.count("\n", 0, key.start() if key else 0) + 1
            problems.append(f"{mistake} (at line {line}).")
        before += section.count("\n")
    return found, problems


def _placed(error: str, before: int, section: str) -> str:
    """TOML's error in a section, with the line counted from the top of the file."""
    last = section.rstrip().count("\n") + 1
    error = error.replace("at end of document", f"at line {last}")
    return re.sub(r"(?<=at line )\d+", lambda line: str(before + int(line[0])), error) + "."


def _convention(name: str, entry: object) -> Convention:
    if not isinstance(entry, dict):
        raise _Mistake(f"“{name}” must stand under a heading, such as [Billing]", name)
    for key in entry:
        if key not in _KEYS:
            raise _Mistake(f"There is no key “{key}”{_hint(key, _KEYS)}", key)
    if not (when := _several(entry, "when", str, "the name of a property")):
        raise _Mistake(f"“{name}” needs “when”, the property by which it is recognised")
    _check_names(when, "when")
    return Convention(
        name,
        when,
        {part: _places(entry, part) for part in PARTS if part in entry},
        _time_format(entry),
        any_of(_several(entry, "remove", str, "the name of a property")),
        _several(entry, "reset", str, "the name of a property"),
        _several(entry, "delay_queues", str, "the name of a queue"),
        _several(entry, "queue_suffixes", str, "the end of a queue's name"),
        _converted(entry.get("reuses_address", False), bool, "reuses_address", "true or false"),
    )


def _places(entry: dict[str, Any], part: str) -> tuple[Place, ...]:
    wanted = "the name of a property, or like { from = \"name\", pattern = '…' }"
    listed = _several(entry, part, str | Place, wanted)
    places = tuple(Place(each) if isinstance(each, str) else each for each in listed)
    _check_names((each.name for each in places), part)
    return places


def _time_format(entry: dict[str, Any]) -> str | None:
    form: str | None = _converted(entry.get("time_format"), str | None, "time_format", "text")
    if form is None:
        return None
    try:
        if datetime.strptime(datetime(2020, 1, 2, tzinfo=UTC).strftime(form), form).year == 2020:
            return form
    except (ValueError, re.error):
        pass
    raise _Mistake('“time_format” must be like "%Y-%m-%d %H:%M:%S"', "time_format")


def _several(entry: dict[str, Any], key: str, kind: Any, wanted: str) -> tuple[Any, ...]:
    """The value of a key that takes one thing, or a list of them."""
    value = entry.get(key, [])
    listed = value if isinstance(value, list) else [value]
    return tuple(_converted(each, kind, key, f"{wanted}, or a list of those") for each in listed)


def _converted(value: object, kind: Any, key: str, wanted: str) -> Any:
    try:
        return msgspec.convert(value, kind, dec_hook=lambda _, pattern: re.compile(pattern))
    except (re.error, OverflowError) as error:
        raise _Mistake(f"The pattern of “{key}” is faulty: {error}", key) from None
    except msgspec.ValidationError:
        raise _Mistake(f"“{key}” must be {wanted}", key) from None


def _check_names(names: Iterable[str], key: str) -> None:
    for name in names:
        if not name:
            raise _Mistake(f"“{key}” has an empty name", key)
        if name.startswith("@") and name not in _AT_NAMES:
            raise _Mistake(f"There is no header “{name}”{_hint(name, _AT_NAMES)}", key)


def _hint(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word.lower(), list(known), 1)
    return f"; perhaps “{close[0]}” is meant" if close else ""

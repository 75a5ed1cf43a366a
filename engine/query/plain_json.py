"""Reads a few paths from well-formed JSON, hundreds of times faster than by its tree.

It gives what the tree gives, or else gives up.
"""

from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import lru_cache
from operator import attrgetter
from typing import Any

from msgspec import MsgspecError, ValidationError, defstruct, json

from engine.bodies import unwrap
from engine.bodies.formats.csv import CSV
from engine.bodies.formats.json import JSON
from engine.model.limits import MAX_DECODED_DEPTH
from engine.model.values import INT64
from engine.query.fields import Field, Step, Steps
from engine.query.values import Several

_GIVING_UP = (MsgspecError, ValueError, ArithmeticError, RecursionError)
_SINGLE = frozenset({str, int, bool, Decimal, type(None)})
_decode_whole = json.Decoder(float_hook=Decimal).decode


@lru_cache(maxsize=256)
def allows_json(body_type: str | None) -> bool:
    """Whether a body with this content type is read as JSON, if it is JSON in UTF-8."""
    probe = unwrap('{"é": 1}'.encode(), body_type)
    media_type = (body_type or "").partition(";")[0].strip().lower()
    is_table = any(fnmatchcase(media_type, each) for each in CSV.media_types)  # as JSON may look
    return probe.format is JSON and probe.inside.encoding == "utf-8" and not is_table


def is_utf8(data: bytes) -> bool:
    """Whether the bytes are valid UTF-8, which msgspec does not check in what it skips."""
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeError:
        return False


class JsonReader:
    """Reads the values at some paths. It decodes only the members that they lead through."""

    def __init__(self, paths: Sequence[Field]) -> None:
        self._paths = [field.steps for field in paths]
        self._decode = _decode_whole
        self._getters: list[tuple[Callable[[Any], Any], Steps]] = []
        if all(_is_nameable(steps[0]) for steps in self._paths):
            shape, attributes = _shape(self._paths)
            self._decode = json.Decoder(shape, float_hook=Decimal).decode
            self._getters = [
                (attrgetter(".".join(names)), steps[len(names) :])
                for steps, names in zip(self._paths, attributes, strict=True)
            ]

    def row(self, text: bytes | str) -> list[Any] | None:
        """The value at each path, or None if the tree has to tell. Bytes must be valid UTF-8."""
        if isinstance(text, bytes):
            text = text.removeprefix(BOM_UTF8)
        try:
            if self._getters:
                try:
                    found = self._decode(text)
                    return [_value_at(get(found), rest) for get, rest in self._getters]
                except ValidationError:  # something on the way is not an object
                    pass
            if isinstance(whole := _decode_whole(text), dict | list):
                return [_value_at(whole, steps) for steps in self._paths]
        except _GIVING_UP:
            pass
        return None

    def columns(self, texts: Sequence[memoryview]) -> list[list[Any]] | None:
        """For each path, its value in each of the texts. None unless all are plain objects."""
        if not self._getters:
            return None
        try:
            found = list(map(self._decode, texts))
            return [_column(list(map(get, found)), rest) for get, rest in self._getters]
        except _GIVING_UP:
            return None


json_reader = lru_cache(maxsize=256)(JsonReader)


def _is_nameable(step: Step) -> bool:
    """Whether msgspec takes it as the name of a member."""
    return isinstance(step, str) and step.isprintable() and not {'"', "\\"} & set(step)


def _shape(paths: list[Steps]) -> tuple[Any, list[list[str]]]:
    """A struct for the names that the paths begin with, and the attributes along each path."""
    names = {name: f"_{at}" for at, name in enumerate(dict.fromkeys(each[0] for each in paths))}
    attributes = [[names[steps[0]]] for steps in paths]
    members: list[tuple[str, Any, Any]] = []
    for name, attribute in names.items():
        own = [at for at, steps in enumerate(paths) if steps[0] == name]
        rests = [paths[at][1:] for at in own]
        if not all(rest and _is_nameable(rest[0]) for rest in rests):
            members.append((attribute, Any, None))
            continue
        inner, onward = _shape(rests)
        members.append((attribute, inner, inner()))
        for at, more in zip(own, onward, strict=True):
            attributes[at] += more
    rename = {attribute: str(name) for name, attribute in names.items()}
    return defstruct("Shape", members, rename=rename, frozen=True, gc=False), attributes


def _column(values: list[Any], steps: Steps) -> list[Any]:
    if steps:
        return [_value_at(each, steps) for each in values]
    kinds = set(map(type, values))
    whole = [each for each in values if type(each) is int] if int in kinds else [0]
    is_ready = kinds <= _SINGLE and min(whole) in INT64 and max(whole) in INT64
    return values if is_ready else list(map(_typed, values))


def _value_at(value: Any, steps: Steps) -> Any:
    if not steps:
        return _typed(value)
    places = [value]
    for step in steps:
        places = [onward for place in places for onward in _follow(place, step)]
    return Several(map(_typed, places)) if ... in steps else _typed(places[0])


def _follow(value: Any, step: Step) -> list[Any]:
    if isinstance(step, str):
        return [value.get(step) if type(value) is dict else None]
    if value is not None and type(value) is not list:
        raise ValueError("only the tree knows the members that share a name")
    items = value or []
    return (items[step : step + 1] or [None]) if isinstance(step, int) else items


def _typed(value: Any) -> Any:
    kind = type(value)
    if kind is int:
        return value if value in INT64 else Decimal(value)
    return _item(value, 0) if kind is dict or kind is list else value


def _item(value: Any, depth: int) -> Any:
    """A value within a list or a map, where a fraction is a float."""
    if depth > MAX_DECODED_DEPTH:
        raise RecursionError
    if type(value) is dict:
        return {name: _item(each, depth + 1) for name, each in value.items()}
    if type(value) is list:
        return [_item(each, depth + 1) for each in value]
    value = _typed(value)
    return float(value) if type(value) is Decimal else value

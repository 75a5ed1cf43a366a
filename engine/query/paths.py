"""Follows paths such as `$.lines[0].sku` through a body's tree, whatever its format."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from engine.bodies import AUTOMATIC, Body, Choice, Syntax, parse, unwrap
from engine.bodies.formats.json import JSON
from engine.bodies.formats.xml import TEXT
from engine.bodies.outline import summary
from engine.bodies.tree import ROOT_NAME, TOP, Shape, Tree
from engine.model.limits import MAX_PARSED_BYTES
from engine.model.message import Message
from engine.query.fields import BODY, Field, Step, Steps, body_field
from engine.query.plain_json import allows_json, is_utf8, json_reader
from engine.query.values import Several, Untyped, number, plain

_log = logging.getLogger(__name__)
_QUICK_BYTES = 2**16
_LARGEST_LISTED_BYTES = 2**18
_WORDS = {"true": True, "false": False, "null": None}

# The fields that have one name in one branch. It is empty where a body lacks the path.
Namesakes = list[int]


def read_body(
    message: Message, fields: Sequence[Field], choice: Choice | None = None
) -> dict[Field, Any] | None:
    """The values of those fields that are in the body, or None if that cannot be read whole."""
    if message.headers_only or message.lacks or len(message.body) > MAX_PARSED_BYTES:
        return None
    choice = choice or AUTOMATIC
    if choice == AUTOMATIC and (quick := read_quickly(message, fields)) is not None:
        return quick
    try:
        return _read_unwrapped(unwrap(message.body, message.body_type, choice), fields)
    except Exception:  # or one strange body would stop every read of its queue with this selector
        _log.exception("The body of message %s could not be decoded.", message.id)
        return None


def _read_unwrapped(body: Body, fields: Sequence[Field]) -> dict[Field, Any] | None:
    if body.damaged or len(body.inside.data) > MAX_PARSED_BYTES:
        return None
    paths = tuple(field for field in fields if field.steps)
    found: dict[Field, Any] | None = {}
    if paths:
        is_json = body.format is JSON and not len(body.headers)
        row = json_reader(paths).row(body.inside.text) if is_json else None
        found = dict(zip(paths, row, strict=True)) if row else read_tree(body, paths)
    if found is not None and BODY in fields:
        found[BODY] = _whole(body)
    return found


def read_quickly(message: Message, fields: Sequence[Field]) -> dict[Field, Any] | None:
    """As `read_body` for a short body of plain JSON, which takes microseconds. Otherwise None."""
    data = message.body
    if len(data) > _QUICK_BYTES or BODY in fields or not allows_json(message.body_type):
        return None
    paths = tuple(field for field in fields if field.steps)
    row = json_reader(paths).row(data) if is_utf8(data) else None
    return None if row is None else dict(zip(paths, row, strict=True))


def _whole(body: Body) -> Any:
    """A body's text, or the value of a binary one that holds nothing else."""
    if body.format.is_text:
        return body.inside.text
    contents = parse(body, only_fields=True)
    is_single = len(contents.tree) == 1 and not contents.problem
    return Walker(contents.tree, body).value(0) if is_single else None


def read_tree(body: Body, paths: Sequence[Field]) -> dict[Field, Any] | None:
    """The values at these paths, by way of the body's tree. None if it is damaged or too large."""
    contents = parse(body, only_fields=True)
    if contents.problem:
        return None
    walker = Walker(contents.tree, body)
    return {field: walker.value_at(field.steps) for field in paths}


def leaves(message: Message, choice: Choice) -> Iterator[tuple[Field, Any]]:
    """The single values of a body, in order. A path has `[*]` in place of any position."""
    body = unwrap(message.body, message.body_type, choice)
    if len(body.inside.data) > _LARGEST_LISTED_BYTES:
        return
    tree = parse(body, only_fields=True).tree
    walker = Walker(tree, body)
    paths: dict[int, Steps] = {TOP: ()}
    counts = Counter(zip(tree.parents, tree.names, strict=True))
    for field, (parent, name) in enumerate(zip(tree.parents, tree.names, strict=True)):
        steps = paths[parent]
        if parent != TOP and tree.shapes[parent] == Shape.LIST:
            steps += (...,)
        elif name != TEXT and (parent, name) != (TOP, ROOT_NAME):  # an element has its own text
            steps += (name, ...) if counts[parent, name] > 1 else (name,)
        if tree.shape(field).is_branch:
            paths[field] = steps
        elif steps:
            yield body_field(steps), plain(walker.value(field))


def field_at(tree: Tree, field: int) -> Field:
    """The path that names one field of a tree."""
    steps: list[Step] = []
    for each in tree.lineage(field):
        name, parent = tree.names[each], tree.parents[each]
        if parent != TOP and tree.shapes[parent] == Shape.LIST:
            steps.append(list(tree.children(parent)).index(each))
        elif (parent, name) != (TOP, ROOT_NAME):
            namesakes = _named(tree, parent, name)
            # After the name of a list, a position would be taken for that of an item.
            is_numbered = len(namesakes) > 1 and tree.shapes[namesakes[-1]] != Shape.LIST
            steps += [name, namesakes.index(each)] if is_numbered else [name]
    return body_field(steps) if steps else BODY


class Walker:
    """Reads typed values from the tree of a body."""

    def __init__(self, tree: Tree, body: Body) -> None:
        self._tree = tree
        self._is_untyped = body.format.is_text and body.format.syntax is not Syntax.JSON

    def value_at(self, steps: Steps) -> Any:
        """The value at a path, or `Several` if the path has `[*]`."""
        places = [self._start(steps[0])]
        for step in steps:
            places = [onward for place in places for onward in self._follow(place, step)]
        values = [self.value(self._meant(place)) if place else None for place in places]
        return Several(values) if ... in steps else values[0]

    def value(self, field: int) -> Any:
        """The value of one field. A branch gives a list or a dict, and an element its text."""
        tree = self._tree
        shape, text, parent = tree.shape(field), tree.values[field], tree.parents[field]
        if shape.is_branch:
            return self._branch(field)
        if shape is Shape.REFERENCE:
            return summary(tree, field)
        if shape is Shape.WORD:
            return _WORDS.get(text, text)
        if self._is_untyped or (parent != TOP and tree.shapes[parent] == Shape.ELEMENT):
            return Untyped(text)
        exact = number(text) if shape is Shape.NUMBER else None
        return text if exact is None else exact

    def _start(self, first: Step) -> Namesakes:
        """The root, or else the top, where the headers of layers such as MQRFH2 lie."""
        root = _named(self._tree, TOP, ROOT_NAME)
        is_header = isinstance(first, str) and first != ROOT_NAME and _named(self._tree, TOP, first)
        return [TOP] if is_header and not self._follow(root, first)[0] else root

    def _follow(self, place: Namesakes, step: Step) -> list[Namesakes]:
        if not place:
            return [] if step is ... else [[]]
        tree, field = self._tree, self._meant(place)
        is_list = field != TOP and tree.shapes[field] == Shape.LIST
        if isinstance(step, str):
            return [[] if is_list else _named(tree, field, step)]
        if field != TOP and (tree.shapes[field], tree.values[field]) == (Shape.WORD, "null"):
            return self._follow([], step)
        # XML repeats an element where JSON has a list, and one element is a list of one.
        items = list(tree.children(field)) if is_list else place
        return [items[step : step + 1]] if isinstance(step, int) else [[each] for each in items]

    def _meant(self, place: Namesakes) -> int:
        """The first of XML's elements, but the last of a map's keys, as their readers take them."""
        if len(place) == 1:
            return place[0]
        parent = self._tree.parents[place[0]]
        return place[-1] if parent != TOP and self._tree.shapes[parent] == Shape.MAP else place[0]

    def _branch(self, field: int) -> Any:
        tree = self._tree
        children = list(tree.children(field))
        if tree.shapes[field] == Shape.LIST:
            return [self._item(each) for each in children]
        if tree.shapes[field] == Shape.MAP:
            return {tree.names[each]: self._item(each) for each in children}
        content = [each for each in children if not tree.names[each].startswith("@")]
        if all(tree.names[each] == TEXT for each in content):
            return Untyped("".join(tree.values[each] for each in content))
        members: dict[str, list[Any]] = {}
        for each in children:
            members.setdefault(tree.names[each], []).append(self._item(each))
        return {name: same if len(same) > 1 else same[0] for name, same in members.items()}

    def _item(self, field: int) -> Any:
        """A value within a list or a map, which is shown and compared as JSON."""
        value = self.value(field)
        if type(value) is Decimal:
            return float(value)
        return str(value) if type(value) is Untyped else value


def _named(tree: Tree, parent: int, name: str) -> Namesakes:
    return [each for each in tree.children(parent) if tree.names[each] == name]

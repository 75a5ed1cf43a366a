"""A tree as text, for formats that have no text of their own."""

import json
from collections.abc import Iterator

from engine.bodies.tree import ROOT_NAME, TOP, Shape, Tree

_EVIDENT_KINDS = frozenset({"", "string", "number", "integer", "boolean", "null"})


def outline(tree: Tree, top: int = TOP) -> str:
    """The whole tree, or the field `top` with what it holds, as indented lines."""
    fields = tree.children(TOP) if top == TOP else [top]
    return "\n".join(line for field in fields for line in _lines(tree, field, ""))


def summary(tree: Tree, field: int) -> str:
    """A field's value in one line. A branch shows its first few children."""
    shape = tree.shapes[field]
    if shape == Shape.REFERENCE:
        return f"→ {tree.values[field]}"
    if shape < Shape.MAP:
        return tree.values[field]
    parts, length = [], 0
    for child in tree.children(field):
        inner = tree.shapes[child]
        if inner < Shape.MAP:
            value = tree.values[child][:60]
        else:
            value = "[…]" if inner == Shape.LIST else "{…}"
        parts.append(value if shape == Shape.LIST else f"{tree.names[child]}: {value}")
        if (length := length + len(parts[-1]) + 2) > 100:
            parts.append("…")
            break
    return f"[{', '.join(parts)}]" if shape == Shape.LIST else f"{{{', '.join(parts)}}}"


def _lines(tree: Tree, field: int, indent: str) -> Iterator[str]:
    name, kind = tree.names[field], tree.kinds[field]
    shape, parent = tree.shapes[field], tree.parents[field]
    if parent == TOP and name == ROOT_NAME:
        label = ""
    elif parent != TOP and tree.shapes[parent] == Shape.LIST:
        label = f"[{name}] "
    else:
        label = f"{name if name.isprintable() else _quoted(name)}: "
    typed = "" if kind in _EVIDENT_KINDS else f"({kind})"
    if shape >= Shape.MAP:
        yield f"{indent}{label}{typed}".rstrip()
        for child in tree.children(field):
            yield from _lines(tree, child, indent + "  ")
    else:
        value = _quoted(tree.values[field]) if shape == Shape.TEXT else summary(tree, field)
        yield f"{indent}{label}{value}  {typed}" if typed else f"{indent}{label}{value}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)

"""Joins the Python of a lesson's steps into one program."""

import ast
import inspect
from collections.abc import Iterable, Sequence

import engine
from engine.lab import helpers
from engine.lab.lesson import Lesson

_STANDARD = {
    "suppress": "contextlib",
    "permutations": "itertools",
    "TemporaryDirectory": "tempfile",
}
_HELPERS = {
    name: function
    for name, function in vars(helpers).items()
    if inspect.isfunction(function) and function.__module__ == helpers.__name__
}


def program(lesson: Lesson, blocks: Sequence[str], nodes: Iterable[str]) -> str:
    """A program that runs by itself, with the imports and helpers that it uses.

    The first block is the set-up. `nodes` are the variables to close at the end.
    """
    steps = enumerate(zip(lesson.steps, blocks[1:], strict=True), 1)
    parts = [blocks[0], *(f"# {n}. {step.title}\n{block}".strip() for n, (step, block) in steps)]
    parts.append("\n".join([*(f"{node}.close()" for node in nodes), "folder.cleanup()"]))
    code = "\n\n".join(parts)
    for name, function in reversed(_HELPERS.items()):  # each may use those before it
        if name in _names(code):
            code = f"{inspect.getsource(function)}\n\n{code}"
    used = _names(code)
    standard = [
        f"from {module} import {name}" for name, module in _STANDARD.items() if name in used
    ]
    ours = f"from engine import {', '.join(sorted(used.intersection(engine.__all__)))}"
    return "\n".join([f"# Lesson “{lesson.title}”", *standard, "", ours, "", "", code, ""])


def _names(code: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}

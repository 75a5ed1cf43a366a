"""A lesson's pages of Python, made into one program."""

import ast
import inspect
from collections.abc import Iterable, Sequence

import engine
from engine.lab import props
from engine.lab.lesson import Lesson

_STANDARD = {
    "suppress": "contextlib",
    "permutations": "itertools",
    "TemporaryDirectory": "tempfile",
}
_PROPS = {
    name: function
    for name, function in vars(props).items()
    if inspect.isfunction(function) and function.__module__ == props.__name__
}


def program(lesson: Lesson, pages: Sequence[str], nodes: Iterable[str]) -> str:
    """The first page is the set-up. `nodes` are the variables to close at the end."""
    steps = enumerate(zip(lesson.steps, pages[1:], strict=True), 1)
    parts = [pages[0], *(f"# {n}. {step.title}\n{page}".strip() for n, (step, page) in steps)]
    parts.append("\n".join([*(f"{node}.close()" for node in nodes), "folder.cleanup()"]))
    code = "\n\n".join(parts)
    for name, function in reversed(_PROPS.items()):  # each may use those before it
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

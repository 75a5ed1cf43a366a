"""The rules of CONTRIBUTING.md that no linter checks."""

import ast
from collections import Counter
from importlib import import_module

import pytest

from tests.support import ROOT

MOST_FILES_IN_A_FOLDER = 25
SOURCE = sorted(path for name in ("engine", "explorer") for path in (ROOT / name).rglob("*.py"))


def undocumented(path):
    """The public names without a docstring. A method that overrides another shares that one's."""
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    tree = ast.parse(path.read_text(encoding="utf-8"))
    if not ast.get_docstring(tree):
        yield name
    for each in public(tree):
        if not ast.get_docstring(each):
            yield f"{name}.{each.name}"
        if isinstance(each, ast.ClassDef):
            bases = getattr(import_module(name), each.name).__mro__[1:]
            documented = {method.name for method in public(each) if ast.get_docstring(method)}
            for method in {method.name for method in public(each)} - documented:
                if not any(hasattr(base, method) for base in bases):
                    yield f"{name}.{each.name}.{method}"


def public(parent):
    definitions = (each for each in parent.body if isinstance(each, ast.FunctionDef | ast.ClassDef))
    return [each for each in definitions if not each.name.startswith("_")]


def test_every_public_name_has_a_docstring():
    assert [name for path in SOURCE for name in undocumented(path)] == []


@pytest.mark.parametrize("top", ["engine", "explorer", "tests", "benchmarks"])
def test_no_folder_has_too_many_files(top):
    sizes = Counter(path.parent for path in (ROOT / top).rglob("*.py"))
    assert {str(each): n for each, n in sizes.items() if n > MOST_FILES_IN_A_FOLDER} == {}


def imported_packages(path):
    for each in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(each, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in each.names)
        elif isinstance(each, ast.ImportFrom) and each.module:
            yield each.module.partition(".")[0]


def test_tests_import_nothing_from_benchmarks():
    tests = (ROOT / "tests").rglob("*.py")
    assert [path for path in tests if "benchmarks" in imported_packages(path)] == []

"""Makes calls to the engine and writes each down as Python, so that the two cannot differ."""

import builtins
import json
import keyword
from collections.abc import Callable, Collection
from typing import Any, ParamSpec, TypeVar

from engine.lab import helpers
from engine.model.classes import Acknowledge
from engine.model.errors import MessagingError

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_LOOP = 30  # statements
_TAKEN = {"now", "done", "folder", "connect", "suppress", *keyword.kwlist}
_TAKEN |= {*vars(helpers), *vars(builtins)}


class Transcript:
    """The Python statements of a lesson so far, and the variables that hold their results."""

    def __init__(self, ids: Collection[str]) -> None:
        self._ids = ids
        self._statements: list[str] = []
        # By identity. Keeping each value keeps its identity from being used again.
        self._spellings: dict[int, tuple[object, str]] = {}

    def call(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Calls a function and writes the call down, also if the engine refuses it."""
        owner = getattr(function, "__self__", None)
        path = f"{self.spelling(owner)}." if owner else ""
        code = f"{path}{function.__name__}({self.arguments(*args, **kwargs)})"
        try:
            result = function(*args, **kwargs)
        except MessagingError as error:
            self.write(f"with suppress({type(error).__name__}):  # it fails\n    {code}")
            raise
        self.write(code)
        return result

    def keep(self, result: T, name: str) -> T:
        """Assigns the result of the last call to a variable."""
        self._statements[-1] = f"{name} = {self._statements[-1]}"
        return self.spell(result, name)

    def retract(self) -> None:
        """Takes back the last statement, for a call that changed nothing."""
        self._statements.pop()

    def write(self, statement: str) -> None:
        """Adds a statement or a comment."""
        self._statements.append(statement)

    def variable(self, name: str, is_id: bool = False) -> str:
        """A free name for a variable.

        The members' ids have first choice, and none of them ends in an underscore.
        """
        if name in _TAKEN:
            return f"{name}_"
        return name if is_id or name not in self._ids else f"{name}_"

    def spell(self, value: T, code: str) -> T:
        """Notes the code that stands for a value from now on, and returns the value."""
        self._spellings[id(value)] = (value, code)
        return value

    def spelling(self, value: object) -> str:
        """The code that stands for a value: its variable, or else a literal."""
        return self._spellings[id(value)][1] if id(value) in self._spellings else literal(value)

    def arguments(self, /, *args: object, **kwargs: object) -> str:
        """The code of a call's arguments, without the keywords that are None."""
        named = (f"{key}={self.spelling(v)}" for key, v in kwargs.items() if v is not None)
        return ", ".join([*map(self.spelling, args), *named])

    def take_code(self) -> str:
        """Returns and forgets all that was written since the last call."""
        statements, self._statements = self._statements, []
        return "\n".join(_looped(statements))


def literal(value: Any) -> str:
    """A value as Python source."""
    match value:
        case str():
            return json.dumps(value, ensure_ascii=False)
        case Acknowledge():
            return " | ".join(f"Acknowledge.{each.name}" for each in value)
        case list():
            return f"[{', '.join(map(literal, value))}]"
        case dict():
            return f"{{{', '.join(f'{literal(k)}: {literal(v)}' for k, v in value.items())}}}"
    return repr(value)


def _looped(statements: list[str]) -> list[str]:
    """The statements, with each run that repeats itself made a loop."""
    folded, start = [], 0
    while start < len(statements):
        runs = [(size, _repeats(statements, start, size)) for size in range(1, _LONGEST_LOOP)]
        size, times = max(runs, key=lambda run: run[0] * (run[1] - 1))
        body = statements[start : start + size]
        if size * (times - 1) > 1 and not all(each.startswith("#") for each in body):
            folded.append(
                f"for _ in range({times}):\n    " + "\n".join(body).replace("\n", "\n    ")
            )
            start += size * times
        else:
            folded.append(statements[start])
            start += 1
    return folded


def _repeats(statements: list[str], start: int, size: int) -> int:
    body, times = statements[start : start + size], 1
    while statements[start + size * times : start + size * (times + 1)] == body:
        times += 1
    return times

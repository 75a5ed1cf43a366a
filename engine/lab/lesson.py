"""A lesson, and how one is read from its file. The file is only data."""

import os
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import replace

import resources
from engine.lab.actions import Action, Id, OneLine, Send, Text
from engine.lab.checking import Mistake, check_actions, check_id, converted, read_members
from engine.lab.members import Members
from engine.lab.outcomes import Outcome
from engine.model.errors import MessagingError

MOST_BYTES = 100_000
MOST_MESSAGES = 1000  # that the steps send


class InvalidLesson(MessagingError):
    """A lesson's file cannot be read, or has a mistake. The text says where."""


class Names(Struct, frozen=True, forbid_unknown_fields=True):
    """What other systems call the lesson's concept."""

    msmq: OneLine = ""
    jms: OneLine = ""
    ibm_mq: OneLine = ""


class Question(Struct, frozen=True, forbid_unknown_fields=True):
    """A question for the student, asked before its step is played."""

    text: Text
    choices: Annotated[tuple[OneLine, ...], Meta(min_length=2, max_length=5)]
    answer: Annotated[int, Meta(ge=0)]  # an index into the choices


class Step(Struct, frozen=True, forbid_unknown_fields=True):
    """One step of a lesson: what is done, what is explained, and what should then be true."""

    title: OneLine
    text: Text
    question: Question | None = None
    asks_user: Id | None = None  # whose offers to put forward before the step is played
    actions: Annotated[tuple[Action, ...], Meta(max_length=30)] = field(default=(), name="deeds")
    expect: dict[Id, Outcome] = {}
    total: int | None = None  # of the lesson's money, afterwards


class Lesson(Struct, frozen=True):
    """A lesson that has been read and checked."""

    name: str
    title: str
    summary: str
    names: Names
    members: Members
    steps: tuple[Step, ...]
    money: str | None = None  # the property that says what a message is worth

    def actions(self) -> list[Action]:
        """The actions of all the steps, in order."""
        return [action for step in self.steps for action in step.actions]


class _File(Struct, forbid_unknown_fields=True):
    """The top level of a lesson's file.

    The cast and the steps are converted one by one, so that a mistake can name its own.
    """

    title: OneLine
    summary: Text
    cast: Annotated[dict[str, Any], Meta(max_length=40)]
    step: Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=50)]
    names: Names = Names()
    money: OneLine | None = None


def lessons() -> list[Lesson]:
    """The built-in lessons, in teaching order."""
    return [load(path) for path in sorted(Path(resources.path("lessons")).glob("*.toml"))]


def load(path: str | os.PathLike[str]) -> Lesson:
    """Reads a lesson, or raises `InvalidLesson`.

    It is named after its file, less a number in front.
    """
    path = Path(path)
    number, _, rest = path.stem.partition("-")
    try:
        return _lesson(rest if rest and number.isdigit() else path.stem, _parsed(path))
    except Mistake as mistake:
        raise InvalidLesson(f"{path.name}: {mistake}") from None


def _parsed(path: Path) -> dict[str, Any]:
    try:
        if not path.is_file():  # a pipe would never end
            raise Mistake("There is no such file.")
        if path.stat().st_size > MOST_BYTES:
            raise Mistake(f"A lesson has at most {MOST_BYTES:,} bytes.")
        text = path.read_bytes().decode("utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise Mistake(f"{error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Mistake(f"This is not UTF-8 text (at line {line}).") from None
    except RecursionError:
        raise Mistake("Its brackets are nested too deeply.") from None
    except ValueError as error:
        raise Mistake(f"{error}{_cause(str(error), text)}.") from None


def _cause(error: str, text: str) -> str:
    """A hint for mistakes that are hard to see: a word processor's characters, a broken line."""
    if not (place := re.search(r"line (\d+), column (\d+)", error)):
        return ""
    found = text.split("\n")[int(place[1]) - 1].removesuffix("\r")[int(place[2]) - 1 :][:1]
    if not found.isascii():
        name = unicodedata.name(found, "special character").lower()
        return f": that is a {name}, and only a text in straight quotes may have one"
    if found == "\r":
        return ": save the file with the line ends of Windows or Unix"
    if not found and error.startswith(("Invalid initial character", "Unclosed inline")):
        return ": all from { to } must be on one line"
    return ""


def _lesson(name: str, data: dict[str, Any]) -> Lesson:
    file = converted(data, _File, "")
    members = read_members(file.cast)
    steps = [_step(each, f"step {n}", members, file.money) for n, each in enumerate(file.step, 1)]
    summary = _flowed(file.summary)
    lesson = Lesson(name, file.title, summary, file.names, members, tuple(steps), file.money)
    if sum(action.count for action in lesson.actions() if isinstance(action, Send)) > MOST_MESSAGES:
        raise Mistake(f"The steps send at most {MOST_MESSAGES:,} messages in all.")
    return lesson


def _step(data: dict[str, Any], place: str, members: Members, money: str | None) -> Step:
    tables = converted(data.pop("expect", {}), dict[str, Any], f"{place}, expect")
    expect = {id: converted(each, Outcome, f"{place}, expect.{id}") for id, each in tables.items()}
    step = converted(data, Step, place)
    check_actions(step.actions, members, f"{place}, deed")
    for id, outcome in expect.items():
        for key in outcome.wanted():
            check_id(id, outcome.kinds_for(key), members, f"{place}, expect.{id}.{key}")
    if step.asks_user is not None:
        check_id(step.asks_user, ("consumer",), members, f"{place}, asks_user")
    if step.question and step.question.answer >= len(step.question.choices):
        raise Mistake("There is no such choice; the first is 0.", f"{place}, question.answer")
    if step.total is not None and not money:
        raise Mistake("The lesson names no property as its money.", f"{place}, total")
    if step.question:
        step = replace(step, question=replace(step.question, text=_flowed(step.question.text)))
    return replace(step, text=_flowed(step.text), expect=expect)


def _flowed(text: str) -> str:
    """The text on one line, since the file's line breaks are for its own readers."""
    return " ".join(text.split())

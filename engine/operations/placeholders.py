"""The language of templates: text with placeholders such as {{counter}}. It evaluates no code."""

import random
import re
import string
import uuid
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from engine.model.errors import InvalidMessage

_OPENING = re.compile(r"\{\{(?!\{)")  # the last two of a run, so that JSON may put one before
_PLACEHOLDER = re.compile(r'\{\{((?:"[^"\n]*"|[^"{}\n])*+)\}\}')
_WORD = re.compile(r'"([^"]*)"|([^\s"]+)')
_NUMBER = re.compile(r"-?[0-9]{1,18}(?:\.[0-9]{1,9})?")
_MOST_LETTERS = 2**20
_LETTERS = (string.ascii_lowercase * 10)[:256].encode()
_TIMES: dict[str, Callable[[datetime], str]] = {
    "": lambda now: now.isoformat(timespec="milliseconds"),
    "date": lambda now: now.date().isoformat(),
    "time": lambda now: now.time().isoformat("seconds"),
    "seconds": lambda now: str(int(now.timestamp())),
    "milliseconds": lambda now: str(int(now.timestamp() * 1000)),
}


class MessageContext:
    """What all the placeholders of one message share."""

    def __init__(self, number: int) -> None:
        self.number = number  # 1 for the first message

    @cached_property
    def now(self) -> datetime:
        """The time, which is the same throughout the message."""
        return datetime.now().astimezone()

    @cached_property
    def uuid(self) -> str:
        """A random UUID, which is the same throughout the message."""
        return str(uuid.uuid4())


Filler = Callable[[MessageContext], str]


def _counter(start: str = "1", step: str = "1") -> Filler:
    first, by = _whole(start), _whole(step)
    return lambda context: str(first + (context.number - 1) * by)


def _now(form: str = "") -> Filler:
    if form not in _TIMES:
        raise ValueError
    return lambda context: _TIMES[form](context.now)


def _random(least: str, most: str) -> Filler:
    """Fills in a random number, with as many decimals as its bounds have."""
    places = max(len(each.partition(".")[2]) for each in (least, most))
    low, high = (int(_number(each).scaleb(places)) for each in (least, most))
    if low > high:
        raise ValueError
    return lambda _: f"{Decimal(random.randint(low, high)).scaleb(-places):f}"


def _pick(first: str, *others: str) -> Filler:
    words = (first, *others)
    return lambda _: random.choice(words)


def _letters(count: str) -> Filler:
    if not 0 <= (length := _whole(count)) <= _MOST_LETTERS:
        raise ValueError
    return lambda _: random.randbytes(length).translate(_LETTERS).decode()


def _number(word: str) -> Decimal:
    if not _NUMBER.fullmatch(word):
        raise ValueError
    return Decimal(word)


def _whole(word: str) -> int:
    return int(str(_number(word)))


class Placeholder(NamedTuple):
    """One kind of placeholder, with its help for users."""

    make: Callable[..., Filler]  # takes the words after the name
    example: str
    meaning: str


PLACEHOLDERS = {
    "counter": Placeholder(_counter, "{{counter}}", "1, 2, 3…; a start and a step may follow"),
    "now": Placeholder(_now, "{{now}}", "the time; date, time, seconds or milliseconds may follow"),
    "uuid": Placeholder(lambda: lambda it: it.uuid, "{{uuid}}", "a new UUID for each message"),
    "random": Placeholder(_random, "{{random 1 100}}", "a number from the first to the second"),
    "pick": Placeholder(_pick, '{{pick a b "c d"}}', "one of the words"),
    "letters": Placeholder(_letters, "{{letters 20}}", "that many random letters, up to 1 MiB"),
    "braces": Placeholder(lambda: lambda _: "{{", "{{braces}}", "two opening braces"),
}


def has_placeholders(text: str) -> bool:
    """Whether the text has anything that would be read as a placeholder."""
    return "{{" in text


def escape(text: str) -> str:
    """The pattern that gives just this text."""
    return text.replace("{{", PLACEHOLDERS["braces"].example)


def compile_pattern(pattern: str, place: str) -> Filler:
    """The function that fills in a pattern. Raises `InvalidMessage` if it is malformed.

    `place` names the pattern in errors, as in: the label.
    """
    parts: list[tuple[str, Filler]] = []
    at = 0
    while opening := _OPENING.search(pattern, at):
        start = opening.start()
        try:
            if not (found := _PLACEHOLDER.match(pattern, start)):
                raise InvalidMessage("“{{” is not closed. For the braces alone, write {{braces}}.")
            parts.append((pattern[at:start], _filler(found[1])))
        except InvalidMessage as problem:
            line, column = pattern.count("\n", 0, start) + 1, start - pattern.rfind("\n", 0, start)
            spot = f"line {line}, column {column}" if "\n" in pattern else f"character {column}"
            raise InvalidMessage(f"In {place}, at {spot}: {problem}") from None
        at = found.end()
    rest = pattern[at:]
    return lambda context: "".join([text + fill(context) for text, fill in parts]) + rest


def _filler(inside: str) -> Filler:
    name, *words = [quoted or bare for quoted, bare in _WORD.findall(inside)] or [""]
    if not (known := PLACEHOLDERS.get(name.lower())):
        raise InvalidMessage(
            f"there is no placeholder “{name[:40]}”. These exist: {', '.join(PLACEHOLDERS)}."
        )
    try:
        return known.make(*words)
    except (TypeError, ValueError):  # the wrong number of words, or the wrong words
        raise InvalidMessage(f"write it like {known.example}, for {known.meaning}.") from None

"""JMS's selectors, over any field. They become Python closures, and never reach SQL."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from engine.model.errors import InvalidSelector
from engine.model.limits import MAX_PARSED_BYTES, MAX_SELECTOR_LENGTH
from engine.model.message import Message
from engine.query.fields import is_jms_name
from engine.query.selectors.parser import Parser
from engine.query.selectors.tokens import tokenize
from engine.query.values import Values

if TYPE_CHECKING:
    from engine.bodies import Choice

Predicate = Callable[[Message], bool]


class Selector:
    """A compiled selector. Called with a message, it tells whether that matches."""

    def __init__(self, text: str) -> None:
        parser = Parser(text)
        self.condition = parser.selector()  # of a message, or its `Values` if it `reads_body`
        self.fields = tuple(dict.fromkeys(parser.fields))
        self.subtracted = frozenset(parser.subtracted)  # `a` and `b`, if it names `a-b`
        self.reads_body = any(field.reads_body for field in self.fields)
        # The stored fields of `Message` that it looks at, apart from the body.
        self.attributes = frozenset(
            name for field in (*self.fields, *self.subtracted) for name in field.attributes
        )

    def __call__(self, message: Any, choice: Choice | None = None) -> bool:
        subject = Values(message, self.fields, choice) if self.reads_body else message
        return self.condition(subject) is True


def compile_selector(text: str | None) -> Selector | None:
    """The test that `text` stands for, or None if it is blank. Raises `InvalidSelector`."""
    if text is None:
        return None
    if not isinstance(text, str):
        raise InvalidSelector(f"A selector is text, not a {type(text).__name__}", 0)
    if len(text) > MAX_SELECTOR_LENGTH:
        problem = f"A selector has at most {MAX_SELECTOR_LENGTH:,} characters"
        raise InvalidSelector(problem, MAX_SELECTOR_LENGTH)
    return _compile(text) if text.strip() else None


@lru_cache(maxsize=2048)
def _compile(text: str) -> Selector:
    try:
        return Selector(text)
    except RecursionError:  # each level may pass through every rank of operator
        raise InvalidSelector("This selector is nested too deeply", 0) from None


def body_needed(selector: str | None) -> int:
    """The `max_body` with which to read messages, so that a selector can judge them."""
    compiled = compile_selector(selector)
    return MAX_PARSED_BYTES if compiled and compiled.reads_body else 0


def check_jms(selector: str | None) -> None:
    """Raises `InvalidSelector` unless a JMS broker would find the same fields in a selector."""
    if not (selector and compile_selector(selector)):
        return
    for _, word, position, field in tokenize(selector):
        if field and not is_jms_name(word):
            problem = (
                f"The broker runs this selector itself, and knows no field {word[:50]}. It reads "
                "only JMS's headers, and properties with plain names"
            )
            hint = "; to subtract, put spaces around the -" if "-" in word else ""
            raise InvalidSelector(problem + hint, position)

"""The JMS selector language. A selector becomes Python closures, and never reaches SQL."""

from collections.abc import Callable
from functools import lru_cache

from engine.model.errors import InvalidSelector
from engine.model.limits import MAX_SELECTOR_LENGTH
from engine.model.message import Message
from engine.query.selectors.operations import ATTRIBUTES
from engine.query.selectors.parser import Parser
from engine.query.selectors.tokens import tokenize

Predicate = Callable[[Message], bool]


def compile_selector(text: str | None) -> Predicate | None:
    """The test that `text` stands for, or None if it is blank. Raises `InvalidSelector`."""
    if text is None:
        return None
    if not isinstance(text, str):
        raise InvalidSelector(f"A selector is text, not a {type(text).__name__}", 0)
    if len(text) > MAX_SELECTOR_LENGTH:
        problem = f"A selector has at most {MAX_SELECTOR_LENGTH:,} characters"
        raise InvalidSelector(problem, MAX_SELECTOR_LENGTH)
    return _compile(text) if text.strip() else None


def attributes_read(text: str) -> set[str]:
    """The attributes of a message that a valid selector looks at."""
    names = (token.value for token in tokenize(text.strip()) if token.kind == "name")
    return {name[1:] if name[0] == "@" else ATTRIBUTES.get(name, "properties") for name in names}


@lru_cache(maxsize=2048)
def _compile(text: str) -> Predicate:
    try:
        condition = Parser(text).selector()
    except RecursionError:  # each level may pass through every rank of operator
        raise InvalidSelector("This selector is nested too deeply", 0) from None
    return lambda message: condition(message) is True

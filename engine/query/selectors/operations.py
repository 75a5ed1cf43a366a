"""What each operator of a selector means. None stands for both NULL and "unknown"."""

import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from engine.model.headers import HeaderType
from engine.query.derived import HEADER_READERS, JMS_NAMES
from engine.query.fields import Field, Origin
from engine.query.selectors.kinds import (
    DECIMALS,
    JMS_TYPES,
    NUMBERS,
    UNREADABLE,
    EpochSeconds,
    Timestamp,
    Written,
    common_type,
    decimal,
    spelt,
    texts_of,
)
from engine.query.values import Untyped, Values, header_reader

# It is given a message, or the message's `Values` if the selector reads the body.
Evaluate = Callable[[Any], Any]

COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _divide(left: float, right: float) -> float | None:
    if isinstance(left, int) and isinstance(right, int):
        if right == 0:
            return None
        return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return left / right if right else left * math.copysign(math.inf, right)


_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
}
_EXACT_ARITHMETIC = {
    "+": DECIMALS.add,
    "-": DECIMALS.subtract,
    "*": DECIMALS.multiply,
    "/": DECIMALS.divide,
}


def constant(value: object) -> Evaluate:
    """Evaluates to a literal's value."""
    return lambda _: value


def identifier(field: Field) -> Evaluate:
    """Evaluates to the value of a field."""
    if ... in field.steps:
        return lambda values: _item(values, field)
    if field.reads_body:
        return lambda values: values.in_body[field] if values.in_body else None
    read = header_reader(field)
    if field.origin is Origin.PROPERTY or HEADER_READERS[field.name].type is not HeaderType.TIME:
        return read
    kind = Timestamp if field.name in JMS_NAMES else EpochSeconds
    return lambda message: None if (time := read(message)) is None else kind(time)


def untyped(operand: Evaluate) -> Evaluate:
    """Evaluates to a value whose text compares as the number or boolean that it spells."""
    return lambda message: Untyped(value) if type(value := operand(message)) is str else value


def _item(values: Values, field: Field) -> Any:
    items = values.in_body[field] if values.in_body else ()
    return items[values.item] if items else None


def any_item(condition: Evaluate, field: Field) -> Evaluate:
    """Evaluates a condition for each item of the list that a path with `[*]` goes through."""

    def evaluate(values: Values) -> bool | None:
        result: bool | None = False
        items = values.in_body[field] if values.in_body else ()
        for item in range(len(items) or 1):  # with no items, it is tried once on a missing value
            values.item = item
            if (value := condition(values)) is True:
                return True
            if value is not False:
                result = None
        return result

    return evaluate


def if_body_is_read(condition: Evaluate) -> Evaluate:
    """Evaluates a condition, which is unknown if the body cannot be read."""
    return lambda values: None if values.in_body is None else condition(values)


@dataclass(frozen=True)
class Hyphenated:
    """Evaluates a name such as `x-retries`: that property, or else the subtraction."""

    name: str
    whole: Evaluate
    parts: Sequence[Evaluate]

    def __call__(self, message: Any) -> Any:
        if self.name in message.properties:
            return self.whole(message)
        return _total(message, [("+", self)])


def signed(sign: int, operand: Evaluate) -> Evaluate:
    """Evaluates a + or - before a number. In `-a-b` it belongs to `a` alone."""
    if isinstance(operand, Hyphenated):
        first, *rest = operand.parts
        return Hyphenated(operand.name, signed(sign, operand.whole), [signed(sign, first), *rest])
    return arithmetic(operand, [("*", constant(sign))])


def arithmetic(first: Evaluate, rest: Sequence[tuple[str, Evaluate]]) -> Evaluate:
    """Evaluates a chain such as `a + b * c`, in one loop so that its length costs no stack."""
    chain = [("+", first), *rest]
    return lambda message: _total(message, chain)


def _total(message: Any, chain: Sequence[tuple[str, Evaluate]]) -> Any:
    """The value of a chain. Only the message tells whether `2 * a-b` ends in a subtraction."""
    terms: list[tuple[str, Any]] = []
    for symbol, operand in _links(message, chain):
        value = spelt(operand(message), 0)
        if symbol in "*/" and type(value) in NUMBERS:
            sign, product = terms.pop()
            symbol, value = sign, _calculate(symbol, product, value)
        if type(value) not in NUMBERS:
            return None
        terms.append((symbol, value))
    total = terms[0][1]
    for symbol, value in terms[1:]:
        total = _calculate(symbol, total, value)
    return total


def _links(message: Any, chain: Sequence[tuple[str, Evaluate]]) -> Iterator[tuple[str, Evaluate]]:
    for symbol, operand in chain:
        if isinstance(operand, Hyphenated) and operand.name not in message.properties:
            yield symbol, operand.parts[0]
            yield from (("-", part) for part in operand.parts[1:])
        else:
            yield symbol, operand


def _calculate(symbol: str, a: Any, b: Any) -> Any:
    kinds = (type(a), type(b))
    if Decimal in kinds:
        exact = _EXACT_ARITHMETIC[symbol](decimal(a), decimal(b))
        return None if symbol == "/" and not b else exact
    result = _ARITHMETIC[symbol](a, b)
    if type(result) is int:  # Java's long wraps around
        return (result + 2**63) % 2**64 - 2**63
    if Written in kinds and float not in kinds:
        return Written(result, _EXACT_ARITHMETIC[symbol](decimal(a), decimal(b)))
    return result


def comparison(symbol: str, left: Evaluate, right: Evaluate, converting: bool) -> Evaluate:
    """Evaluates `=`, `<>`, `<`, `<=`, `>` or `>=`.

    A comparison that cannot be made is unknown, so that NOT does not select by it. JMS has one
    exception: a text, a number and a boolean are never equal, less or greater.
    """
    compare, ordered = COMPARISONS[symbol], symbol not in ("=", "<>")
    ready = {int} if ordered else {int, str, bool}

    def evaluate(message: Any) -> Any:
        a, b = left(message), right(message)
        if type(a) is Untyped or type(b) is Untyped:
            a, b = spelt(a, b), spelt(b, a)
        if a is None or b is None:
            return None
        kind: type = type(a)
        other: type = type(b)
        if kind is other and kind in ready:
            return compare(a, b)
        if convert := common_type(kind, other, ordered, converting):
            try:
                a, b = convert(a), convert(b)
                return compare(a, b) if a == a and b == b else None  # unless one is NaN
            except UNREADABLE:
                return None
        is_unlike = kind is not other and kind in JMS_TYPES and other in JMS_TYPES
        return False if is_unlike and symbol != "<>" else None

    return evaluate


def membership(operand: Evaluate, choices: Sequence[Any], converting: bool) -> Evaluate:
    """Evaluates IN, for choices that are all texts or all numbers."""
    texts = {each for each in choices if type(each) is str}
    equals = [comparison("=", operand, constant(each), converting) for each in choices]
    equals_any = junction(True, equals)
    chosen: type = type(choices[0])

    def evaluate(message: Any) -> Any:
        value = spelt(operand(message), choices[0])
        if texts and type(value) is str:
            return value in texts
        kind: type = type(value)
        is_comparable = value is not None and common_type(kind, chosen, False, converting)
        return equals_any(message) if is_comparable else None

    return evaluate


def junction(decisive: bool, operands: Sequence[Evaluate]) -> Evaluate:
    """Evaluates OR if `decisive` is True, and AND if it is False."""
    neutral = not decisive

    def evaluate(message: Any) -> Any:
        result: bool | None = neutral
        for operand in operands:
            value = operand(message)
            if value is decisive:
                return decisive
            if value is not neutral:
                result = None
        return result

    return evaluate


def negation(operand: Evaluate) -> Evaluate:
    """Evaluates NOT, which leaves the unknown unknown."""
    return lambda message: not value if type(value := operand(message)) is bool else None


def is_null(operand: Evaluate) -> Evaluate:
    """Evaluates IS NULL."""
    return lambda message: operand(message) is None


def like(operand: Evaluate, pattern: re.Pattern[str]) -> Evaluate:
    """Evaluates LIKE, on a text or on the text that is shown for a value."""

    def evaluate(message: Any) -> bool | None:
        value = operand(message)
        if isinstance(value, str):
            return bool(pattern.fullmatch(value))
        texts = texts_of(value)
        return any(map(pattern.fullmatch, texts)) if texts else None

    return evaluate


def like_pattern(pattern: str, escape: str | None) -> re.Pattern[str]:
    """The regular expression for a pattern of LIKE."""
    pieces = [""]  # what lies between the % signs
    at = 0
    while at < len(pattern):
        character, following = pattern[at], pattern[at + 1 : at + 2]
        if character == escape and following in ("%", "_", escape):
            pieces[-1] += re.escape(following)
            at += 1
        elif character == "%":
            pieces.append("")
        else:
            pieces[-1] += "." if character == "_" else re.escape(character)
        at += 1
    # Atomic groups take each piece at its first place, so many % signs cannot cause backtracking.
    middle = "".join(f"(?>.*?{piece})" for piece in pieces[1:-1])
    last = f".*{pieces[-1]}" if len(pieces) > 1 else ""
    return re.compile(pieces[0] + middle + last, re.DOTALL)

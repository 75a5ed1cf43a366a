"""What each operator of a selector means. None stands for both NULL and "unknown"."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from engine.model import headers
from engine.model.headers import HeaderType
from engine.model.message import Message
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
    texts_of,
)

Evaluate = Callable[[Message], Any]

HEADERS: dict[str, Evaluate] = {
    "JMSCorrelationID": operator.attrgetter("correlation_id"),
    "JMSDeliveryMode": lambda message: "NON_PERSISTENT" if message.express else "PERSISTENT",
    "JMSMessageID": operator.attrgetter("id"),
    "JMSPriority": operator.attrgetter("priority"),
    "JMSTimestamp": lambda message: Timestamp(message.sent_at * 1000),
    "JMSType": operator.attrgetter("type"),
    # Counts the delivery that is being considered, so it is 1 for a fresh message.
    "JMSXDeliveryCount": lambda message: message.delivery_count + 1,
}
# The attribute of `Message` that each of them reads.
ATTRIBUTES = {
    "JMSCorrelationID": "correlation_id",
    "JMSDeliveryMode": "express",
    "JMSMessageID": "id",
    "JMSPriority": "priority",
    "JMSTimestamp": "sent_at",
    "JMSType": "type",
    "JMSXDeliveryCount": "delivery_count",
}
# Any header can also be named with an @, and then has the value that `--json` gives.
AT_HEADERS = {f"@{name}": header for name, header in headers.HEADERS.items()}
_AS_IN_JSON: dict[HeaderType, Callable[[Any], Any]] = {
    HeaderType.TIME: EpochSeconds,
    HeaderType.CLASS: lambda value: value.name.lower(),
    HeaderType.ACKNOWLEDGE: lambda value: [flag.name.lower() for flag in value],
    HeaderType.ROUTE: lambda value: [[hop.node, hop.at] for hop in value],
}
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


def identifier(name: str) -> Evaluate:
    """Evaluates to the header of that name, or else to the property."""
    if header := AT_HEADERS.get(name):
        read, convert = operator.attrgetter(header.name), _AS_IN_JSON.get(header.type)
        return (lambda message: convert(read(message))) if convert else read
    return HEADERS.get(name) or (lambda message: message.properties.get(name))


def arithmetic(first: Evaluate, rest: Sequence[tuple[str, Evaluate]]) -> Evaluate:
    """Evaluates a chain such as `a + b - c`, in one loop so that its length costs no stack."""

    def evaluate(message: Message) -> Any:
        total = first(message)
        for symbol, operand in rest:
            value = operand(message)
            if type(total) not in NUMBERS or type(value) not in NUMBERS:
                return None
            total = _calculate(symbol, total, value)
        return total

    return evaluate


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

    def evaluate(message: Message) -> Any:
        a, b = left(message), right(message)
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

    def evaluate(message: Message) -> Any:
        value = operand(message)
        if texts and type(value) is str:
            return value in texts
        kind: type = type(value)
        is_comparable = value is not None and common_type(kind, chosen, False, converting)
        return equals_any(message) if is_comparable else None

    return evaluate


def junction(decisive: bool, operands: Sequence[Evaluate]) -> Evaluate:
    """Evaluates OR if `decisive` is True, and AND if it is False."""
    neutral = not decisive

    def evaluate(message: Message) -> Any:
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

    def evaluate(message: Message) -> bool | None:
        value = operand(message)
        if type(value) is str:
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

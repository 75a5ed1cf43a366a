"""What each operator of a selector means. None stands for both NULL and "unknown"."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from engine.model.message import Message

Evaluate = Callable[[Message], Any]

HEADERS: dict[str, Evaluate] = {
    "JMSCorrelationID": operator.attrgetter("correlation_id"),
    "JMSDeliveryMode": lambda message: "NON_PERSISTENT" if message.express else "PERSISTENT",
    "JMSMessageID": operator.attrgetter("id"),
    "JMSPriority": operator.attrgetter("priority"),
    "JMSTimestamp": lambda message: int(message.sent_at * 1000),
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
COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NUMBERS = frozenset({int, float})


def _divide(left: float, right: float) -> float | None:
    if type(left) is int and type(right) is int:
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


def constant(value: object) -> Evaluate:
    return lambda _: value


def identifier(name: str) -> Evaluate:
    return HEADERS.get(name) or (lambda message: message.properties.get(name))


def arithmetic(first: Evaluate, rest: Sequence[tuple[str, Evaluate]]) -> Evaluate:
    """A whole chain in one loop, so that its length costs no stack."""
    steps = [(_ARITHMETIC[symbol], operand) for symbol, operand in rest]

    def evaluate(message: Message) -> Any:
        total = first(message)
        for apply, operand in steps:
            value = operand(message)
            if type(total) not in _NUMBERS or type(value) not in _NUMBERS:
                return None
            total = apply(total, value)
            if type(total) is int:  # Java's long wraps around
                total = (total + 2**63) % 2**64 - 2**63
        return total

    return evaluate


def comparison(symbol: str, left: Evaluate, right: Evaluate, converting: bool) -> Evaluate:
    compare = COMPARISONS[symbol]
    comparable = _NUMBERS | {str, bool} if symbol in ("=", "<>") else _NUMBERS

    def evaluate(message: Message) -> Any:
        a, b = left(message), right(message)
        if a is None or b is None:
            return None
        if type(a) is type(b):
            return type(a) in comparable and compare(a, b)
        if converting and {type(a), type(b)} - comparable <= {str} and str in (type(a), type(b)):
            return compare(_converted(a, type(b)), _converted(b, type(a)))
        # Java promotes the integer, where Python would compare exactly.
        return type(a) in _NUMBERS and type(b) in _NUMBERS and compare(float(a), float(b))

    return evaluate


def _converted(value: Any, kind: type) -> Any:
    """Text that is no such number differs from all, and is neither less nor greater."""
    if type(value) is not str:
        return value
    try:
        return value.lower() == "true" if kind is bool else kind(value)
    except ValueError:
        return math.nan


def junction(decisive: bool, operands: Sequence[Evaluate]) -> Evaluate:
    """OR if `decisive` is True, AND if it is False."""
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
    return lambda message: not value if type(value := operand(message)) is bool else None


def is_null(operand: Evaluate) -> Evaluate:
    return lambda message: operand(message) is None


def text_test(operand: Evaluate, test: Callable[[str], object]) -> Evaluate:
    def evaluate(message: Message) -> bool | None:
        value = operand(message)
        return None if value is None else type(value) is str and bool(test(value))

    return evaluate


def like_pattern(pattern: str, escape: str | None) -> re.Pattern[str]:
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

"""The grammar of selectors, by precedence climbing."""

import re
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from typing import Any, NamedTuple

from engine.model.errors import InvalidSelector
from engine.model.limits import MAX_SELECTOR_DEPTH
from engine.query.selectors import operations as op
from engine.query.selectors.kinds import UNREADABLE, moment
from engine.query.selectors.operations import Evaluate
from engine.query.selectors.tokens import CONVERTING, KEYWORDS, Token, tokenize

_OR, _AND, _NOT, _TEST, _SUM, _PRODUCT, _SIGN = range(7)
_LEVELS = {
    "OR": _OR,
    "AND": _AND,
    **dict.fromkeys([*op.COMPARISONS, "NOT", "BETWEEN", "IN", "LIKE", "IS"], _TEST),
    **dict.fromkeys("+-", _SUM),
    **dict.fromkeys("*/", _PRODUCT),
}
_CONDITION, _NUMBER, _TEXT = "a condition", "a number", "text"
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Term(NamedTuple):
    """A parsed part of a selector, with what is known of its type."""

    evaluate: Evaluate
    kind: str | None  # None where only the message can tell
    position: int
    text: str = ""  # if it is a text in quotes

    def used_as(self, kind: str) -> Evaluate:
        """Its evaluator, where `kind` is needed. Raises `InvalidSelector` if it is another."""
        if self.kind not in (None, kind):
            raise InvalidSelector(f"Expected {kind} here, not {self.kind}", self.position)
        return self.evaluate

    def used_in_order(self) -> Evaluate:
        """Its evaluator, as a side of `<` or the like.

        Only numbers and times are less or greater, and a time is written as text.
        """
        if not _DATE.match(self.text):
            return self.used_as(_NUMBER)
        with suppress(*UNREADABLE):
            return op.constant(moment(self.text))
        raise InvalidSelector("Write a time like '2027-01-31 14:30'", self.position)


class Parser:
    """Parses one selector into a function of a message."""

    def __init__(self, text: str) -> None:
        self._tokens = tokenize(text)
        self._next = next(self._tokens)
        self._depth = 0
        self._converting = text.startswith(CONVERTING)
        self._comparison = partial(op.comparison, converting=self._converting)

    def selector(self) -> Evaluate:
        """Parses the whole text. Raises `InvalidSelector`."""
        term = self._expression(_OR)
        self._expect("end", "an operator or the end")
        return term.used_as(_CONDITION)

    def _expression(self, loosest: int) -> Term:
        term = self._operand()
        while (level := _LEVELS.get(self._next.kind, -1)) >= loosest:
            if level == _TEST:
                term = Term(self._test(term), _CONDITION, term.position)
                if _LEVELS.get(self._next.kind) == _TEST:
                    raise self._unexpected("AND or OR")
                continue
            kind = _CONDITION if level < _TEST else _NUMBER
            first, rest = term.used_as(kind), []
            while _LEVELS.get(self._next.kind) == level:
                rest.append((self._take().kind, self._expression(level + 1).used_as(kind)))
            if kind == _NUMBER:
                chain = op.arithmetic(first, rest)
            else:
                chain = op.junction(level == _OR, [first, *(operand for _, operand in rest)])
            term = Term(chain, kind, term.position)
        return term

    def _operand(self) -> Term:
        if self._next.kind in ("(", "NOT", "+", "-"):
            return self._nested(self._take())
        kind, value, position = self._next
        if kind == "name":
            if value.startswith("@") and value not in op.AT_HEADERS:
                [nearest] = get_close_matches(value.lower()[:50], op.AT_HEADERS, 1, cutoff=0)
                problem = f"There is no header {value[:50]}; the nearest is {nearest}"
                raise InvalidSelector(problem, position)
            term = Term(op.identifier(value), None, position)
        elif kind == "string":
            term = Term(op.constant(value), _TEXT, position, value)
        elif kind == "number":
            if type(value) is int and value == 2**63:
                raise InvalidSelector("This number is too large", position)
            term = Term(op.constant(value), _NUMBER, position)
        elif kind in ("TRUE", "FALSE"):
            term = Term(op.constant(kind == "TRUE"), _CONDITION, position)
        elif kind == "NULL":
            term = Term(op.constant(None), None, position)
        else:
            raise self._unexpected("a name or a value")
        self._take()
        return term

    def _nested(self, opener: Token) -> Term:
        self._depth += 1
        if self._depth > MAX_SELECTOR_DEPTH:
            problem = f"A selector is at most {MAX_SELECTOR_DEPTH} levels deep"
            raise InvalidSelector(problem, opener.position)
        kind: str | None
        if opener.kind == "(":
            evaluate, kind, *_ = self._expression(_OR)
            self._expect(")", "“)”")
        elif opener.kind == "NOT":
            evaluate, kind = op.negation(self._expression(_NOT).used_as(_CONDITION)), _CONDITION
        elif opener.kind == "-" and self._next.kind == "number":
            evaluate, kind = op.constant(-self._take().value), _NUMBER
        else:
            sign = op.constant(-1 if opener.kind == "-" else 1)
            evaluate = op.arithmetic(self._expression(_SIGN).used_as(_NUMBER), [("*", sign)])
            kind = _NUMBER
        self._depth -= 1
        return Term(evaluate, kind, opener.position)

    def _test(self, left: Term) -> Evaluate:
        if self._next.kind in op.COMPARISONS:
            symbol, right = self._take().kind, self._expression(_SUM)
            if symbol in ("=", "<>"):
                return self._comparison(symbol, left.evaluate, right.evaluate)
            return self._comparison(symbol, left.used_in_order(), right.used_in_order())
        is_null = self._accept("IS")
        negated = self._accept("NOT")
        if is_null:
            self._expect("NULL", "NULL")
            test = op.is_null(left.evaluate)
        elif self._accept("BETWEEN"):
            return self._between(left.used_in_order(), negated)
        elif self._accept("IN"):
            kind, choices = self._choices()
            test = op.membership(left.used_as(kind), choices, self._converting)
        else:
            self._expect("LIKE", "BETWEEN, IN or LIKE")
            test = op.like(left.used_as(_TEXT), op.like_pattern(*self._pattern()))
        return op.negation(test) if negated else test

    def _between(self, value: Evaluate, negated: bool) -> Evaluate:
        low = self._expression(_SUM).used_in_order()
        self._expect("AND", "AND")
        high = self._expression(_SUM).used_in_order()
        to_low, to_high = ("<", ">") if negated else (">=", "<=")
        return op.junction(
            negated, [self._comparison(to_low, value, low), self._comparison(to_high, value, high)]
        )

    def _choices(self) -> tuple[str, list[Any]]:
        """Parses the list after IN. The first choice decides between texts and numbers."""
        self._expect("(", "“(”")
        is_number = self._next.kind in ("number", "+", "-")
        choice = self._number if is_number else self._text
        choices = [choice()]
        while self._accept(","):
            choices.append(choice())
        self._expect(")", "“,” or “)”")
        return _NUMBER if is_number else _TEXT, choices

    def _number(self) -> Any:
        if self._accept("-"):
            return -self._expect("number", _NUMBER).value
        self._accept("+")
        return self._expect("number", _NUMBER).value

    def _pattern(self) -> tuple[str, str | None]:
        pattern = self._text()
        if not self._accept("ESCAPE"):
            return pattern, None
        position, escape = self._next.position, self._text()
        if len(escape) != 1:
            raise InvalidSelector("ESCAPE takes exactly one character", position)
        return pattern, escape

    def _text(self) -> str:
        return str(self._expect("string", "text in single quotes").value)

    def _take(self) -> Token:
        token, self._next = self._next, next(self._tokens, self._next)
        return token

    def _accept(self, kind: str) -> bool:
        if self._next.kind != kind:
            return False
        self._take()
        return True

    def _expect(self, kind: str, wanted: str) -> Token:
        if self._next.kind != kind:
            raise self._unexpected(wanted)
        return self._take()

    def _unexpected(self, wanted: str) -> InvalidSelector:
        kind, value, position = self._next
        if kind == "end":
            return InvalidSelector(f"Expected {wanted}, but the selector ends", position)
        found = f"the keyword {kind}" if kind in KEYWORDS else repr(value)
        return InvalidSelector(f"Expected {wanted}, not {found}", position)

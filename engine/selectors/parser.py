"""The grammar of selectors, by precedence climbing."""

from functools import partial
from typing import NamedTuple

from engine.model.errors import InvalidSelector
from engine.model.limits import MAX_SELECTOR_DEPTH
from engine.selectors import operations as op
from engine.selectors.operations import Evaluate
from engine.selectors.tokens import CONVERTING, KEYWORDS, Token, tokenize

_OR, _AND, _NOT, _TEST, _SUM, _PRODUCT, _SIGN = range(7)
_LEVELS = {
    "OR": _OR,
    "AND": _AND,
    **dict.fromkeys([*op.COMPARISONS, "NOT", "BETWEEN", "IN", "LIKE", "IS"], _TEST),
    **dict.fromkeys("+-", _SUM),
    **dict.fromkeys("*/", _PRODUCT),
}
_CONDITION, _NUMBER, _TEXT = "a condition", "a number", "text"


class Term(NamedTuple):
    evaluate: Evaluate
    kind: str | None  # None where only the message can tell
    position: int

    def used_as(self, kind: str) -> Evaluate:
        if self.kind not in (None, kind):
            raise InvalidSelector(f"Expected {kind} here, not {self.kind}", self.position)
        return self.evaluate


class Parser:
    def __init__(self, text: str) -> None:
        self._tokens = tokenize(text)
        self._next = next(self._tokens)
        self._depth = 0
        self._comparison = partial(op.comparison, converting=text.startswith(CONVERTING))

    def selector(self) -> Evaluate:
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
            term = Term(op.identifier(value), None, position)
        elif kind == "string":
            term = Term(op.constant(value), _TEXT, position)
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
            evaluate, kind, _ = self._expression(_OR)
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
            return self._comparison(symbol, left.used_as(_NUMBER), right.used_as(_NUMBER))
        is_null = self._accept("IS")
        negated = self._accept("NOT")
        if is_null:
            self._expect("NULL", "NULL")
            test = op.is_null(left.evaluate)
        elif self._accept("BETWEEN"):
            return self._between(left.used_as(_NUMBER), negated)
        elif self._accept("IN"):
            test = op.text_test(left.used_as(_TEXT), self._choices().__contains__)
        else:
            self._expect("LIKE", "BETWEEN, IN or LIKE")
            test = op.text_test(left.used_as(_TEXT), op.like_pattern(*self._pattern()).fullmatch)
        return op.negation(test) if negated else test

    def _between(self, value: Evaluate, negated: bool) -> Evaluate:
        low = self._expression(_SUM).used_as(_NUMBER)
        self._expect("AND", "AND")
        high = self._expression(_SUM).used_as(_NUMBER)
        to_low, to_high = ("<", ">") if negated else (">=", "<=")
        return op.junction(
            negated, [self._comparison(to_low, value, low), self._comparison(to_high, value, high)]
        )

    def _choices(self) -> set[str]:
        self._expect("(", "“(”")
        choices = {self._text()}
        while self._accept(","):
            choices.add(self._text())
        self._expect(")", "“,” or “)”")
        return choices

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
        return self._next.kind == kind and bool(self._take())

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

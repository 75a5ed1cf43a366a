"""The grammar of selectors, by precedence climbing."""

import re
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from engine.model.errors import InvalidSelector
from engine.model.limits import MAX_SELECTOR_DEPTH
from engine.query.fields import KEYWORDS, Field, Origin, Steps, is_jms_name
from engine.query.selectors import operations as op
from engine.query.selectors.kinds import UNREADABLE, moment
from engine.query.selectors.operations import Evaluate
from engine.query.selectors.tokens import CONVERTING, Token, subtracted, tokenize

_OR, _AND, _NOT, _TEST, _SUM, _SIGN = range(6)
_LEVELS = {
    "OR": _OR,
    "AND": _AND,
    **dict.fromkeys([*op.COMPARISONS, "NOT", "BETWEEN", "IN", "LIKE", "IS"], _TEST),
    **dict.fromkeys("+-*/", _SUM),  # the chain itself multiplies before it adds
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


def _list_of(field: Field) -> Steps:
    """The steps of a path, through its last `[*]`."""
    steps = field.steps
    return steps[: len(steps) - steps[::-1].index(...)]


class Parser:
    """Parses one selector into a function of a message."""

    def __init__(self, text: str) -> None:
        self._tokens = tokenize(text)
        self._next = next(self._tokens)
        self._depth = 0
        self.fields: list[Field] = []  # as they are named, apart from the sides of `a-b`
        self.subtracted: list[Field] = []  # and those sides
        self._lists: list[tuple[Field, int]] = []  # the paths with [*] in the unfinished test
        self._converting = text.startswith(CONVERTING)
        self._comparison = partial(op.comparison, converting=self._converting)

    def selector(self) -> Evaluate:
        """Parses the whole text. Raises `InvalidSelector`."""
        term = self._expression(_OR)
        self._expect("end", "an operator or the end")
        return self._condition(term, 0)

    def _condition(self, term: Term, earlier_lists: int) -> Evaluate:
        """The evaluator of a finished condition, which goes through the list that it names."""
        evaluate, lists = term.used_as(_CONDITION), self._lists[earlier_lists:]
        del self._lists[earlier_lists:]
        for field, position in lists:
            if _list_of(field) != _list_of(lists[0][0]):
                raise InvalidSelector("One comparison can have [*] for only one list", position)
        return op.any_item(evaluate, lists[0][0]) if lists else evaluate

    def _expression(self, loosest: int) -> Term:
        earlier_lists, earlier_fields = len(self._lists), len(self.fields)
        term = self._operand()
        while (level := _LEVELS.get(self._next.kind, -1)) >= loosest:
            if level == _TEST:
                asks_for_null = self._next.kind == "IS"
                test = self._test(term)
                if asks_for_null and any(each.reads_body for each in self.fields[earlier_fields:]):
                    test = op.if_body_is_read(test)
                term = Term(test, _CONDITION, term.position)
                if _LEVELS.get(self._next.kind) == _TEST:
                    raise self._unexpected("AND or OR")
                continue
            if level == _SUM:
                first, rest = term.used_as(_NUMBER), []
                while _LEVELS.get(self._next.kind) == _SUM:
                    rest.append((self._take().kind, self._expression(_SIGN).used_as(_NUMBER)))
                term = Term(op.arithmetic(first, rest), _NUMBER, term.position)
                continue
            operands = [self._condition(term, earlier_lists)]
            while _LEVELS.get(self._next.kind) == level:
                self._take()
                operands.append(self._condition(self._expression(level + 1), earlier_lists))
            term = Term(op.junction(level == _OR, operands), _CONDITION, term.position)
        return term

    def _operand(self) -> Term:
        if self._next.kind in ("(", "NOT", "+", "-"):
            return self._nested(self._take())
        kind, value, position, field = self._next
        if field:
            term = Term(self._name(field, value, position), None, position)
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

    def _name(self, field: Field, word: str, position: int) -> Evaluate:
        self.fields.append(field)
        if ... in field.steps:
            self._lists.append((field, position))
        whole = op.identifier(field)
        if field.origin is not Origin.PROPERTY or is_jms_name(word):
            return whole
        whole = op.untyped(whole)  # frameworks store their counters as text
        if not (word == field.name and "-" in word and (parts := subtracted(word))):
            return whole
        self.subtracted += [each.field for each in parts if each.field]
        sides = [op.identifier(p.field) if p.field else op.constant(p.value) for p in parts]
        return op.Hyphenated(word, whole, sides)

    def _nested(self, opener: Token) -> Term:
        self._depth += 1
        if self._depth > MAX_SELECTOR_DEPTH:
            problem = f"A selector is at most {MAX_SELECTOR_DEPTH} levels deep"
            raise InvalidSelector(problem, opener.position)
        kind: str | None
        if opener.kind == "(":
            evaluate, kind, *_ = self._expression(_OR)
            if isinstance(evaluate, op.Hyphenated):
                evaluate = partial(evaluate)  # so that a chain around it keeps it in one piece
            self._expect(")", "“)”")
        elif opener.kind == "NOT":
            earlier_lists = len(self._lists)
            negated = self._condition(self._expression(_NOT), earlier_lists)
            evaluate, kind = op.negation(negated), _CONDITION
        elif opener.kind == "-" and self._next.kind == "number":
            evaluate, kind = op.constant(-self._take().value), _NUMBER
        else:
            sign = -1 if opener.kind == "-" else 1
            evaluate, kind = op.signed(sign, self._expression(_SIGN).used_as(_NUMBER)), _NUMBER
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
        kind, value, position, _ = self._next
        if kind == "end":
            return InvalidSelector(f"Expected {wanted}, but the selector ends", position)
        found = f"the keyword {kind}" if kind in KEYWORDS else repr(value)
        return InvalidSelector(f"Expected {wanted}, not {found}", position)

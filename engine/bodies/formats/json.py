"""JSON and JSON Lines, by a parser of our own.

Libraries round numbers and merge keys, and keep nothing of a cut text.
"""

import re
from json import JSONDecodeError, JSONDecoder

from engine.bodies.builder import Builder, Name
from engine.bodies.format import Format, Match, Source, Syntax, View, any_text
from engine.bodies.problems import Cut, Damaged
from engine.bodies.tree import Shape

_TOKEN = re.compile(
    r"""[ \t\r\n]*+(?:
        "([^"\\]*+)" | ("(?:[^"\\]++|\\.)*+")
        | (-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?)
        | (true|false|null|NaN|-?Infinity) | ([][{}:,]) | (.|\Z))""",
    re.VERBOSE | re.DOTALL,
)
_PLAIN_STRING, _ESCAPED_STRING, _NUMBER, _WORD, _MARK, _OTHER = range(1, 7)
_WORD_KINDS = {"true": "boolean", "false": "boolean", "null": "null"}
_UNFINISHED = re.compile(r'"(?:[^"\\]++|\\.)*+\\?|[-+.\w]{0,9}\s*', re.DOTALL)
_START = re.compile(
    r'\s*(?:\[\s*)*+(?:\{\s*(?:["}]|\Z)|(?<=[\[\s])(?:["\]\d-]|true|false|null|\Z))'
)
_FIRST_OF_LINES = re.compile(r"\s*+([\[{][^\n]*+)\n\s*+[\[{]")
_unescape = JSONDecoder(strict=False).decode


class _Parser:
    def __init__(self, text: str, builder: Builder) -> None:
        self._text = text.rstrip("\0")
        self._builder = builder
        self._next = _TOKEN.finditer(self._text).__next__

    def one(self) -> None:
        """Reads one value, which must be the whole text."""
        self._value(None, self._next())
        if (token := self._next())[_OTHER] != "":
            raise self._unexpected(token, "the end", may_be_cut=False)

    def many(self) -> None:
        """Reads values up to the end of the text, as a list."""
        self._builder.open(None, "lines", Shape.LIST)
        while (token := self._next())[_OTHER] != "":
            self._value(None, token)
        self._builder.close()

    def _value(self, name: Name, token: re.Match[str]) -> None:
        builder, group = self._builder, token.lastindex
        if group == _NUMBER:
            builder.number(name, token[_NUMBER])
        elif group == _WORD:
            builder.word(name, token[_WORD], _WORD_KINDS.get(token[_WORD], "number"))
        elif token[_MARK] == "{":
            builder.open(name, "object")
            self._members("}")
        elif token[_MARK] == "[":
            builder.open(name, "array", Shape.LIST)
            self._members("]")
        else:
            builder.text(name, self._string(token, "a value"))

    def _members(self, closer: str) -> None:
        token = self._next()
        more = token[_MARK] != closer
        while more:
            name = None
            if closer == "}":
                name = self._string(token, "a name in double quotes")
                if (token := self._next())[_MARK] != ":":
                    raise self._unexpected(token, "a colon")
                token = self._next()
            self._value(name, token)
            if more := (token := self._next())[_MARK] == ",":
                token = self._next()
            elif token[_MARK] != closer:
                raise self._unexpected(token, f"a comma or {closer}")
        self._builder.close()

    def _string(self, token: re.Match[str], expected: str) -> str:
        if token.lastindex == _PLAIN_STRING:
            return token[_PLAIN_STRING]
        if token.lastindex != _ESCAPED_STRING:
            raise self._unexpected(token, expected)
        try:
            return str(_unescape(token[_ESCAPED_STRING]))
        except JSONDecodeError as error:
            at = token.start(_ESCAPED_STRING) + error.pos
            raise Damaged("the escape sequence is not valid", self._place(at)) from None

    def _unexpected(self, token: re.Match[str], expected: str, may_be_cut: bool = True) -> Damaged:
        at = token.start(token.lastindex or 0)
        if may_be_cut and token.lastindex == _OTHER and _UNFINISHED.fullmatch(self._text, at):
            return Cut(self._place(len(self._text)))
        return Damaged(f"{expected} is expected, not “{token[0].strip()[:20]}”", self._place(at))

    def _place(self, at: int) -> str:
        line, column = self._text.count("\n", 0, at) + 1, at - self._text.rfind("\n", 0, at)
        return f"line {line:,}, column {column:,}"


def _read(source: Source, builder: Builder) -> None:
    _Parser(source.text, builder).one()


def _read_lines(source: Source, builder: Builder) -> None:
    _Parser(source.text, builder).many()


def _resembles(sample: Source) -> Match:
    text = sample.text.lstrip()
    if text.startswith("{") and _START.match(text):
        return Match.SURE
    builder = Builder()
    try:  # "[2024-05-01] started" and "42 apples" are text
        _Parser(text[:512], builder).one()
    except Damaged as problem:
        if not (text.startswith("[") and _START.match(text)):
            possible = text.startswith(("{", "[")) or (text[:1] == '"' and isinstance(problem, Cut))
            return Match.POSSIBLE if possible else Match.NO
        if type(problem) is Damaged and len(builder.tree) < 5:
            return Match.POSSIBLE
    return Match.SURE if text.startswith("[") else Match.POSSIBLE


def _sniff(sample: Source) -> Match:
    return min(_resembles(sample), Match.POSSIBLE if _has_lines(sample) else Match.SURE)


def _sniff_lines(sample: Source) -> Match:
    return Match.SURE if _has_lines(sample) else any_text(sample)


def _has_lines(sample: Source) -> bool:
    first = _FIRST_OF_LINES.match(sample.text)
    try:
        return bool(first and _unescape(first[1]) is not None)
    except (ValueError, RecursionError):
        return False


_LINES_TYPES = ("*/*ndjson", "*/*jsonl", "*/*jsonlines", "*/*json-lines")
JSON = Format(
    "json",
    "JSON",
    ("*/json", "*+json", "*/x-json"),
    _sniff,
    _read,
    View.TEXT,
    Syntax.JSON,
    is_text=True,
)
JSON_LINES = Format(
    "jsonl",
    "JSON Lines",
    _LINES_TYPES,
    _sniff_lines,
    _read_lines,
    View.TEXT,
    Syntax.JSON,
    is_text=True,
)

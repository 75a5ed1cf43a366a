"""Python's pickles. The opcodes work a stack of descriptions: nothing is imported or called."""

import io
import re
from collections.abc import Iterator
from typing import Any

from engine.bodies.format import Format, Match, Source
from engine.bodies.formats.graph import Budget, GraphNode, is_branch, reader
from engine.bodies.formats.pickle_calls import call, settle
from engine.bodies.problems import Cut, Damaged, PastLimit
from engine.bodies.tree import Shape
from engine.model.limits import MAX_PARSED_CHARACTERS, MAX_PARSED_FIELDS

_BATCH = 1000  # a pickler adds so many items to a collection at a time
_TRIED_VALUES = 24
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_EMPTY = {
    "EMPTY_DICT": ("dict", Shape.MAP),
    "EMPTY_LIST": ("list", Shape.LIST),
    "EMPTY_TUPLE": ("tuple", Shape.LIST),
    "EMPTY_SET": ("set", Shape.LIST),
}
_PLAIN_MAPS = ("dict", "collections.OrderedDict")
_RECONSTRUCTORS = ("copy_reg._reconstructor", "copyreg._reconstructor")
_VERSIONED = re.compile(rb"\x80[\2-\5]")
_CERTAIN = re.compile(
    rb"\x80[\4\5]\x95.{4}\0{4}|\x80[\2-\5](?:[]}]q[\0\1]|c[\w.]+\n\w|[XB]...\0)", re.DOTALL
)
# Protocols 0 and 1 have no header, but they memoize their first object.
_UNVERSIONED = re.compile(
    rb"\(*(?:[]}dl]|c[\w.]+\n[\w.]+\n|[VS].*\n|[XUT](?s:.*?)|[IKMJLFGN](?s:.*?))(?:p[01]\n|q[\0\1])"
)


def _operations(data: bytes) -> Iterator[tuple[str, Any, int]]:
    """The name, argument and offset of each opcode, through all pickles in the data."""
    import pickletools

    stream, at = io.BytesIO(data), 0
    while at < len(data):
        try:
            for opcode, argument, _ in pickletools.genops(stream):
                yield opcode.name, argument, at
                at = stream.tell()
        except (ValueError, DeprecationWarning) as error:  # the warning is for a wrong escape
            code = data[at : at + 1]
            if code == b"S" and isinstance(error, UnicodeDecodeError):  # it expects ASCII
                yield "STRING", error.object.decode("latin-1"), at
                at = stream.tell()
            elif code and code.decode("latin-1") not in pickletools.code2op:  # type: ignore[attr-defined]
                raise Damaged(f"the opcode 0x{code.hex()} is unknown", at) from None
            elif stream.tell() == len(data):
                raise Cut(len(data)) from None
            else:
                raise Damaged("an opcode's argument is not valid", at) from None


class _Machine:
    """The pickle stack machine, which builds graph nodes in place of objects."""

    def __init__(self, roots: list[Any], budget: Budget) -> None:
        self._roots = roots
        self._budget = budget
        self._stack: list[Any] = []
        self._beneath: list[list[Any]] = []  # the stacks under each mark
        self._memo: dict[int, Any] = {}
        self._shared: set[GraphNode] = set()
        self._characters = 0
        self._at = 0

    def run(self, data: bytes) -> None:
        try:
            for name, argument, self._at in _operations(data):
                try:
                    self._step(name, argument)
                except (LookupError, TypeError):
                    raise Damaged(f"{name} does not find what it needs", self._at) from None
        finally:
            self._salvage()

    def _step(self, name: str, argument: Any) -> None:
        match name:
            case "MEMOIZE" | "PUT" | "BINPUT" | "LONG_BINPUT":
                key = len(self._memo) if argument is None else argument
                if not 0 <= key <= MAX_PARSED_FIELDS:  # which bounds the memo
                    raise LookupError
                self._memo[key] = self._stack[-1]
            case "GET" | "BINGET" | "LONG_BINGET" | "DUP":
                item = self._stack[-1] if argument is None else self._memo[argument]
                if isinstance(item, GraphNode):
                    self._shared.add(item)
                self._push(item)
            case "MARK":
                self._budget.spend(self._at)
                self._beneath.append(self._stack)
                self._stack = []
            case "APPEND" | "SETITEM":
                self._fill(self._pop(1 if name == "APPEND" else 2), name == "SETITEM")
            case "APPENDS" | "ADDITEMS" | "SETITEMS":
                self._fill(self._pop_to_mark(), name == "SETITEMS")
            case "BUILD":
                self._build(self._stack.pop())
            case "POP" if self._stack:
                self._stack.pop()
            case "POP" | "POP_MARK":
                self._pop_to_mark()
            case "STOP":
                self._roots.append(self._stack.pop())
                self._salvage()
                self._memo.clear()
            case "PROTO" | "FRAME" | "READONLY_BUFFER":
                pass
            case _:
                self._push(self._made(name, argument))

    def _made(self, name: str, argument: Any) -> Any:
        match name:
            case _ if name in _EMPTY:
                return GraphNode(*_EMPTY[name], [])
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                return GraphNode("tuple", Shape.LIST, self._pop(int(name[-1])))
            case "TUPLE" | "LIST" | "FROZENSET" | "DICT":
                shape = Shape.MAP if name == "DICT" else Shape.LIST
                return GraphNode(name.lower(), shape, self._pop_to_mark())
            case "STRING" | "BINSTRING" | "SHORT_BINSTRING":
                return _text_or_bytes(argument.encode("latin-1"))
            case "BYTEARRAY8":
                return GraphNode("bytearray", Shape.WORD, argument)
            case "GLOBAL":
                return self._global(argument.split(" ", 1))
            case "STACK_GLOBAL":
                return self._global(self._pop(2))
            case "EXT1" | "EXT2" | "EXT4":
                return self._global([f"extension {argument}"])
            case "REDUCE" | "NEWOBJ":
                callee, arguments = self._pop(2)
                return self._call(callee, _items(arguments))
            case "NEWOBJ_EX":
                callee, arguments, keywords = self._pop(3)
                made = self._call(callee, _items(arguments))
                _members(made).extend(["keywords", keywords])
                return made
            case "INST":
                return self._call(self._global(argument.split(" ", 1)), self._pop_to_mark())
            case "OBJ":
                marked = self._pop_to_mark()
                return self._call(marked[0], marked[1:])
            case "PERSID" | "BINPERSID":
                id = self._stack.pop() if argument is None else argument
                return GraphNode("persistent", Shape.MAP, ["id", id])
            case "NEXT_BUFFER":
                return GraphNode("buffer", Shape.WORD, "sent out of band")
        return _CONSTANTS.get(name, argument)  # or a number, a string or bytes

    def _global(self, names: list[Any]) -> GraphNode:
        self._count_characters(names)
        return GraphNode("global", Shape.WORD, ".".join(names))

    def _call(self, callee: Any, arguments: list[Any]) -> Any:
        if not (
            isinstance(callee, GraphNode) and callee.kind == "global" and not is_branch(callee)
        ):
            listed = GraphNode("tuple", Shape.LIST, arguments)
            return GraphNode("call", Shape.MAP, ["callable", callee, "arguments", listed])
        match arguments:  # how the first protocols make an instance
            case [GraphNode(kind="global") as made, _, state] if callee.value in _RECONSTRUCTORS:
                return self._call(made, [] if state is None else [state])
        self._count_characters([callee.value, *arguments[:1]])
        return call(callee.value, arguments)

    def _count_characters(self, items: list[Any]) -> None:
        """Text from the memo could otherwise be copied without end."""
        self._characters += sum(len(each) for each in items if isinstance(each, str))
        if self._characters > MAX_PARSED_CHARACTERS:
            why = f"its calls take more than {MAX_PARSED_CHARACTERS:,} characters"
            raise PastLimit(why, self._at)

    def _fill(self, items: list[Any], keyed: bool) -> None:
        target, shape = self._stack[-1], Shape.MAP if keyed else Shape.LIST
        if not is_branch(target) or (keyed and len(items) % 2):
            raise TypeError
        if target.shape is Shape.MAP and not (keyed and target.kind in _PLAIN_MAPS):
            # An object's items are kept apart from its attributes.
            if target.value[-2:-1] != ["items"] or not is_branch(target.value[-1]):
                target.value += ["items", GraphNode("", shape, [])]
            target = target.value[-1]
        target.value += items

    def _build(self, state: Any) -> None:
        target = self._stack[-1]
        members = _members(target)
        # A dict that is used elsewhere too may still grow.
        is_own_dict = (
            isinstance(state, GraphNode) and state.kind == "dict" and state not in self._shared
        )
        members += (
            state.value if is_own_dict and target.kind not in _PLAIN_MAPS else ["state", state]
        )
        settle(target)

    def _push(self, item: Any) -> None:
        self._stack.append(item)
        self._budget.spend(self._at)

    def _pop(self, count: int) -> list[Any]:
        if len(self._stack) < count:
            raise IndexError
        items = self._stack[-count:]
        del self._stack[-count:]
        return items

    def _pop_to_mark(self) -> list[Any]:
        items, self._stack = self._stack, self._beneath.pop()
        return items

    def _salvage(self) -> None:
        """Puts what waits behind a mark where it was bound for, as far as that can be told."""
        while self._beneath:
            items = self._pop_to_mark()
            if self._stack and _awaits(self._stack[-1], items):
                self._stack[-1].value += items
            elif items:
                self._stack.append(GraphNode("unfinished", Shape.LIST, items))
        if len(self._stack) > 1:
            self._stack = [GraphNode("unfinished", Shape.LIST, self._stack)]
        self._roots += self._stack
        self._stack = []


def _awaits(target: Any, items: list[Any]) -> bool:
    """Whether the items behind a mark were probably bound for this collection."""
    if not is_branch(target) or len(target.value) % _BATCH:
        return False
    if target.kind in _PLAIN_MAPS:
        return not any(map(is_branch, items[::2]))
    return target.kind in ("list", "set")


def _items(item: Any) -> list[Any]:
    if not (isinstance(item, GraphNode) and item.shape is Shape.LIST):
        raise TypeError
    return item.value  # type: ignore[no-any-return]


def _members(item: Any) -> list[Any]:
    """An object's names and values. What was shown as one value or as a list gets a name too."""
    if not isinstance(item, GraphNode):
        raise TypeError
    if item.shape is not Shape.MAP:
        item.value, item.shape = ["value", GraphNode(item.kind, item.shape, item.value)], Shape.MAP
    return item.value  # type: ignore[no-any-return]


def _text_or_bytes(data: bytes) -> str | bytes:
    """Python 2 had one type for both."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def _gather(data: bytes, roots: list[Any], budget: Budget) -> None:
    _Machine(roots, budget).run(data)


def _sniff(sample: Source) -> Match:
    data = sample.data
    if _CERTAIN.match(data):
        return Match.SURE
    usual = _VERSIONED.match(data) or _UNVERSIONED.match(data)
    if not (usual or "pickle" in sample.content_type or "python" in sample.content_type):
        return Match.NO
    budget = Budget(_TRIED_VALUES)
    try:
        _gather(data, [], budget)
    except Damaged as problem:
        begun = budget.left <= _TRIED_VALUES - 3 and type(problem) is not Damaged
        if not (begun and usual):
            return Match.POSSIBLE if begun or _VERSIONED.match(data) else Match.NO
    return Match.SURE if usual else Match.POSSIBLE


# Celery's is the last.
_MEDIA_TYPES = ("*/*pickle", "application/x-python-serialize")
PICKLE = Format("pickle", "Python pickle", _MEDIA_TYPES, _sniff, reader(_gather))

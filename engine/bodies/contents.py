"""Reads the fields of an unwrapped body."""

from dataclasses import dataclass, replace

from engine.bodies.body import Body
from engine.bodies.builder import Builder
from engine.bodies.format import Reader, Source
from engine.bodies.outline import outline
from engine.bodies.problems import Cut, Damaged, PastLimit
from engine.bodies.tables import find_tables
from engine.bodies.text import charsets
from engine.bodies.tree import TOP, Tree
from engine.child_process import Work, run_in_child
from engine.model.limits import MAX_DECODED_DEPTH, MAX_PARSED_BYTES

_MOST_IN_PROCESS_BYTES = 256 * 2**10
_MOST_OUTLINED_LATER = 3000  # fields, whose text is made in a few ms when it is asked for


@dataclass
class Contents:
    """What parsing a body gave: its fields, its text, and why the reader stopped, if it did."""

    tree: Tree
    readable: str | None = None  # unless the bytes are the text, or it is a short outline
    problem: str = ""


def parse(body: Body, only_fields: bool = False) -> Contents:
    """Reads a body's fields. With `only_fields`, it finds no tables and makes no text."""
    builder, source, problem = Builder(), parsed_part(body.inside), ""
    _copy(body.headers, TOP, builder)
    try:
        if body.format.read and source.data:
            _read(body.format.read, source, builder)
    except Damaged as error:
        # Where the bytes end for a reason that is told already, a cut is no news.
        if not (isinstance(error, Cut) and (body.damaged or not source.whole)):
            problem = error.sentence(body.format.name)
    if body.format.read and not (problem or source.whole):
        problem = f"Only the first {MAX_PARSED_BYTES // 2**20} MiB are taken apart into fields."
    if body.format.is_text and not (problem or body.notes) and charsets.INVALID.search(source.text):
        problem = (
            f"Some bytes are not valid {charsets.title(source.encoding)}. Another encoding may fit."
        )
    tree = builder.finish()
    if only_fields:
        return Contents(tree, None, problem)
    tree.tables = tree.tables or find_tables(tree)
    if builder.readable is not None:
        return Contents(tree, preface(body) + builder.readable, problem)
    is_needed_now = not body.format.is_text and len(tree) > _MOST_OUTLINED_LATER
    return Contents(tree, outline(tree) + "\n" if is_needed_now else None, problem)


def parse_aside(body: Body) -> Work[Contents]:
    """As `parse`, but a large body is read in a child process, which can be ended."""
    if len(body.inside.data) <= _MOST_IN_PROCESS_BYTES or not body.format.read:
        return parse(body)
    return (
        yield from run_in_child(parse, replace(body, sent=b"", inside=parsed_part(body.inside)))
    )


def preface(body: Body) -> str:
    """The text of the headers that lie in front of the body."""
    return outline(body.headers) + "\n\n" if len(body.headers) else ""


def parsed_part(source: Source) -> Source:
    """The start of a source, up to the limit of what is parsed."""
    if len(source.data) <= MAX_PARSED_BYTES:
        return source
    return replace(source, data=source.data[:MAX_PARSED_BYTES], whole=False)


def _read(read: Reader, source: Source, builder: Builder) -> None:
    try:
        read(source, builder)
    except RecursionError:
        raise PastLimit(f"it is nested more than {MAX_DECODED_DEPTH} levels deep") from None


def _copy(tree: Tree, parent: int, builder: Builder) -> None:
    """Adds everything below `parent` to the builder."""
    for field in tree.children(parent):
        name, kind, shape = tree.names[field], tree.kinds[field], tree.shape(field)
        if shape.is_branch:
            builder.open(name, kind, shape)
            _copy(tree, field, builder)
            builder.close()
        else:
            builder.add(name, tree.values[field], kind, shape)

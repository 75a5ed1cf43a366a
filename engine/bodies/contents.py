"""Reads the fields of an unwrapped body. For a large one, call it through `apart`."""

from dataclasses import dataclass, replace

from engine.bodies.body import Body
from engine.bodies.builder import Builder
from engine.bodies.format import Reader, Source
from engine.bodies.problems import Cut, Damaged, PastLimit
from engine.bodies.records import find_tables
from engine.bodies.tree import TOP, Tree
from engine.model.limits import MAX_DECODED_DEPTH, MAX_PARSED_BYTES


@dataclass
class Contents:
    tree: Tree
    readable: str | None = None  # the text that the format's reader made
    problem: str = ""


def parse(body: Body, tables: bool = True) -> Contents:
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
    tree = builder.finish()
    if tables and not tree.tables:
        tree.tables = find_tables(tree)
    return Contents(tree, builder.readable, problem)


def parsed_part(source: Source) -> Source:
    if len(source.data) <= MAX_PARSED_BYTES:
        return source
    return replace(source, data=source.data[:MAX_PARSED_BYTES], whole=False)


def _read(read: Reader, source: Source, builder: Builder) -> None:
    try:
        read(source, builder)
    except RecursionError:
        raise PastLimit(f"it is nested more than {MAX_DECODED_DEPTH} levels deep") from None


def _copy(tree: Tree, parent: int, builder: Builder) -> None:
    for field in tree.children(parent):
        name, kind, shape = tree.names[field], tree.kinds[field], tree.shape(field)
        if shape.is_branch:
            builder.open(name, kind, shape)
            _copy(tree, field, builder)
            builder.close()
        else:
            builder.add(name, tree.values[field], kind, shape)

"""The inspector's readable view of a body, for the terminal."""

from collections.abc import Iterable, Iterator

import click

from engine.bodies import Choice, Reading, View, parse, read
from engine.bodies.hexdump import HexPages
from engine.bodies.outline import outline, summary
from engine.bodies.text.marks import marked
from engine.bodies.tree import TOP, Tree
from engine.model.wording import counted
from explorer.cli.common.output import Output
from explorer.cli.common.tables import table
from explorer.text.wording import one_line, size_text


def write_decoded(
    output: Output,
    data: bytes,
    content_type: str | None,
    format: str | None,
    encoding: str | None,
    view: str | None,
    invisible: bool,
) -> None:
    """Prints what a body is, and then the chosen view of it or the usual ones."""
    reading = read(data, content_type, Choice(format, encoding))
    if view in (View.TREE, View.TABLE) and not reading.contents:
        reading = Reading(reading.body, parse(reading.body))
    if view and view not in reading.views:
        offered = ", ".join(each for each in reading.views if each is not View.IMAGE)
        raise click.ClickException(f"This body has no {view} view, only: {offered}.")
    body = reading.body
    pieces = (
        marked(piece, invisible and each is View.TEXT)
        for each in ([View(view)] if view else _default_views(reading))
        for piece in _pieces(reading, each)
    )
    if output.as_json:
        details = {"trail": body.trail, "encoding": body.encoding_title or None, "size": len(data)}
        output.record({**details, "notes": reading.notes, "text": "".join(pieces)})
        return
    heading = (" > ".join(body.trail), body.encoding_title, size_text(len(data)))
    output.lines(", ".join(filter(None, heading)), *reading.notes, "")
    last = "\n"
    for piece in filter(None, pieces):
        output.text(piece)
        last = piece[-1]
    output.text("" if last == "\n" else "\n")


def _default_views(reading: Reading) -> list[View]:
    """The inspector's first view, and what only a click would show there."""
    format = reading.body.format
    views = [View.TABLE] if reading.first_view is View.TABLE else []
    if View.TEXT in reading.views:
        views.append(View.TEXT)
    unread = not format.read or (reading.contents and reading.contents.problem)
    return [*views, View.HEX] if unread and not format.is_text else views


def _pieces(reading: Reading, view: View) -> Iterable[str]:
    match view:
        case View.HEX:
            return HexPages(reading.body.inside.data)
        case View.TREE:
            return [outline(reading.tree)]
        case View.TABLE:
            return _tables(reading.tree)
    return reading.pages()


def _tables(tree: Tree) -> Iterator[str]:
    for records in tree.tables:
        rows = (
            ["" if field == TOP else summary(tree, field) for field in records.row(number)]
            for number in range(records.row_count)
        )
        name = "" if records.name == "$" else f"{one_line(records.name)}: "
        yield f"{name}{counted(records.row_count, 'row')}\n"
        yield from (f"{line}\n" for line in table(records.columns, rows))
        yield "\n"

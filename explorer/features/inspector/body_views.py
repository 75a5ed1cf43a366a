"""The views of one body, of which one is in front. Each is filled when it first comes there."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QImage, QResizeEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from engine.bodies import Reading, Syntax, View, read
from engine.bodies.formats.images import pixels
from engine.bodies.hexdump import HexPages
from engine.bodies.pages import Pages, Position
from engine.bodies.problems import Damaged
from explorer.features.inspector.views.fields import FieldView, find_field
from explorer.features.inspector.views.image import ImageView
from explorer.features.inspector.views.records import RecordView
from explorer.features.inspector.views.text import TextView
from explorer.features.inspector.views.tree import TreeView
from explorer.state.tasks import Latest, Tasks

NOTHING = read(b"")
_LONGEST_IMAGE_SIDE = 2048
_WIDE_HEX_COLUMNS = HexPages(b"").row_width


class BodyViews(QStackedWidget):
    """Stacks the text, tree, table, image and hex views of a body, and searches the front one."""

    searched = Signal(str)  # how the search stands

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self.text, self.hex = TextView("Body"), TextView("Hex")
        self.tree, self.table, self.image = TreeView(), RecordView(tasks), ImageView()
        self.views: dict[View, QWidget] = {
            View.TEXT: self.text,
            View.TREE: self.tree,
            View.TABLE: self.table,
            View.IMAGE: self.image,
            View.HEX: self.hex,
        }
        for view in self.views.values():
            self.addWidget(view)
        self.reading, self.view = NOTHING, View.TEXT
        self.indented = True
        self.part = 0  # which table; or in hex, 1 for the bytes within the layers
        self._filled: dict[View, tuple[object, ...]] = {}
        self._preparing, self._drawing, self._finding = (Latest(tasks, self) for _ in range(3))

    def display(self, reading: Reading, view: View, is_another: bool = False) -> None:
        """Brings a view of `reading` to the front.

        Unless it `is_another` body, views keep their place.
        """
        self.reading, self.view = reading, view
        self._finding.cancel()
        self.searched.emit("")
        if is_another:
            self._forget()
            self.part = 1 if view is View.HEX and reading.body.layers else 0
        had_focus = self.currentWidget().hasFocus()
        self.setCurrentWidget(self.views[view])
        if had_focus:
            self.focus_view()
        self._fill()

    def focus_view(self) -> None:
        """Gives the keyboard to the view in front."""
        self.currentWidget().setFocus()

    def reveal_invisible(self, revealing: bool) -> None:
        """Turns the signs for invisible characters on or off, in every view."""
        self.text.reveal_invisible(revealing)
        for view in (self.tree, self.table):
            view.revealing = revealing
            view.viewport().update()

    def search(self, words: str, step: int) -> None:
        """Selects the next match for a `step` of 1, or the one before for -1.

        With 0, as while the user types, the current match counts again.
        """
        view = self.currentWidget()
        self._finding.cancel()
        self.searched.emit("")
        if words and isinstance(view, TextView):
            here = view.search_start(step)
            self._find(partial(view.pages.find, words, here, step < 0), view.select)
        elif words and isinstance(view, FieldView):
            (fields, at), by_name = view.fields_in_order(), view is self.tree
            start = at - 1 if at >= 0 and step == 0 else at
            work = partial(find_field, view.tree, fields, start, words, step < 0, by_name)
            self._find(work, view.select)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fill()

    def _find(self, work: Callable[[], Iterator[object]], select: Callable[..., None]) -> None:
        def found(where: object) -> None:
            self._finding.cancel()
            self.searched.emit("")
            select(where)

        self.searched.emit("Searching…")
        self._finding.run(work, found, lambda: self.searched.emit("Not found"))

    def _forget(self) -> None:
        """Lets go of the last body, which may be large."""
        self._preparing.cancel()
        self._drawing.cancel()
        filled, self._filled, self.part = self._filled, {}, 0
        for view in filled.keys() - {self.view}:
            self._put(view, NOTHING, False)

    def _fill(self) -> None:
        """Fills the view in front, unless it already shows just this."""
        reading, view = self.reading, self.view
        made = reading.contents and (reading.contents.readable or not reading.body.format.is_text)
        shown = {
            View.TEXT: (id(reading.body), bool(made), self.indented),
            View.HEX: (id(reading.body), self.part, self.hex.columns >= _WIDE_HEX_COLUMNS),
            View.TABLE: (id(reading.tree), self.part),
        }.get(view, (id(reading.tree),))
        if self._filled.get(view, ())[:-1] != shown:
            self._put(view, reading, view in self._filled)
            self._filled[view] = (*shown, reading)  # held, so that those ids are not used again

    def _put(self, view: View, reading: Reading, keep_place: bool) -> None:
        body, tree = reading.body, reading.tree
        if view is View.TEXT:
            top = self.text.top if keep_place else Position(0, 0)
            self._put_text(reading.pages(self.indented), body.format.syntax, top)
        elif view is View.HEX:
            data = body.inside.data if self.part else body.sent
            pages = HexPages(data, 16 if self.hex.columns >= _WIDE_HEX_COLUMNS else 8)
            old = self.hex.pages
            at = old.offset(self.hex.top) if keep_place and isinstance(old, HexPages) else 0
            self.hex.display(pages, Syntax.HEX, pages.span(at if at < len(data) else 0)[0])
        elif view is View.TREE:
            self.tree.display(tree)
        elif view is View.TABLE:
            self.table.display(tree, tree.tables[self.part] if tree.tables else None)
        else:
            self.image.display(QImage(), "")
            if body.format.view is View.IMAGE:
                self._drawing.run(lambda: [_picture(reading)], lambda it: self.image.display(*it))

    def _put_text(self, pages: Pages, syntax: Syntax, top: Position) -> None:
        self.text.display(pages, syntax, top)
        self._preparing.cancel()
        if pages.ready < pages.count:
            self._preparing.run(pages.prepare, lambda _: None, self.text.catch_up)


def _picture(reading: Reading) -> tuple[QImage, str]:
    try:
        picture = pixels(reading.body.inside.data, _LONGEST_IMAGE_SIDE)
    except Damaged as problem:
        return QImage(), problem.sentence("image")
    image = QImage(picture.rgba, picture.width, picture.height, QImage.Format.Format_RGBA8888)
    tree = reading.tree
    kind = tree.values[1] if len(tree) > 1 else ""
    size = f"{kind}  {picture.full_width:,} × {picture.full_height:,} pixels"
    return image.copy(), size if reading.notes else f"{size}  {picture.problem}".strip()

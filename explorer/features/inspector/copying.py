"""Copying from a body. It takes the body's own characters, never what stands for them on screen."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu

from engine.bodies import Reading, View
from engine.bodies.hexdump import HexPages
from engine.bodies.outline import outline
from engine.bodies.text import charsets
from engine.bodies.tree import Tree
from engine.query.paths import Walker, field_at
from engine.query.values import plain
from explorer.features.inspector.body_views import BodyViews
from explorer.features.inspector.field_menu import add_list_commands
from explorer.features.inspector.views.fields import FieldView
from explorer.features.inspector.views.text import TextView
from explorer.state.workspace import Workspace
from explorer.widgets.basics import attach_menu
from explorer.widgets.icons import icon


class Copier(QObject):
    """Gives the views of a body their Copy commands and their context menus."""

    def __init__(self, stack: BodyViews, workspace: Workspace) -> None:
        super().__init__(stack)
        self._stack = stack
        self._workspace = workspace
        for view in (stack.text, stack.hex, stack.tree, stack.table):
            view.copy_asked.connect(self.copy_selection)
            attach_menu(view, self._fill_menu)

    def copy_body(self) -> None:
        """Copies the whole body: as a picture, as hex digits or as text, according to the view."""
        stack = self._stack
        reading, pages = stack.reading, stack.hex.pages
        if stack.view is View.IMAGE:
            QGuiApplication.clipboard().setImage(stack.image.image)
        elif stack.view is View.HEX and isinstance(pages, HexPages):
            self._copy(lambda: pages.data.hex(" "), "body")
        else:
            self._copy(lambda: _whole_text(reading), "body")

    def copy_selection(self) -> None:
        """Copies the selected text or bytes, or the current field's value."""
        view = self._stack.currentWidget()
        if isinstance(view, TextView) and view.selection[0] != view.selection[1]:
            pages, (first, last) = view.pages, view.selection
            if isinstance(pages, HexPages):
                digits = memoryview(pages.data)[pages.offset(first) : pages.offset(last)]
                self._copy(lambda: digits.hex(" "), "bytes")
            else:
                self._copy(lambda: pages.between(first, last), "selection")
        elif isinstance(view, FieldView) and (field := view.current_field()) is not None:
            tree = view.tree
            self._copy(lambda: _value_text(tree, field), "value")

    def _copy(self, text: Callable[[], str], what: str) -> None:
        def put(text: str) -> None:
            QGuiApplication.clipboard().setText(text)
            self._workspace.said.emit(f"Copied the {what}.")

        self._workspace.tasks.run(lambda: charsets.INVALID.sub("\ufffd", text()), put, owner=self)

    def _fill_menu(self, menu: QMenu) -> None:
        view = self._stack.currentWidget()
        if isinstance(view, TextView):
            copy = menu.addAction(icon("copy"), "&Copy", self.copy_selection)
            copy.setEnabled(view.selection[0] != view.selection[1])
            menu.addAction("Select &All", view.select_all)
            menu.addAction("Copy the &Whole Body", self.copy_body)
        elif isinstance(view, FieldView) and (field := view.current_field()) is not None:
            tree, tree_view = view.tree, self._stack.tree
            menu.addAction(icon("copy"), "Copy &Value", self.copy_selection)
            menu.addAction(
                icon("copy"),
                "Copy &Path",
                lambda: self._copy(lambda: str(field_at(tree, field)), "path"),
            )
            if not tree.shape(field).is_branch:
                walker = Walker(tree, self._stack.reading.body)
                add_list_commands(
                    menu,
                    self._workspace,
                    lambda: (field_at(tree, field), plain(walker.value(field))),
                )
            elif view is tree_view:
                menu.addSeparator()
                menu.addAction("&Expand All", lambda: tree_view.expand(field, wholly=True))
                menu.addAction("C&ollapse", lambda: tree_view.collapse(field))


def _whole_text(reading: Reading) -> str:
    source = reading.body.inside
    if reading.body.format.is_text:
        return source.data.decode(source.encoding, charsets.KEEP_INVALID).removeprefix(charsets.BOM)
    return "".join(reading.pages())


def _value_text(tree: Tree, field: int) -> str:
    return outline(tree, field) if tree.shape(field).is_branch else tree.values[field]

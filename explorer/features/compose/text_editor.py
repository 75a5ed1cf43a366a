"""The box in which a body is typed, which colours and indents it as the inspector does."""

from collections import deque
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QTextBlock, QTextCursor, QTextLayout
from PySide6.QtWidgets import QPlainTextEdit, QPushButton

from engine.bodies import Syntax
from engine.bodies.pages import PAGE_SIZE
from engine.operations.reformatting import INDENTABLE, indented
from explorer.features.inspector.views.wrapping import ColorSpan, color_spans
from explorer.state.tasks import Failed, Tasks
from explorer.widgets.basics import delay
from explorer.widgets.theme import THEME, fixed_font

_LONGEST_COLORED_LINE = PAGE_SIZE // 4  # Qt lays a line out anew for each key, colour by colour
_PIECE_CHARACTERS = 2**15  # Qt takes a few milliseconds for their lines


class TextEditor(QPlainTextEdit):
    """A box for typing a body, which alters none of the characters that are typed.

    Only the lines in view are coloured, and a long text is put in piece by piece, so its length
    stalls nothing.
    """

    syntax_changed = Signal()

    def __init__(self, hint: str) -> None:
        super().__init__()
        self.setFont(fixed_font())
        self.setPlaceholderText(hint)
        self.setAccessibleName("Body")
        self.setTabChangesFocus(True)
        self.syntax = Syntax.PLAIN
        self._colored: object = None  # what the present colours were worked out from
        self._coloring = delay(self, self._color)
        self._pieces: deque[str] = deque()  # that are still to be put in
        self._filling = delay(self, self._add_piece)
        self.updateRequest.connect(self._color_soon)
        self.textChanged.connect(self._recolor)
        THEME.changed.connect(self._recolor)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if enter and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")  # Qt would insert U+2028
        else:
            super().keyPressEvent(event)

    def typed(self, line_end: str = "\n") -> str:
        """The text, with each line ended by `line_end`."""
        while self._pieces:
            self._add_piece()
        # `toPlainText` would turn no-break spaces into spaces.
        return self.document().toRawText().replace("\u2029", line_end)

    def beginning(self, length: int) -> str:
        """The first characters of the text."""
        cursor = QTextCursor(self.document())
        end = min(length, self.document().characterCount() - 1)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        return cursor.selectedText().replace("\u2029", "\n")

    def set_syntax(self, syntax: Syntax) -> None:
        """Says how the text is to be coloured and indented."""
        if syntax is not self.syntax:
            self.syntax = syntax
            self._recolor()
            self.syntax_changed.emit()

    def load(self, text: str) -> None:
        """Starts over with this text, and nothing to undo."""
        self.setUndoRedoEnabled(False)
        self.retype(text)

    def retype(self, text: str) -> None:
        """Replaces the whole text, in one step that can be undone."""
        self._pieces = deque(_in_pieces(text))
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.removeSelectedText()
        self._put_piece(cursor)
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def _add_piece(self) -> None:
        cursor = QTextCursor(self.document())
        cursor.joinPreviousEditBlock()
        cursor.movePosition(QTextCursor.MoveOperation.End)
        self._put_piece(cursor)

    def _put_piece(self, cursor: QTextCursor) -> None:
        """Ends the cursor's edit with the next piece. Nobody can type until the last is in."""
        cursor.insertText(self._pieces.popleft())
        cursor.endEditBlock()
        if not self.isUndoRedoEnabled():  # it is being loaded, and not edited
            self.document().setModified(False)
        self.setReadOnly(bool(self._pieces))
        if self._pieces:
            self._filling.start()
        else:
            self._filling.stop()
            self.setUndoRedoEnabled(True)

    def _recolor(self) -> None:
        self._colored = None
        self._color_soon()

    def _color_soon(self) -> None:
        self._coloring.start()

    def _lines_in_view(self) -> Iterator[QTextBlock]:
        block, top = self.firstVisibleBlock(), self.contentOffset().y()
        while block.isValid() and top < self.viewport().height():
            yield block
            top += self.blockBoundingRect(block).height()
            block = block.next()

    def _color(self) -> None:
        blocks = list(self._lines_in_view())
        in_view = [block.blockNumber() for block in blocks]
        if in_view == self._colored:
            return
        self._colored = in_view
        lines = [each.text() if each.length() <= _LONGEST_COLORED_LINE else "" for each in blocks]
        spans, start = color_spans("\n".join(lines)[:PAGE_SIZE], self.syntax), 0
        for block, line in zip(blocks, lines, strict=True):
            formats = _formats(line, start, spans)
            if formats or block.layout().formats():
                block.layout().setFormats(formats)
                self.document().markContentsDirty(block.position(), block.length())
            start += len(line) + 1


class IndentButton(QPushButton):
    """Indents an editor's text on request. It shows only for JSON and XML."""

    def __init__(self, editor: TextEditor, tasks: Tasks, failed: Failed) -> None:
        super().__init__("&Indent")
        self._editor = editor
        self._tasks = tasks
        self._failed = failed
        self.setAutoDefault(False)
        self.setToolTip("The body is then sent as you see it. Ctrl+Z takes the indenting back.")
        self.clicked.connect(self._indent)
        editor.syntax_changed.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        self.setVisible(self._editor.syntax in INDENTABLE)

    def _indent(self) -> None:
        editor, text, syntax = self._editor, self._editor.typed(), self._editor.syntax

        def show(result: str) -> None:
            if editor.typed() == text != result:  # the user may have typed on meanwhile
                editor.retype(result)

        editor.setFocus()
        self._tasks.run(lambda: indented(text, syntax), show, self._failed, self)


def _in_pieces(text: str) -> Iterator[str]:
    """The text in at least one piece, cut at the ends of lines."""
    start = 0
    while end := text.find("\n", start + _PIECE_CHARACTERS) + 1:
        yield text[start:end]
        start = end
    yield text[start:]


def _formats(line: str, start: int, spans: list[ColorSpan]) -> list[Any]:
    """Qt's formats for a line that begins at `start` in the text of the spans."""
    units = list(accumulate((2 if each > "\uffff" else 1 for each in line), initial=0))
    formats = []
    for first, last, color in spans:
        first, last = max(first - start, 0), min(last - start, len(line))
        if first < last:
            colored: Any = QTextLayout.FormatRange()
            colored.start, colored.length = units[first], units[last] - units[first]
            colored.format.setForeground(QColor(getattr(THEME.colors, color)))
            formats.append(colored)
    return formats

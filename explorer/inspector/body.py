"""The body, as text or hex. Copying and saving use the message itself, never what is on screen."""

from PySide6.QtGui import QGuiApplication, QTextOption
from PySide6.QtWidgets import QButtonGroup, QPlainTextEdit, QToolButton, QWidget

from engine import BodyKind, Message
from explorer.commands import Commands
from explorer.inspector.rendering import HEX_PAGE, TEXT_PAGE, Reading, hex_page, text_page
from explorer.look.theme import fixed_font
from explorer.widgets.basics import ElidedLabel, column, label, panel, row, tool_button
from explorer.widgets.notices import EmptyState
from explorer.wording import one_line, size_text


class BodyView(QWidget):
    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self._reading = Reading(b"", "", True)
        self._page = 0
        self._wants_hex = False
        self.view = QPlainTextEdit()
        self.view.setReadOnly(True)
        self.view.setAccessibleName("Body")
        self.view.setFont(fixed_font())
        self.view.setUndoRedoEnabled(False)
        self.view.document().setDocumentMargin(8)
        self.empty = EmptyState(self.view.viewport())
        self.as_text, self.as_hex = QToolButton(), QToolButton()
        modes = QButtonGroup(self)
        for mode, name in ((self.as_text, "Text"), (self.as_hex, "Hex")):
            mode.setText(name)
            mode.setCheckable(True)
            modes.addButton(mode)
            mode.clicked.connect(self._switch)
        self._facts = ElidedLabel("muted")
        self._position = label(role="muted")
        self.last = tool_button("last", "Last page", lambda: self._turn(self._pages()))
        self._pager = panel(
            row(
                tool_button("first", "First page", lambda: self._turn(0)),
                tool_button("previous", "Previous page", lambda: self._turn(self._page - 1)),
                self._position,
                tool_button("next", "Next page", lambda: self._turn(self._page + 1)),
                self.last,
                spacing=0,
            )
        )
        self.copy = tool_button("copy", "Copy the whole body", self._copy)
        save = QToolButton()
        save.setDefaultAction(commands["message.save"])
        tools = (
            row(self.as_text, self.as_hex, spacing=2),
            self._facts,
            self._pager,
            self.copy,
            save,
        )
        self.setLayout(column(row(*tools, margins=(12, 6, 10, 0)), self.view, spacing=0))

    def wait(self, text: str = "") -> None:
        """Shows no body, so that an old one is never taken for the new message's."""
        self._reading = Reading(b"", "", True)
        self._facts.setText("")
        self._turn(0)
        if text:
            self.empty.say("message", "The body is not available", text)
        else:
            self.empty.hide()

    def display(self, message: Message, reading: Reading) -> None:
        self._reading = reading
        facts = [size_text(message.size), one_line(message.content_type or "no content type")]
        if not (reading.exact or reading.text):
            facts.append(f"not {one_line(message.charset)} text")
        self._facts.setText("  ·  ".join(facts))
        (self.as_hex if self._wants_hex or not reading.exact else self.as_text).setChecked(True)
        self._turn(0)
        if message.body:
            self.empty.hide()
        else:
            title = "No body" if message.kind is BodyKind.NONE else "The body is empty"
            self.empty.say("message", title, "All that this message says is under Properties.")

    def _switch(self) -> None:
        self._wants_hex = self.as_hex.isChecked()
        self._turn(0)

    def _pages(self) -> int:
        if self.as_hex.isChecked():
            return -(-len(self._reading.body) // HEX_PAGE)
        return -(-len(self._reading.text or self._reading.body) // TEXT_PAGE)

    def _turn(self, page: int) -> None:
        pages, reading = self._pages(), self._reading
        self._page = page = max(0, min(page, pages - 1))
        self._pager.setVisible(pages > 1)
        self._position.setText(f"Page {page + 1:,} of {pages:,}")
        self.view.clear()
        if self.as_hex.isChecked():
            self.view.setWordWrapMode(QTextOption.WrapMode.NoWrap)
            self.view.setPlainText(hex_page(reading.body, page))
        else:
            self.view.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere)
            self.view.setPlainText(text_page(reading, page))

    def _copy(self) -> None:
        reading = self._reading
        as_text = self.as_text.isChecked() and reading.text
        QGuiApplication.clipboard().setText(reading.text if as_text else reading.body.hex(" "))

"""The body of a message that is being written."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QStackedWidget, QWidget

from engine import InvalidMessage
from engine.bodies import Syntax
from engine.bodies.body import format_of_text
from engine.bodies.format import SAMPLE_BYTES
from engine.files import read_body
from engine.model.message import OBJECT_TYPE, Body
from engine.model.typed_text import parse_value
from explorer.features.compose.text_editor import IndentButton, TextEditor
from explorer.state.tasks import Failed, Tasks
from explorer.text.wording import size_text
from explorer.widgets.basics import button, column, delay, label, panel, row
from explorer.widgets.fields import Dropdown, Text
from explorer.widgets.file_dialogs import ask_for_file
from explorer.widgets.value_table import Parser, ValueTable

CONTENT_TYPES = (
    "application/json",
    "application/octet-stream",
    "application/xml",
    "text/csv",
    "text/plain; charset=utf-16",
    "text/plain; charset=windows-1252",
)
_KEPT = "Saved bytes"


class BodyEditor(QWidget):
    """Edits a new body of any kind: text, a file, hex bytes, a map or a stream."""

    def __init__(self, tasks: Tasks, failed: Failed) -> None:
        super().__init__()
        self.text = TextEditor("Type the message")
        self.hex = TextEditor("Hex digits, such as 00 ff 1a")
        self.file = Text(hint="Its bytes are sent exactly as they are")
        self.map = ValueTable("field")
        self.stream = ValueTable("value", named=False)
        self._kept = b""
        self._kept_note = label(role="muted", wrap=True)
        file_page = panel(column(row(self.file, button("Browse…", self._browse)), None))
        no_body = panel(
            column(label("The message has only headers and properties.", "muted"), None)
        )
        self._pages: dict[str, QWidget] = {
            "Text": self.text,
            "File": file_page,
            "Hex bytes": self.hex,
            "Map": self.map,
            "Stream": self.stream,
            "Java object file": file_page,
            "None": no_body,
        }
        self.kind = Dropdown({name: name for name in self._pages})
        self.kind.setAccessibleName("Kind of body")
        self.content_type = Text(hint="Content type (optional)", blank=None, choices=CONTENT_TYPES)
        self.line_end = Dropdown({"LF": "\n", "CRLF": "\r\n"})
        self.line_end.setToolTip("How lines end")
        self._pages[_KEPT] = panel(column(self._kept_note, None))  # offered once there are some
        self._stack = QStackedWidget()
        for page in dict.fromkeys(self._pages.values()):
            self._stack.addWidget(page)
        self.indent = IndentButton(self.text, tasks, failed)
        choices = row(self.kind, self.content_type, self.indent, self.line_end)
        self.setLayout(column(choices, self._stack, margins=(0, 12, 0, 0)))
        self.kind.currentTextChanged.connect(self._adapt)
        self._recognising = delay(self, self._recognise)
        self.text.textChanged.connect(self._recognise_soon)
        self.content_type.textChanged.connect(self._recognise_soon)

    def load(self, body: Body, content_type: str | None) -> None:
        """Shows a template's body in the editor for its kind."""
        self.content_type.setText(content_type or "")
        match body:
            case str():
                kind = "Text"
                self.text.load(body)
                self.line_end.setCurrentText("CRLF" if "\r\n" in body else "LF")
            case dict():
                kind = "Map"
                self.map.load(body)
            case list():
                kind = "Stream"
                self.stream.load(body)
            case None:
                kind = "None"
            case _:
                kind, self._kept = _KEPT, bytes(body)
                self._kept_note.setText(f"{size_text(len(body))}, sent exactly as it was saved.")
                if self.kind.findText(_KEPT) < 0:
                    self.kind.addItem(_KEPT)
        self.kind.setCurrentText(kind)

    def reader(self, parse: Parser) -> tuple[Callable[[], Body], str | None]:
        """Returns a function that gives the body on a worker, and the content type."""
        kind, body = self.kind.currentText(), None
        content_type = self.content_type.value() if self.content_type.isEnabled() else None
        if kind in ("File", "Java object file"):
            if not (name := self.file.text()):
                raise InvalidMessage("Choose the file to send.")
            return lambda: read_body(Path(name)), content_type if kind == "File" else OBJECT_TYPE
        readers: dict[str, Callable[[], Body]] = {
            "Text": lambda: self.text.typed(self.line_end.value()),
            "Hex bytes": lambda: parse_value("bytes", self.hex.toPlainText(), "The body"),
            "Map": lambda: self.map.as_dict(parse),
            "Stream": lambda: self.stream.as_list(parse),
            _KEPT: lambda: self._kept,
        }
        if kind in readers:
            body = readers[kind]()
        return lambda: body, content_type

    def _adapt(self, kind: str) -> None:
        self._stack.setCurrentWidget(self._pages[kind])
        self.content_type.setEnabled(kind in ("Text", "File", "Hex bytes", _KEPT))
        self.line_end.setVisible(kind == "Text")
        self._recognise()

    def _recognise_soon(self) -> None:
        self._recognising.start()

    def _recognise(self) -> None:
        format = format_of_text(self.text.beginning(SAMPLE_BYTES), self.content_type.text())
        is_text = format.is_text and self.kind.currentText() == "Text"
        self.text.set_syntax(format.syntax if is_text else Syntax.PLAIN)

    def _browse(self) -> None:
        ask_for_file(self, "File to Send", lambda path: self.file.setText(str(path)))

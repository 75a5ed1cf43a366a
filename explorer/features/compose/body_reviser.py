"""The body of a message that is being edited: its text, or a file to take its place."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QTextCursor, QTextDocument
from PySide6.QtWidgets import QStackedWidget, QWidget

from engine import Message
from engine.bodies import Body, Choice, Syntax, editing, unwrap
from engine.bodies.editing import EditableText, EditableValues
from engine.bodies.formats.plain import TEXT
from engine.bodies.text.charsets import INVALID
from engine.files import read_body, save_body
from engine.operations.reformatting import unfold
from explorer.features.compose.body_editor import CONTENT_TYPES
from explorer.features.compose.text_editor import IndentButton, TextEditor
from explorer.state.tasks import Failed
from explorer.state.workspace import Workspace
from explorer.text.wording import size_text
from explorer.widgets import fields
from explorer.widgets.basics import button, column, label, panel, row
from explorer.widgets.file_dialogs import ask_for_file

_LINE_ENDS = {"\n": "LF", "\r\n": "CRLF", "\r": "CR", "\x85": "NEL"}
_MOST_EXPLAINED_SIGNS = 8


class Original:
    """A message, decoded and made ready for editing. Make it on a worker."""

    def __init__(self, message: Message, choice: Choice) -> None:
        self.message = message
        self.body = unwrap(message.body, message.body_type, choice)
        values = EditableValues.of(message)
        self.obstacle = "" if values else editing.obstacle(self.body)
        self.editable = values or (None if self.obstacle else EditableText(self.body))
        self.choice = choice
        if isinstance(self.editable, EditableText) and not self.body.format.is_text:
            # Text with stray bytes is described and compared as text, and not in hex.
            self.body.format = TEXT
            self.choice = Choice(TEXT.id, self.body.inside.encoding)
        self.summary = _summary(self.body, self.editable)
        self.syntax = Syntax.JSON if values else self.body.format.syntax
        self.text = self.editable.text if self.editable else ""
        self.unfolded = unfold(self.text, self.syntax) if self.editable else None


class BodyReviser(QWidget):
    """Edits the text of an existing body, or replaces the body with a file."""

    def __init__(self, workspace: Workspace, original: Original, failed: Failed) -> None:
        super().__init__()
        self._workspace = workspace
        self._original = original
        self._failed = failed
        editable, layers = original.editable, original.body.layers
        self.text = TextEditor("The body is empty")
        self.text.load(original.unfolded.text if original.unfolded else original.text)
        self.indent = IndentButton(self.text, workspace.decoding, failed)
        self.fold = fields.Switch("Send it on o&ne line, as it came", on=True)
        self.fold.setToolTip("It is indented here only to be read and edited.")
        self.file = fields.Text(hint="Without one, the body stays as it is")
        self.file.setAccessibleName("File")
        names = ", ".join(layer.name for layer in layers)
        self.rewrap = fields.Switch(f"&Put the layers back around it: {names}", on=True)
        self.source = fields.Dropdown({"Edit the text": True, "Replace from a file": False})
        self.source.setAccessibleName("Source of the body")
        self.content_type = fields.Text(
            original.message.content_type, "Content type (optional)", None, CONTENT_TYPES
        )
        self.summary = label(original.summary, "muted", wrap=True)
        advice = f"{original.obstacle} Save it, change it elsewhere, and choose the result."
        self.advice = label(advice.strip(), wrap=True)
        save = button("Sa&ve Unwrapped Body…" if layers else "Sa&ve Body…", self._ask_to_save)
        choosing = row(self.file, button("Bro&wse…", self._browse))
        stack = QStackedWidget()
        stack.addWidget(self.text)
        stack.addWidget(panel(column(self.advice, row(save, None), choosing, self.rewrap, None)))
        top = row(self.source, self.content_type, self.fold, self.indent)
        self.setLayout(column(top, stack, self.summary, margins=(0, 12, 0, 0)))
        self.rewrap.setVisible(bool(layers))
        self.source.currentIndexChanged.connect(stack.setCurrentIndex)
        self.source.setCurrentIndex(0 if editable else 1)
        self.source.setEnabled(bool(editable))
        self.source.currentIndexChanged.connect(self._adapt)
        self._adapt()

    def current_field(self) -> QWidget:
        """The field that should have the focus: the text, or the file's name."""
        return self.text if self.source.value() else self.file

    def reader(self) -> Callable[[], bytes]:
        """Returns a function that gives the new body on a worker."""
        body, editable, name = self._original.body, self._original.editable, self.file.text()
        if editable and self.source.value():
            typed = self.text.typed()
            unfolded = self._original.unfolded if self.fold.value() else None
            return lambda: editable.body_with(unfolded.folded(typed) if unfolded else typed)
        if not name:
            return lambda: body.sent
        if self.rewrap.value():
            return lambda: editing.rewrapped(body, read_body(Path(name)))
        return lambda: read_body(Path(name))

    def new_content_type(self) -> str | None:
        """The content type as it was typed, or exactly the original's if that is unchanged."""
        own = self._original.message.content_type
        return own if self.content_type.text() == (own or "") else self.content_type.value()

    def point_at(self, character: str) -> None:
        """Selects the first place where the text has this character."""
        self.text.moveCursor(QTextCursor.MoveOperation.Start)
        self.text.find(character, QTextDocument.FindFlag.FindCaseSensitively)
        self.text.setFocus()

    def _adapt(self) -> None:
        is_typed, is_unfolded = self.source.value(), bool(self._original.unfolded)
        self.text.set_syntax(self._original.syntax if is_typed else Syntax.PLAIN)
        self.fold.setVisible(is_typed and is_unfolded)
        if is_unfolded:
            self.indent.hide()

    def _browse(self) -> None:
        ask_for_file(self, "New Body", lambda path: self.file.setText(str(path)))

    def _ask_to_save(self) -> None:
        ask_for_file(self, "Save Body", self._save, new_name="body.bin")

    def _save(self, path: Path) -> None:
        def saved(_: None) -> None:
            self.file.setText(str(path))
            self._workspace.said.emit(f"Saved the body to {path}")

        data = self._original.body.inside.data
        self._workspace.tasks.run(lambda: save_body(path, data), saved, self._failed, self)


def _summary(body: Body, editable: EditableText | EditableValues | None) -> str:
    details = [" → ".join(body.trail), size_text(len(body.inside.data))]
    if not editable:
        return " · ".join(details)
    if isinstance(editable, EditableValues):
        return " · ".join([*details, "as JSON, with bytes in hex"])
    details += [body.encoding_title, " and ".join(_LINE_ENDS[end] for end in editable.line_ends)]
    signs = [f"{sign} is {_name(character)}" for sign, character in editable.stand_ins.items()]
    more = ["…"] if len(signs) > _MOST_EXPLAINED_SIGNS else []
    return " · ".join(filter(None, [*details, ", ".join(signs[:_MOST_EXPLAINED_SIGNS] + more)]))


def _name(character: str) -> str:
    code = ord(character)
    return f"the invalid byte {code & 0xFF:02X}" if INVALID.match(character) else f"U+{code:04X}"

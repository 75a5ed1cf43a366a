"""The Body tab: what the body is, the choice of a view, and the tools that go with it."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QButtonGroup, QComboBox, QLineEdit, QToolButton, QWidget

from engine import BodyKind, Message, MessagingError
from engine.bodies import AUTOMATIC, Choice, Reading, Syntax, View
from engine.bodies.contents import parse_aside
from engine.bodies.hexdump import HexPages
from engine.bodies.reading import is_long_text
from explorer.features.inspector.body_views import NOTHING, BodyViews
from explorer.features.inspector.copying import Copier
from explorer.features.inspector.overrides import OverrideMenu
from explorer.shared.loading import readings, whole_message
from explorer.state.commands import Commands
from explorer.state.tasks import Latest
from explorer.state.workspace import Shown, Workspace
from explorer.text.wording import one_line, size_text
from explorer.widgets.basics import (
    ElidedLabel,
    column,
    delay,
    label,
    plain_tip,
    row,
    search_box,
    tool_button,
)
from explorer.widgets.notices import Banner, EmptyState

_BLANKING_MILLISECONDS = 60  # a body that comes sooner replaces the last one without a blink


class FindBar(QWidget):
    """The strip in which one types what to find in a text. It is hidden until `start`."""

    asked = Signal(int)  # 1 for the next, -1 for the one before, 0 while typing
    closed = Signal()

    def __init__(self, hint: str) -> None:
        super().__init__()
        self.words = search_box(hint)
        self.outcome = label(role="muted")
        self.setLayout(
            row(
                self.words,
                self.outcome,
                tool_button("up", "Find the one before (Shift+Enter)", lambda: self.asked.emit(-1)),
                tool_button("down", "Find the next (Enter)", lambda: self.asked.emit(1)),
                tool_button("close", "Close (Esc)", self._close),
                spacing=4,
                margins=(12, 4, 10, 2),
            )
        )
        self.words.textChanged.connect(self._typed)
        self.hide()

    def start(self) -> None:
        """Shows the strip, ready for typing."""
        self.show()
        self.words.selectAll()
        self.words.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._close()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_F3):
            self.asked.emit(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        else:
            event.ignore()

    def _typed(self) -> None:
        self.asked.emit(0)

    def _close(self) -> None:
        self.hide()
        self.closed.emit()


class BodyView(QWidget):
    """Loads the shown message's body on a worker, and shows it under a bar of tools."""

    message_read = Signal(object)  # the shown message, with its body

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self._message: Message | None = None
        self._is_another = False
        self._preferred: dict[str, View] = {}  # what the user last chose for each format
        self._loading = Latest(workspace.decoding, self)
        self._blanking = delay(self, self._show_waiting, _BLANKING_MILLISECONDS)
        self.stack = stack = BodyViews(workspace.decoding)
        self.empty = EmptyState(stack)
        self.notes = Banner("note")
        self.find_bar = FindBar("Find in the whole body")
        self.trail = ElidedLabel("muted")
        self.modes = {view: self._mode_button(view) for view in View}
        modes = QButtonGroup(self)
        for mode in self.modes.values():
            modes.addButton(mode)
        self.overrides = OverrideMenu(self)
        self.read_as = QToolButton()
        self.read_as.setText("Read As")
        self.read_as.setToolTip("Choose another format or encoding")
        self.read_as.setMenu(self.overrides)
        self.read_as.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.part = QComboBox()
        self.part.setAccessibleName("Part")
        self.part.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.part.setMaximumWidth(180)
        self.offset = QLineEdit()
        self.offset.setPlaceholderText("Go to offset")
        self.offset.setAccessibleName("Go to offset")
        self.offset.setToolTip("In hex, as on the left. For a decimal offset, write #1000.")
        self.offset.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 13)
        self.indent = tool_button("indent", "Indent", self._indent, checked=True)
        self.invisible = tool_button(
            "invisible", "Show invisible characters and invalid bytes", self._reveal, checked=False
        )
        self.search = tool_button("search", "Find in the body (Ctrl+F)", self.find_bar.start)
        self.copy = tool_button("copy", "Copy the whole body", Copier(stack, workspace).copy_body)
        save = QToolButton()
        save.setDefaultAction(commands["message.save"])
        tools = row(
            self.read_as, self.indent, self.invisible, self.search, self.copy, save, spacing=0
        )
        for worded in (*self.modes.values(), self.read_as):  # the trail is what gives way
            worded.setMinimumWidth(worded.fontMetrics().horizontalAdvance(worded.text()) + 18)
        views = row(*self.modes.values(), spacing=0)
        bar = row(views, self.trail, self.part, self.offset, tools, margins=(10, 5, 8, 3))
        self.setLayout(column(bar, self.find_bar, self.notes, stack, spacing=0))
        self.overrides.chosen.connect(self._override)
        self.part.activated.connect(self._choose_part)
        self.offset.returnPressed.connect(self._go_to_offset)
        self.find_bar.asked.connect(self._find)
        self.find_bar.closed.connect(stack.focus_view)
        stack.searched.connect(self.find_bar.outcome.setText)

    def load(self, shown: Shown | None, choice: Choice | None = None) -> None:
        """Starts reading a body, as `choice` says or else as is remembered for its queue."""
        self._loading.cancel()
        self._message, self._is_another = None, True
        self.stack.reading = NOTHING  # so that the last body is never copied as this one's
        if shown is None:
            self._show_waiting()
            return
        remembered = self._workspace.choice(shown.open_node, shown.address)
        self.overrides.choice = chosen = choice or remembered
        self.overrides.remembered = chosen == remembered != AUTOMATIC
        self._blanking.start()

        def work() -> Iterator[tuple[Message, Reading] | None]:
            message = whole_message(shown)
            return ((message, each) if each else None for each in readings(message, chosen))

        self._loading.run(work, self._show_loaded, failed=self._show_failure)

    def _mode_button(self, view: View) -> QToolButton:
        mode = QToolButton()
        mode.setText(view.capitalize())
        mode.setCheckable(True)
        mode.clicked.connect(partial(self._choose_view, view))
        return mode

    def _show_loaded(self, loaded: tuple[Message, Reading]) -> None:
        self._message, reading = loaded
        preferred = self._preferred.get(reading.body.format.id)
        self._show(
            reading, preferred if preferred and preferred in reading.views else reading.first_view
        )
        self.message_read.emit(self._message)

    def _show_failure(self, error: MessagingError) -> None:
        if self._message:  # its bytes, at least, can be shown
            self.notes.say(error)
        else:
            self._show_waiting()
            self.empty.say("message", "The body is not available", str(error))

    def _show_waiting(self) -> None:
        self._is_another = True
        self._show(NOTHING, View.TEXT)
        self._is_another = True

    def _show(self, reading: Reading, view: View) -> None:
        self._blanking.stop()
        self.stack.display(reading, view, self._is_another)
        self._is_another = False
        body, offered = reading.body, reading.views
        for each, mode in self.modes.items():
            mode.setVisible(each in offered)
        self.modes[view].setChecked(True)
        self.indent.setVisible(
            view is View.TEXT and body.format.syntax in (Syntax.JSON, Syntax.XML)
        )
        self.invisible.setVisible(view not in (View.HEX, View.IMAGE))
        self.search.setVisible(view is not View.IMAGE)
        self.offset.setVisible(view is View.HEX)
        self.notes.say(one_line(" ".join(reading.notes)))
        self._offer_parts(reading, view)
        self._describe(reading, view)
        if view in (View.TREE, View.TABLE) and not reading.contents and is_long_text(body):
            self._read_fields(reading)

    def _describe(self, reading: Reading, view: View) -> None:
        """Writes the line about format, encoding and size, or says why nothing is shown."""
        body, message = reading.body, self._message
        size = size_text(message.size) if message and not message.lacks_body else ""
        if body.layers and body.inside.whole:
            size += f" → {size_text(len(body.inside.data))}"
        trail = " › ".join(body.trail)
        if self.overrides.choice != AUTOMATIC:
            trail += " (chosen)"
        description = (
            "  ·  ".join(filter(None, (trail, body.encoding_title, size))) if message else ""
        )
        self.trail.setText(description)
        declared = message.content_type if message and message.content_type else "none"
        self.trail.setToolTip(plain_tip(f"{description}\nContent type: {one_line(declared)[:300]}"))
        if message and message.lacks_body:
            self.empty.say(
                "message", "The body is not available", "Its headers are under Properties."
            )
        elif message and not message.body:
            title = "No body" if message.kind is BodyKind.NONE else "The body is empty"
            self.empty.say("message", title, "All that this message says is under Properties.")
        elif not message or (not reading.contents and view in (View.TREE, View.TABLE)):
            self.empty.say("temporary", "Reading…", "")
        else:
            self.empty.hide()
        self.empty.raise_()

    def _offer_parts(self, reading: Reading, view: View) -> None:
        """Fills the drop-down of tables, or of the bytes as sent and unwrapped."""
        parts = []
        if view is View.TABLE:
            parts = [
                f"{one_line(each.name)[:60]} ({each.row_count:,})" for each in reading.tree.tables
            ]
        elif view is View.HEX and reading.body.layers:
            parts = ["As sent", "Unwrapped"]
        self.part.clear()
        self.part.addItems(parts)
        self.part.setCurrentIndex(self.stack.part)
        self.part.setVisible(len(parts) > 1)

    def _read_fields(self, reading: Reading) -> None:
        def work() -> Iterator[Reading | None]:
            yield Reading(reading.body, (yield from parse_aside(reading.body)))

        self._loading.run(
            work, lambda full: self._show(full, self.stack.view), failed=self._show_failure
        )

    def _choose_view(self, view: View) -> None:
        self._preferred[self.stack.reading.body.format.id] = view
        self.stack.part = 0
        self._show(self.stack.reading, view)

    def _choose_part(self, part: int) -> None:
        self.stack.part = part
        self._show(self.stack.reading, self.stack.view)

    def _indent(self) -> None:
        self.stack.indented = self.indent.isChecked()
        self._show(self.stack.reading, self.stack.view)

    def _reveal(self) -> None:
        self.stack.reveal_invisible(self.invisible.isChecked())

    def _find(self, step: int) -> None:
        self.stack.search(self.find_bar.words.text(), step)

    def _override(self, choice: Choice, for_queue: bool) -> None:
        if shown := self._workspace.shown:
            if for_queue or self.overrides.remembered:
                self._workspace.remember(shown, choice if for_queue else AUTOMATIC)
            self.load(shown, choice)

    def _go_to_offset(self) -> None:
        text, pages = self.offset.text().strip(), self.stack.hex.pages
        assert isinstance(pages, HexPages)
        try:
            offset = int(text[1:].replace(",", "")) if text.startswith("#") else int(text, 16)
        except ValueError:
            offset = -1
        if 0 <= offset < len(pages.data):
            self.stack.hex.select(pages.span(offset))
            self._workspace.said.emit(f"Byte {offset:,}, which is {offset:x} in hex.")
        else:
            last = max(0, len(pages.data) - 1)
            self._workspace.failed.emit(f"An offset is 0 to {last:x} in hex, or #0 to #{last}.")

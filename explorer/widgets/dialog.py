"""The frame that all dialogs share. None of them runs an event loop of its own."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLayout, QWidget

from explorer.widgets.basics import Item, button, column, label, panel, plain_title, row
from explorer.widgets.notices import Banner


class Dialog(QDialog):
    """A form that stays open, with all that was typed, until its work has succeeded."""

    def __init__(self, parent: QWidget, title: str, verb: str | None) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(plain_title(title))
        self.problem = Banner("error")
        self.ok = button(verb or "", self.submit, "primary")
        self.cancel = button("Cancel" if verb else "Close", self.reject)
        self._buttons = QDialogButtonBox()
        self._buttons.addButton(self.cancel, QDialogButtonBox.ButtonRole.RejectRole)
        if verb:
            self._buttons.addButton(self.ok, QDialogButtonBox.ButtonRole.AcceptRole)
            self.ok.setDefault(True)
        else:
            self.ok.setParent(self)  # so that it goes with the dialog
            self.ok.hide()

    def lay_out(self, *items: Item, footer: tuple[Item, ...] = ()) -> None:
        """Lays out the items, above the banner for errors and the buttons."""
        bottom = row(*footer, None, self._buttons)
        self.setLayout(column(*items, self.problem, bottom, spacing=12, margins=(18, 16, 18, 16)))

    def prefer_size(self, width: int, height: int) -> None:
        """Takes this size, as far as the screen allows."""
        self.resize(QSize(width, height).boundedTo(self.screen().availableSize() * 0.9))

    def event(self, event: QEvent) -> bool:
        """Grows the dialog to fit wrapped text, which Qt's least size leaves out."""
        if event.type() == QEvent.Type.LayoutRequest and (layout := self.layout()):
            needed = layout.totalMinimumHeightForWidth(self.width())
            if self.isVisible() and needed > self.height():
                self.resize(self.width(), needed)
        return super().event(event)

    def submit(self) -> None:
        """Does the dialog's work, when the main button is pressed. Subclasses give it."""

    def done(self, result: int) -> None:
        self._buttons.setEnabled(False)  # the second half of a double click may be on its way
        super().done(result)

    def set_busy(self, busy: bool) -> None:
        """Disables the main button and clears any error, or enables the button again."""
        self.ok.setEnabled(not busy)
        if busy:
            self.problem.say("")

    def fail(self, error: object) -> None:
        """Shows an error, and lets the user try again."""
        self.set_busy(False)
        self.problem.say(error)


class Confirmation(Dialog):
    """A prompt that calls `confirmed` on a yes. If it is `dangerous`, Enter cancels."""

    def __init__(
        self, parent: QWidget, verb: str, confirmed: Callable[[], object], dangerous: bool = True
    ) -> None:
        super().__init__(parent, verb, verb)
        self._confirmed = confirmed
        self.question = label(role="strong", wrap=True)
        self.detail = label(role="muted", wrap=True)
        self.ok.setProperty("role", "danger" if dangerous else "primary")
        self.lay_out(self.question, self.detail)
        default = self.cancel if dangerous else self.ok
        default.setDefault(True)
        default.setFocus()
        self.setMinimumWidth(420)

    def ask(self, question: str, detail: str) -> None:
        """Sets the question, and the explanation beneath it."""
        self.question.setText(question)
        self.detail.setText(detail)

    def submit(self) -> None:
        self.accept()
        self._confirmed()


def form(*rows: tuple[str, QWidget | QLayout], top: int = 0) -> QFormLayout:
    """Lays out fields beside their captions."""
    layout = QFormLayout()
    layout.setContentsMargins(0, top, 0, 0)
    layout.setHorizontalSpacing(14)
    layout.setVerticalSpacing(8)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for caption, field in rows:
        # Qt measures "&To" with kerning and draws it without; the thin space makes up for that.
        layout.addRow(f"{caption}\N{THIN SPACE}" if caption else "", field)
    return layout


def form_page(*rows: tuple[str, QWidget | QLayout]) -> QWidget:
    """A form as a widget, for a tab."""
    return panel(form(*rows, top=12))

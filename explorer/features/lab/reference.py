"""Beneath the explanation: the depths, the Python, and the concept's other names."""

import keyword
import re

from PySide6.QtGui import QColor, QGuiApplication, QSyntaxHighlighter, QTextDocument
from PySide6.QtWidgets import QPlainTextEdit, QTabWidget, QWidget

from explorer.features.lab.controller import LessonController, Phase
from explorer.features.lab.depths import DepthChart
from explorer.widgets.basics import button, column, label, panel, row, scrolled
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.theme import THEME, fixed_font

_MARGINS = (16, 10, 16, 8)
# The groups are named after the theme's colours.
_PYTHON = re.compile(
    r"""(?P<muted>#.*)|(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|(?P<number>\b\d[\d._]*)"""
    rf"|(?P<word>\b(?:{'|'.join(keyword.kwlist)})\b)"
)


class ReferenceTabs(QTabWidget):
    """The Depths, Python and Names tabs."""

    def __init__(self, controller: LessonController) -> None:
        super().__init__()
        self._controller = controller
        self.depths = DepthChart()
        self.code = _listing("The Python of this step")
        self.names = {system: label(wrap=True) for system in ("MSMQ", "JMS", "IBM MQ")}
        whole = row(None, button("Whole Program…", self._show_program), margins=(8, 0, 10, 8))
        names = form(*self.names.items())
        self.addTab(scrolled(panel(column(self.depths, margins=_MARGINS), "surface")), "Depths")
        self.addTab(panel(column(self.code, whole, spacing=4), "surface"), "Python")
        self.addTab(scrolled(panel(column(names, None, margins=_MARGINS), "surface")), "Names")
        controller.charted.connect(self.depths.chart)
        controller.changed.connect(self._follow)

    def _follow(self) -> None:
        controller = self._controller
        if controller.phase is Phase.CLOSED:
            return
        if self.code.toPlainText() != controller.report.code:
            self.code.setPlainText(controller.report.code)
        names = controller.lesson.names
        for widget, name in zip(
            self.names.values(), (names.msmq, names.jms, names.ibm_mq), strict=True
        ):
            widget.setText(name)

    def _show_program(self) -> None:
        self._controller.player_thread.write_program(lambda text: ProgramDialog(self, text).open())


class ProgramDialog(Dialog):
    """Shows a lesson as one Python program, which can be copied."""

    def __init__(self, parent: QWidget, program: str) -> None:
        super().__init__(parent, "The Whole Program", "Copy")
        self._program = program
        listing = _listing("The whole program")
        listing.setPlainText(program)
        self.lay_out(listing)
        self.prefer_size(860, 620)

    def submit(self) -> None:
        QGuiApplication.clipboard().setText(self._program)
        self.accept()


class _Highlighter(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        THEME.changed.connect(self.rehighlight)

    def highlightBlock(self, text: str) -> None:
        for found in _PYTHON.finditer(text):
            color = QColor(getattr(THEME.colors, str(found.lastgroup)))
            self.setFormat(found.start(), len(found[0]), color)


def _listing(name: str) -> QPlainTextEdit:
    listing = QPlainTextEdit()
    listing.setReadOnly(True)
    listing.setAccessibleName(name)
    listing.setFont(fixed_font())
    _Highlighter(listing.document())
    return listing

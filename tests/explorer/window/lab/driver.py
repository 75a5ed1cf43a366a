"""Works the lab's window by clicks and keys."""

from PySide6.QtCore import QPointF
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from explorer.features.lab.captions import captions, status
from explorer.features.lab.controller import Phase
from explorer.features.lab.marks import name_of
from explorer.features.lab.window import LabWindow
from tests.explorer.window.driver import LEFT, PLAIN


class LabDriver:
    def __init__(self, ui):
        self.ui = ui
        self.window = window = ui.until(lambda: ui.window.findChild(LabWindow))
        self.controller, self.playback = window.controller, window.controller.playback
        lesson_view = window.lesson_view
        self.stage, self.controls = lesson_view.stage, lesson_view.controls
        self.narration, self.reference = lesson_view.narration, lesson_view.reference
        window.resize(1280, 720)
        ui.until(lambda: window.lesson_list.cards)

    def press(self, *keys):
        if not self.window.isActiveWindow():
            self.ui.focus(self.window.focusWidget())
        for key in keys:
            QTest.keySequence(QApplication.focusWidget(), QKeySequence(key))

    def reaches(self, phase):
        self.ui.sees(lambda: self.controller.phase, phase)

    def land(self):
        """Cuts the animation short."""
        while self.controller.phase in (Phase.WORKING, Phase.SHOWING):
            self.ui.until(lambda: self.controller.phase is not Phase.WORKING)
            if self.controller.phase is Phase.SHOWING:
                self.press("Right")

    def step(self, times=1):
        for _ in range(times):
            self.press("Right")
            self.land()

    def freeze(self, progress):
        self.reaches(Phase.SHOWING)
        self.press("P")
        self.playback.progress = progress

    def click_at(self, point):
        spot = QPointF(*point) * self.stage.frame().layout.scale
        QTest.mouseClick(self.stage, LEFT, PLAIN, spot.toPoint())

    def choose(self, text):
        self.ui.pick(self.ui.until(QApplication.activePopupWidget), text)

    def do(self, id, text):
        box = self.stage.frame().layout.boxes[id]
        self.click_at((box.center().x(), box.top() + 8))
        self.choose(text)

    def figure(self, id):
        return next(each for each in self.stage.frame().figures if each.id == id)

    def status(self, id):
        return status(self.figure(id))

    def words(self, id):
        return [text.words for text in captions(self.stage.frame().layout, self.figure(id))]

    def token(self, name):
        return next(
            each for each in self.stage.frame().tokens if name_of(each.piece.message) == name
        )

    def row(self, id):
        """The messages that lie in a figure, from left to right."""
        frame = self.stage.frame()
        inside = [each for each in frame.tokens if frame.layout.boxes[id].contains(*each.at)]
        return [name_of(each.piece.message) for each in sorted(inside, key=lambda each: each.at)]

    def options(self):
        return [each.accessibleName() for each in self.narration.options]

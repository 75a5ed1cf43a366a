"""Play, pause, step, speed and the clock."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QWidget

from engine.lab.player import Offer
from explorer.features.lab.controller import LessonController, Phase
from explorer.features.lab.depths import clock_text
from explorer.features.lab.menus import add_offers
from explorer.widgets.basics import button, label, row, tool_button
from explorer.widgets.fields import Dropdown
from explorer.widgets.menus import menu_button

_SPEEDS = {"¼×": 0.25, "½×": 0.5, "1×": 1.0, "2×": 2.0, "4×": 4.0}


class Controls(QWidget):
    """The row of buttons that steer a lesson, with its speed and its clock."""

    def __init__(self, controller: LessonController, take: Callable[[Offer], object]) -> None:
        super().__init__()
        self._controller, self._take = controller, take
        self.restart = tool_button("rollback", "Restart (Home)", controller.restart)
        self.back = tool_button("previous", "Step back (Left)", controller.back)
        self.play = button("Pause", self.toggle, "primary")
        self.play.setMinimumWidth(self.play.sizeHint().width() + 8)
        self.forward = tool_button("next", "Step forward (Right)", controller.forward)
        self.speed = Dropdown(_SPEEDS, 1.0)
        self.speed.setAccessibleName("Speed")
        self.clock = label(role="strong")
        self.clock.setAccessibleName("The lesson's clock")
        self.jump = menu_button("temporary", "Jump ahead", self._offer_jumps)
        self.jump.setText("Jump Ahead")
        self.jump.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        steps = row(self.restart, self.back, self.play, self.forward, spacing=4)
        self.setLayout(row(steps, self.speed, self.clock, self.jump, spacing=12))
        for each in (self.play, self.speed):  # a click leaves the keys with the stage
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.speed.currentIndexChanged.connect(self._set_speed)
        controller.changed.connect(self._follow)
        controller.playback.landed.connect(
            lambda scene: self.clock.setText(clock_text(scene.seconds))
        )

    def toggle(self) -> None:
        """Pauses the lesson if it is moving, and otherwise plays it."""
        if self._is_moving():
            self._controller.pause()
        else:
            self._controller.play()

    def _is_moving(self) -> bool:
        controller = self._controller
        goes_on = controller.is_playing and controller.phase is not Phase.ASKING
        return goes_on or controller.playback.is_running

    def _follow(self) -> None:
        self.play.setText("Pause" if self._is_moving() else "Play")
        self.back.setEnabled(self._controller.number > 0)
        self.forward.setEnabled(not self._controller.is_over)

    def _set_speed(self) -> None:
        self._controller.playback.speed = self.speed.value()

    def _offer_jumps(self, menu: QMenu) -> None:
        add_offers(menu, self._controller.report.offers[None], self._take)

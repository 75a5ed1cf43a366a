"""Plays beats one after another, in the viewer's time."""

from collections import deque
from collections.abc import Sequence

from PySide6.QtCore import QElapsedTimer, QObject, Qt, QTimer, Signal

from engine.lab.scene import Beat, Scene

_CHANGE_SECONDS, _FLIGHT_SECONDS, _SECONDS_PER_FLIGHT, _LONGEST_SECONDS = 0.4, 1.2, 0.15, 5
_UNHURRIED_BEATS, _MOST_HASTE = 8, 3  # a step of more beats than that is played faster


def _seconds(beat: Beat) -> float:
    if not (beat.flights or beat.remark):
        return _CHANGE_SECONDS
    return min(_LONGEST_SECONDS, _FLIGHT_SECONDS + _SECONDS_PER_FLIGHT * len(beat.flights))


class Playback(QObject):
    moved = Signal()
    began = Signal(object)  # a Beat
    landed = Signal(object)  # its Scene
    ended = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.speed = 1.0
        self.before = Scene(0, (), ())
        self.beat = Beat((), self.before)
        self.progress = 1.0
        self._coming: deque[Beat] = deque()
        self._haste = 1.0
        self._watch = QElapsedTimer()
        self._timer = QTimer(self)
        self._timer.setInterval(16)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(lambda: self.advance(self._watch.restart() / 1000))

    @property
    def is_midway(self) -> bool:
        return self.progress < 1

    @property
    def is_running(self) -> bool:
        return self._timer.isActive()

    def show(self, scene: Scene) -> None:
        self.pause()
        self._coming.clear()
        self.before, self.beat, self.progress = scene, Beat((), scene), 1.0
        self.began.emit(self.beat)
        self.landed.emit(scene)
        self.moved.emit()

    def load(self, beats: Sequence[Beat]) -> None:
        """They wait for `resume`."""
        self._coming.extend(beats or [Beat((), self.beat.scene)])
        self._haste = min(_MOST_HASTE, max(1, len(beats) / _UNHURRIED_BEATS))
        self._begin()
        self.moved.emit()

    def resume(self) -> None:
        if self.is_midway:
            self._watch.start()
            self._timer.start()

    def pause(self) -> None:
        self._timer.stop()

    def skip(self) -> None:
        """To the end of the last beat."""
        while self.is_midway:
            self._land()

    def advance(self, seconds: float) -> None:
        self.progress += seconds * self.speed * self._haste / _seconds(self.beat)
        if self.is_midway:
            self.moved.emit()
        else:
            self._land()

    def _begin(self) -> None:
        self.before, self.beat, self.progress = self.beat.scene, self._coming.popleft(), 0.0
        self.began.emit(self.beat)

    def _land(self) -> None:
        self.progress = 1.0
        self.landed.emit(self.beat.scene)
        if self._coming:
            self._begin()
        else:
            self.pause()
            self.ended.emit()
        self.moved.emit()

"""Plays transitions one after another, in the viewer's time."""

from collections import deque
from collections.abc import Sequence

from PySide6.QtCore import QElapsedTimer, QObject, Qt, QTimer, Signal

from engine.lab.scene import Scene, Transition

_CHANGE_SECONDS, _FLIGHT_SECONDS, _SECONDS_PER_FLIGHT, _LONGEST_SECONDS = 0.4, 1.2, 0.15, 5
_UNHURRIED_TRANSITIONS, _MOST_SPEEDUP = (
    8,
    3,
)  # a step of more transitions than that is played faster


def _seconds(transition: Transition) -> float:
    if not (transition.flights or transition.remark):
        return _CHANGE_SECONDS
    return min(_LONGEST_SECONDS, _FLIGHT_SECONDS + _SECONDS_PER_FLIGHT * len(transition.flights))


class Playback(QObject):
    """The animation's clock: which transition is being shown, and how far it has got."""

    moved = Signal()
    began = Signal(object)  # a Transition
    landed = Signal(object)  # its Scene
    ended = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.speed = 1.0
        self.before = Scene(0, (), ())
        self.transition = Transition((), self.before)
        self.progress = 1.0
        self._coming: deque[Transition] = deque()
        self._speedup = 1.0
        self._watch = QElapsedTimer()
        self._timer = QTimer(self)
        self._timer.setInterval(16)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(lambda: self.advance(self._watch.restart() / 1000))

    @property
    def is_midway(self) -> bool:
        """Whether a transition is unfinished, be it running or paused."""
        return self.progress < 1

    @property
    def is_running(self) -> bool:
        """Whether the animation is moving."""
        return self._timer.isActive()

    def show(self, scene: Scene) -> None:
        """Jumps to a scene, and drops the transitions that were still to come."""
        self.pause()
        self._coming.clear()
        self.before, self.transition, self.progress = scene, Transition((), scene), 1.0
        self.began.emit(self.transition)
        self.landed.emit(scene)
        self.moved.emit()

    def load(self, transitions: Sequence[Transition]) -> None:
        """Queues transitions, and shows the start of the first. They wait for `resume`."""
        self._coming.extend(transitions or [Transition((), self.transition.scene)])
        self._speedup = min(_MOST_SPEEDUP, max(1, len(transitions) / _UNHURRIED_TRANSITIONS))
        self._begin()
        self.moved.emit()

    def resume(self) -> None:
        """Sets the animation moving, if a transition is unfinished."""
        if self.is_midway:
            self._watch.start()
            self._timer.start()

    def pause(self) -> None:
        """Stops the animation where it is."""
        self._timer.stop()

    def skip(self) -> None:
        """Jumps to the end of the last transition."""
        while self.is_midway:
            self._land()

    def advance(self, seconds: float) -> None:
        """Moves the animation on by so many seconds of the viewer's time."""
        self.progress += seconds * self.speed * self._speedup / _seconds(self.transition)
        if self.is_midway:
            self.moved.emit()
        else:
            self._land()

    def _begin(self) -> None:
        self.before = self.transition.scene
        self.transition = self._coming.popleft()
        self.progress = 0.0
        self.began.emit(self.transition)

    def _land(self) -> None:
        self.progress = 1.0
        self.landed.emit(self.transition.scene)
        if self._coming:
            self._begin()
        else:
            self.pause()
            self.ended.emit()
        self.moved.emit()

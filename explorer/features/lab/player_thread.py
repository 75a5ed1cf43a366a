"""Runs a lesson's player on a thread of its own, so that the window never waits for it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QObject

from engine import Node
from engine.lab.lesson import Lesson
from engine.lab.player import Offer, Player
from engine.lab.scene import Scene, Transition
from explorer.features.lab.marks import Mark, marks_in
from explorer.state.tasks import Failed, Task, Tasks

Move = Callable[[Player], Sequence[Transition]]


class PlayerReport(NamedTuple):
    """What a move did, and how things stand after it."""

    transitions: Sequence[Transition]
    scene: Scene
    position: int
    nodes: dict[str, Node]
    code: str
    missed: list[str]  # the outcomes of the latest step, unless the user has stepped in
    offers: dict[str | None, list[Offer]]  # by figure; None for the lesson as a whole


class DryRun(NamedTuple):
    """What a lesson will show if the user leaves it alone: its marks and its unmet outcomes."""

    marks: frozenset[Mark] = frozenset()
    misses: Sequence[str] = ()


def run_unseen(lesson: Lesson) -> DryRun:
    """Plays a whole lesson unseen, on nodes of its own, to learn what it will show."""
    with Player(lesson) as player:
        transitions = (transition for _ in lesson.steps for transition in player.step())
        marks = frozenset(mark for transition in transitions for mark in marks_in(transition))
        return DryRun(marks, player.misses)


class PlayerThread(Tasks):
    """The one thread that may touch the player. Its callbacks run on the window's thread."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(1, parent)
        self._player: Player | None = None

    def open_lesson(
        self, lesson: Lesson, done: Callable[[PlayerReport], object], failed: Failed
    ) -> Task:
        """Closes the current player, opens one for this lesson, and reports its first scene."""

        def begin() -> PlayerReport:
            self._close_player()
            self._player = Player(lesson)
            return self._report(lambda _: ())

        return self.run(begin, done, failed)

    def run_move(self, move: Move, done: Callable[[PlayerReport], object], failed: Failed) -> Task:
        """Calls `move` with the player, and reports the result."""
        return self.run(lambda: self._report(move), done, failed)

    def write_program(self, done: Callable[[str], object]) -> None:
        """Makes the lesson's whole Python program, which takes a run of all its steps."""
        self.run(lambda: self._player.program() if self._player else "", done)

    def close_lesson(self) -> None:
        """Closes the player, which removes its scratch nodes."""
        self.run(self._close_player)

    def _close_player(self) -> None:
        player, self._player = self._player, None
        if player:
            player.close()

    def _report(self, move: Move) -> PlayerReport:
        player = self._player
        assert player
        transitions, scene, position = move(player), player.scene(), player.position
        offers = {id: player.offers(id) for id in (None, *(each.id for each in scene.figures))}
        findings = player.findings[-1] if position and not player.has_stepped_in else []
        missed = [f"{each}." for each in findings if not each.is_met]
        nodes, code = dict(player.nodes), player.code(position)
        return PlayerReport(transitions, scene, position, nodes, code, missed, offers)

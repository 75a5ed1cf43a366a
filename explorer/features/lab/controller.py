"""Takes a lesson through its steps, questions and invitations."""

from collections.abc import Sequence
from enum import Enum, auto

from PySide6.QtCore import QObject, Signal

from engine import MessagingError
from engine.lab.lesson import Lesson, Step
from engine.lab.player import Offer, Player
from engine.lab.scene import Scene, Transition
from explorer.features.lab.playback import Playback
from explorer.features.lab.player_thread import DryRun, Move, PlayerReport, PlayerThread, run_unseen
from explorer.state.tasks import Task, Tasks
from explorer.widgets.basics import delay

_REST_MILLISECONDS_PER_LETTER = 20  # after a step, whose text was on show while it played


class Phase(Enum):
    """What the open lesson is doing, or waiting for."""

    CLOSED = auto()  # no lesson is open
    RESTING = auto()  # between steps
    ASKING = auto()  # waits for the answer to a question
    WORKING = auto()  # the player runs a step or an action
    SHOWING = auto()  # the playback animates what happened
    INVITING = auto()  # waits for the user to act for a figure


class LessonController(QObject):
    """Holds the state of the open lesson, and carries out what the user asks of it.

    A step may first wait for the answer to a question, and for the user to act. Then the player
    runs it, and the playback shows it. Widgets follow the `changed` signal.
    """

    changed = Signal()
    charted = Signal(object)  # all the Scenes so far
    dry_run_ended = Signal()
    failed = Signal(object)

    lesson: Lesson  # these two, once it is no longer CLOSED
    report: PlayerReport

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.player_thread = PlayerThread(self)
        self.dry_run_thread = Tasks(1, self)  # its own, so that no step waits for it
        self.dry_run = DryRun()
        self.playback = Playback(self)
        self.phase = Phase.CLOSED
        self.number = 0  # of the step that is explained; 0 is the introduction
        self.guess: int | None = None
        self.is_playing = False  # from step to step, by itself
        self._waits: list[Phase] = []  # where the coming step still has to wait for the user
        self._task: Task | None = None
        self._dry_run_task: Task | None = None
        self._scenes: list[tuple[int, Scene]] = []  # each with the player's position
        self._rest = delay(self, self.forward)
        self.player_thread.failed.connect(self.failed)
        self.playback.landed.connect(self._record)
        self.playback.ended.connect(self._settle)

    @property
    def step(self) -> Step | None:
        """The step that is being explained. None in the introduction."""
        return self.lesson.steps[self.number - 1] if self.number else None

    @property
    def is_asking(self) -> bool:
        """Whether the step's question is unanswered, even while something else is shown."""
        return Phase.ASKING in self._waits

    @property
    def is_over(self) -> bool:
        """Whether the last step has been shown to its end."""
        return self.phase is Phase.RESTING and self.number == len(self.lesson.steps)

    @property
    def misses(self) -> Sequence[str]:
        """The unmet outcomes of the step just shown; in the introduction, of all steps."""
        if not self.number:
            return self.dry_run.misses
        return self.report.missed if self.phase is Phase.RESTING else ()

    def open(self, lesson: Lesson) -> None:
        """Opens a lesson at its introduction, in place of the current one."""

        def begin(report: PlayerReport) -> None:
            self.lesson = lesson
            self._arrive(report)
            self._dry_run_task = self.dry_run_thread.run(
                lambda: run_unseen(lesson), note, self.failed.emit
            )

        def note(dry_run: DryRun) -> None:
            self.dry_run = dry_run
            self.dry_run_ended.emit()

        self.close()
        self._task = self.player_thread.open_lesson(lesson, begin, self.failed.emit)

    def close(self) -> None:
        """Closes the lesson, if one is open."""
        self._interrupt()
        if self._dry_run_task:
            self._dry_run_task.cancel()
        self.dry_run = DryRun()
        self.player_thread.close_lesson()
        self._enter(Phase.CLOSED)

    def play(self) -> None:
        """Goes on from step to step by itself. A lesson that is over starts again."""
        self.is_playing = True
        if self.phase is Phase.SHOWING:
            self.playback.resume()
        elif self.is_over:
            self.restart()
            self.is_playing = True
        elif self.phase is not Phase.INVITING:
            self.forward()
        self.changed.emit()

    def pause(self) -> None:
        """Stops the animation where it is, and no longer goes on by itself."""
        self.is_playing = False
        self._rest.stop()
        self.playback.pause()
        self.changed.emit()

    @property
    def invitation(self) -> list[Offer]:
        """The actions that this step invites the user to choose from."""
        step = self.step
        return self.report.offers.get(step.asks_user, []) if step and step.asks_user else []

    def forward(self) -> None:
        """Finishes what is under way, or else goes on. What the user skips, the script decides."""
        if self.playback.is_running:
            self.playback.skip()
        elif self.phase is Phase.SHOWING:
            self.playback.resume()
            self.changed.emit()
        elif self.phase in self._waits:
            self._waits.remove(self.phase)
            self._settle()
        elif self.phase is Phase.RESTING and not self.is_over:
            self._begin_step()

    def answer(self, guess: int) -> None:
        """Takes the user's answer to the question, as an index into its choices, and goes on."""
        self._land()
        if self.phase is Phase.ASKING:
            self.guess = guess
            self.forward()

    def back(self) -> None:
        """Returns to the end of the step before."""
        self._go_to(max(0, self.number - 1))

    def restart(self) -> None:
        """Returns to the introduction."""
        self._go_to(0)

    def act(self, offer: Offer, text: str | None = None) -> None:
        """Carries out an action that the user chose, with their text if it needs one."""
        self._land()
        if self.phase not in (Phase.WORKING, Phase.CLOSED):
            if offer in self.invitation:
                self._waits.clear()
            self._run_move(lambda player: player.act(offer.action, text))

    def _land(self) -> None:
        """Skips the rest of the animation, which only shows what the engine has already done."""
        if self.phase is Phase.SHOWING:
            self.playback.skip()

    def _begin_step(self) -> None:
        step = self.lesson.steps[self.number]
        self.number, self.guess = self.number + 1, None
        self._waits = [Phase.ASKING] if step.question else []
        if self.invitation:
            self._waits.append(Phase.INVITING)
        self._settle()

    def _run_move(self, move: Move) -> None:
        self._enter(Phase.WORKING)
        self._task = self.player_thread.run_move(move, self._show, self._fail)

    def _go_to(self, position: int) -> None:
        self._interrupt()
        self.number = position
        self._enter(Phase.WORKING)
        self._task = self.player_thread.run_move(
            lambda player: [Transition((), player.go_to(position))], self._arrive, self._fail
        )

    def _interrupt(self) -> None:
        if self._task:
            self._task.cancel()
        self.is_playing, self._waits = False, []
        self.playback.pause()

    def _arrive(self, report: PlayerReport) -> None:
        self.report, self.number, self.guess = report, report.position, None
        past = (report.position, report.scene.seconds)
        self._scenes = [
            (n, each) for n, each in self._scenes if past[0] and (n, each.seconds) <= past
        ]
        self.playback.show(report.scene)
        self._settle()

    def _show(self, report: PlayerReport) -> None:
        self.report = report
        self.playback.load(report.transitions)
        self.playback.resume()
        self._enter(Phase.SHOWING)

    def _fail(self, error: MessagingError) -> None:
        self.is_playing, self.number, self._waits = False, self.report.position, []
        self._settle()
        self.failed.emit(error)

    def _record(self, scene: Scene) -> None:
        self._scenes.append((self.report.position, scene))
        self.charted.emit([scene for _, scene in self._scenes])

    def _settle(self) -> None:
        """Enters whatever phase is due: rest, a wait for the user, or running the step."""
        if self.number == self.report.position:
            if self.number >= len(self.lesson.steps):
                self.is_playing = False
            self._enter(Phase.RESTING)
            if self.is_playing:
                rest = len(self.step.text) * _REST_MILLISECONDS_PER_LETTER if self.step else 0
                self._rest.start(round(rest / self.playback.speed))
        elif self._waits:
            self._enter(self._waits[0])
        else:
            self._run_move(Player.step)

    def _enter(self, phase: Phase) -> None:
        self._rest.stop()
        self.phase = phase
        self.changed.emit()

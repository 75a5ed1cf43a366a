"""Plays a lesson on scratch nodes. Use each player from one thread at a time."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from engine.api.node import Node
from engine.api.resource import Resource
from engine.lab import helpers
from engine.lab.actions import Action, Call, Decide, Send
from engine.lab.lesson import Lesson, Step
from engine.lab.offers import Offer, offers
from engine.lab.outcomes import OF_CONSUMER, OF_QUEUE, Finding
from engine.lab.program import program
from engine.lab.scene import Scene, Transition
from engine.lab.simulation import Simulation
from engine.lab.transcript import literal

__all__ = ["Offer", "Player"]


class Player(Resource):
    """Plays a lesson step by step, goes back, and lets the user step in."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self._user_actions: dict[int, list[Action]] = defaultdict(list)  # the user's, by position
        self._begin()

    @property
    def position(self) -> int:
        """How many steps have been played."""
        return len(self.findings)

    @property
    def nodes(self) -> dict[str, Node]:
        """The scratch nodes by id. Going back closes these, and makes new ones."""
        return self._simulation.scratch.nodes

    @property
    def has_stepped_in(self) -> bool:
        """Whether the user has done an action. If so, misses are only information."""
        return any(self._user_actions.values())

    @property
    def misses(self) -> list[str]:
        """A sentence for each expected outcome that has been missed so far."""
        return [
            f"Step {index + 1} ({self.lesson.steps[index].title}): {finding}."
            for index, findings in enumerate(self.findings)
            for finding in findings
            if not finding.is_met
        ]

    def close(self) -> None:
        self._simulation.close()

    def scene(self) -> Scene:
        """What the lesson shows now."""
        return self._simulation.scene

    def step(self) -> list[Transition]:
        """Plays the next step, if there is one. A user's decision replaces the script's."""
        if self.position == len(self.lesson.steps):
            return []
        step, own = self.lesson.steps[self.position], self._user_actions[self.position]
        decided = {action.who for action in own if isinstance(action, Decide)}
        actions = [d for d in step.actions if not (isinstance(d, Decide) and d.who in decided)]
        transitions = [
            transition for action in actions for transition in self._simulation.run(action)
        ]
        transcript, findings = self._simulation.scratch.transcript, []
        for code, finding in self._check(step):
            findings.append(finding)
            if finding.is_met or not self.has_stepped_in:
                transcript.write(f"assert {code} == {literal(finding.expected)}")
        self.findings.append(findings)
        self._code.append(transcript.take_code())
        return transitions

    def go_to(self, position: int) -> Scene:
        """Jumps to a position. Keeps what the user did before it, and forgets the rest."""
        position = max(0, min(position, len(self.lesson.steps)))
        starts_again = position <= self.position
        if starts_again:
            for later in range(position, self.position + 1):
                self._user_actions.pop(later, None)
            self.close()
            self._begin()
        self._simulation.is_shown = False
        while self.position < position:
            if starts_again:
                for action in self._user_actions[self.position]:
                    self._simulation.run(action)
            self.step()
        self._simulation.show()
        return self.scene()

    def offers(self, figure_id: str | None) -> list[Offer]:
        """What the user may do to a figure now. None stands for the stage as a whole."""
        return list(offers(self.lesson, self._simulation, figure_id))

    def act(self, action: Action, text: str | None = None) -> list[Transition]:
        """Does the action of an offer, with the user's text if it needs one."""
        if text is not None and isinstance(action, Send | Call):
            action = replace(action, text=text)
        self._user_actions[self.position].append(action)
        return self._simulation.run(action)

    def code(self, position: int) -> str:
        """The Python of the step that leads to `position`; for 0, of the set-up.

        A step that has been played shows the very calls that were made, the user's included.
        """
        return (self._code if position <= self.position else self._scripted_code)[position]

    def program(self) -> str:
        """The whole lesson as one Python program, without the user's own actions."""
        spelling = self._simulation.scratch.transcript.spelling
        return program(self.lesson, self._scripted_code, map(spelling, self.nodes.values()))

    @cached_property
    def _scripted_code(self) -> list[str]:
        with Player(self.lesson) as player:
            player.go_to(len(self.lesson.steps))
            return player._code

    def _begin(self) -> None:
        self._simulation = Simulation(self.lesson)
        self._code = [self._simulation.scratch.transcript.take_code()]
        self.findings: list[list[Finding]] = []  # of each step that has been played

    def _check(self, step: Step) -> Iterator[tuple[str, Finding]]:
        """The findings of a step, each with the Python that makes the same reading."""
        scratch = self._simulation.scratch
        for id, outcome in step.expect.items():
            for key, expected in outcome.wanted().items():
                if key in OF_CONSUMER:
                    count, code = OF_CONSUMER[key]
                    found, subject = count(self._simulation.consumers[id].done), f'done["{id}"]'
                else:
                    read, code = OF_QUEUE[key]
                    found = read(scratch.queues[id]) if id in scratch.queues else None
                    subject = scratch.transcript.variable(id, is_id=True)
                yield code.format(subject), Finding(f"{id}.{key}", expected, found)
        if step.total is not None and (money := self.lesson.money):
            nodes = self.nodes.values()
            code = f"total({scratch.transcript.arguments(money, *nodes)})"
            yield code, Finding("the total", step.total, helpers.total(money, *nodes))

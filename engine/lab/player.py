"""Plays a lesson on scratch nodes. Use each player from one thread at a time."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from engine.api.node import Node
from engine.api.resource import Resource
from engine.lab import props
from engine.lab.deeds import Call, Decide, Deed, Send
from engine.lab.lesson import Lesson, Step
from engine.lab.offers import Offer, offers
from engine.lab.outcomes import OF_CONSUMER, OF_QUEUE, Finding
from engine.lab.performance import Performance
from engine.lab.program import program
from engine.lab.scene import Beat, Scene
from engine.lab.transcript import literal

__all__ = ["Offer", "Player"]


class Player(Resource):
    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self._own_deeds: dict[int, list[Deed]] = defaultdict(list)  # the user's, by position
        self._begin()

    @property
    def position(self) -> int:
        """How many steps have been played."""
        return len(self.findings)

    @property
    def nodes(self) -> dict[str, Node]:
        """Going back closes these, and makes new ones."""
        return self._performance.stage.nodes

    @property
    def has_stepped_in(self) -> bool:
        """If so, misses are only information."""
        return any(self._own_deeds.values())

    @property
    def misses(self) -> list[str]:
        return [
            f"Step {index + 1} ({self.lesson.steps[index].title}): {finding}."
            for index, findings in enumerate(self.findings)
            for finding in findings
            if not finding.is_met
        ]

    def close(self) -> None:
        self._performance.close()

    def scene(self) -> Scene:
        return self._performance.scene

    def step(self) -> list[Beat]:
        """Plays the next step, if there is one. A user's decision replaces the script's."""
        if self.position == len(self.lesson.steps):
            return []
        step, own = self.lesson.steps[self.position], self._own_deeds[self.position]
        decided = {deed.who for deed in own if isinstance(deed, Decide)}
        deeds = [d for d in step.deeds if not (isinstance(d, Decide) and d.who in decided)]
        beats = [beat for deed in deeds for beat in self._performance.perform(deed)]
        transcript, findings = self._performance.stage.transcript, []
        for code, finding in self._check(step):
            findings.append(finding)
            if finding.is_met or not self.has_stepped_in:
                transcript.write(f"assert {code} == {literal(finding.expected)}")
        self.findings.append(findings)
        self._pages.append(transcript.turn_page())
        return beats

    def go_to(self, position: int) -> Scene:
        """Keeps what the user did before that position, and forgets the rest."""
        position = max(0, min(position, len(self.lesson.steps)))
        starts_again = position <= self.position
        if starts_again:
            for later in range(position, self.position + 1):
                self._own_deeds.pop(later, None)
            self.close()
            self._begin()
        self._performance.is_shown = False
        while self.position < position:
            for deed in self._own_deeds[self.position] if starts_again else ():
                self._performance.perform(deed)
            self.step()
        self._performance.show()
        return self.scene()

    def offers(self, figure_id: str | None) -> list[Offer]:
        """None stands for the stage as a whole."""
        return list(offers(self.lesson, self._performance, figure_id))

    def act(self, deed: Deed, text: str | None = None) -> list[Beat]:
        """Does the deed of an offer."""
        if text is not None and isinstance(deed, Send | Call):
            deed = replace(deed, text=text)
        self._own_deeds[self.position].append(deed)
        return self._performance.perform(deed)

    def code(self, position: int) -> str:
        """The Python of the step that leads to `position`; for 0, of the set-up.

        A step that has been played shows the very calls that were made, the user's included.
        """
        return (self._pages if position <= self.position else self._rehearsal)[position]

    def program(self) -> str:
        """The whole lesson as its script has it."""
        spelling = self._performance.stage.transcript.spelling
        return program(self.lesson, self._rehearsal, map(spelling, self.nodes.values()))

    @cached_property
    def _rehearsal(self) -> list[str]:
        with Player(self.lesson) as understudy:
            understudy.go_to(len(self.lesson.steps))
            return understudy._pages

    def _begin(self) -> None:
        self._performance = Performance(self.lesson)
        self._pages = [self._performance.stage.transcript.turn_page()]
        self.findings: list[list[Finding]] = []  # of each step that has been played

    def _check(self, step: Step) -> Iterator[tuple[str, Finding]]:
        """Each with the Python that makes the same reading."""
        stage = self._performance.stage
        for id, outcome in step.expect.items():
            for key, expected in outcome.wanted().items():
                if key in OF_CONSUMER:
                    count, code = OF_CONSUMER[key]
                    found, subject = count(self._performance.workers[id].done), f'done["{id}"]'
                else:
                    read, code = OF_QUEUE[key]
                    found = read(stage.queues[id]) if id in stage.queues else None
                    subject = stage.transcript.variable(id, is_id=True)
                yield code.format(subject), Finding(f"{id}.{key}", expected, found)
        if step.total is not None and (money := self.lesson.money):
            nodes = self.nodes.values()
            code = f"total({stage.transcript.arguments(money, *nodes)})"
            yield code, Finding("the total", step.total, props.total(money, *nodes))

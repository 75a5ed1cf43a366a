"""One moment on the stage: the figures, and where each message is."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from engine.lab.scene import Figure, Flight, Motion, Piece, Scene, Transition
from explorer.features.lab.layout import StageLayout
from explorer.features.lab.marks import piece_width
from explorer.features.lab.routes import Point, Way, along, between

_LONGEST_STAGGER = 0.8  # the share of a transition after which the last of a convoy sets out
_STAGGER = 0.2
_FALL = 60  # the length of a lost message's way, which is down
_FAILS_AT = 0.8  # of its way

SlotKey = tuple[str, str, int]  # a figure, a message's id, and which of its copies there
FilledSlots = dict[SlotKey, tuple[Piece, Point]]


class Token(NamedTuple):
    """A message as it is drawn at one moment: where, how opaque, and how it is moving."""

    piece: Piece
    at: Point
    opacity: float = 1.0
    motion: Motion | None = None  # None at rest


class Frame(NamedTuple):
    """All that is drawn at one moment."""

    layout: StageLayout
    figures: tuple[Figure, ...]
    tokens: list[Token]
    remark: str


class Animation:
    """Gives the frames between two scenes. What they share is worked out once."""

    def __init__(self, layout: StageLayout, before: Scene, transition: Transition) -> None:
        self.layout, self.before, self.transition = layout, before, transition
        self._old, self._old_overflows = self._filled_slots(before)
        self._new, self._new_overflows = self._filled_slots(transition.scene)
        self._awaited = {(each.target, each.piece.message.id) for each in transition.flights}
        self._flown = self._awaited | {
            (each.source, each.piece.message.id) for each in transition.flights
        }

    def frame(self, progress: float) -> Frame:
        """The frame at this `progress`, which runs from 0 to 1."""
        if progress >= 1:
            tokens = [Token(*filled) for filled in self._new.values()]
            return Frame(self.layout, self.transition.scene.figures, tokens, self.transition.remark)
        tokens = [*self._resting(progress), *self._flying(progress)]
        return Frame(self.layout, self._figures, tokens, self.transition.remark)

    @cached_property
    def _figures(self) -> tuple[Figure, ...]:
        """The figures midway. A flight's target keeps its old count until the landing."""
        targets = {target for target, _ in self._awaited}
        old = {each.id: each for each in self.before.figures if each.id in targets}
        return tuple(
            replace(old[each.id], is_down=each.is_down) if each.id in old else each
            for each in self.transition.scene.figures
        )

    @cached_property
    def _journeys(self) -> list[tuple[Flight, Way, float, float]]:
        """Each flight with its way, and its delay and duration as shares of the transition."""
        flights = self.transition.flights
        convoys, ahead = Counter((f.source, f.target) for f in flights), Counter[object]()
        journeys = []
        for flight in flights:
            ends = flight.source, flight.target
            followers = convoys[ends] - 1
            gap = min(_STAGGER, _LONGEST_STAGGER / max(1, followers))
            journeys.append((flight, self._way(flight), gap * ahead[ends], 1 - gap * followers))
            ahead[ends] += 1
        return journeys

    def _filled_slots(self, scene: Scene) -> tuple[FilledSlots, dict[str, Point]]:
        """The slot of each message, and for each figure the place of those that have none."""
        slots, overflows = {}, {}
        for figure in scene.figures:
            if figure.id in self.layout.boxes:
                points, _, overflows[figure.id] = self.layout.slots(figure)
                copies = Counter[str]()
                for piece, slot in zip(figure.pieces, points, strict=False):
                    slots[figure.id, piece.message.id, copies[piece.message.id]] = piece, slot
                    copies[piece.message.id] += 1
        return slots, overflows

    def _way(self, flight: Flight) -> Way:
        start = self._place(self._old, self._old_overflows, flight.source, flight)
        if flight.target is None:
            return [start, (start[0], start[1] + _FALL)]
        wire = (
            self.layout.way(flight.source, flight.target) if flight.target != flight.source else []
        )
        half = piece_width(flight.piece.message) / 2 + 2  # a wire may run along the stage's edge
        wire = [(min(max(x, half), self.layout.room.right() - half), y) for x, y in wire]
        if flight.motion is Motion.FAILS:  # it must not seem to get in
            return [start, *wire]
        return [start, *wire, self._place(self._new, self._new_overflows, flight.target, flight)]

    def _place(
        self, slots: FilledSlots, overflows: dict[str, Point], id: str, flight: Flight
    ) -> Point:
        """A flight's slot in a figure, or else the place of the "+N"."""
        if filled := slots.get((id, flight.piece.message.id, 0)):
            return filled[1]
        return overflows.get(id) or self.layout.centre(id)

    def _resting(self, progress: float) -> Iterator[Token]:
        for key, (piece, slot) in self._old.items():
            if key in self._new:
                later, new_slot = self._new[key]
                is_awaited = key[:2] in self._awaited  # so it stays locked until it is back
                yield Token(
                    piece if is_awaited else later, between(slot, new_slot, _eased(progress))
                )
            elif key[:2] not in self._flown:
                yield Token(piece, slot, 1 - progress)
        for key, (piece, slot) in self._new.items():
            if key not in self._old and key[:2] not in self._flown:
                yield Token(piece, slot, progress)

    def _flying(self, progress: float) -> Iterator[Token]:
        for flight, way, wait, duration in self._journeys:
            share = _eased(min(1, max(0, (progress - wait) / duration)))
            if flight.motion is Motion.FAILS or flight.target is None:
                opacity = min(1, 5 * (1 - share))
                at = along(way, _FAILS_AT * min(1, 2 * share))
                yield Token(flight.piece, at, opacity, flight.motion)
            elif share or (flight.source, flight.piece.message.id, 0) in self._old:
                yield Token(flight.piece, along(way, share), 1, flight.motion)


def _eased(share: float) -> float:
    return share * share * (3 - 2 * share)

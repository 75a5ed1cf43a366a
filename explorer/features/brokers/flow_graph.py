"""Turns a flow into boxes and arrows, and lights the route of one message in them."""

from collections import defaultdict
from collections.abc import Hashable

from PySide6.QtCore import Qt

from engine.api.flows import NOWHERE, Flow, Hop, Kind, Stop, Way
from engine.api.routes import Route, RouteStep
from engine.model.wording import counted
from explorer.text.flows import hop_lines, stop_detail, stop_text, stop_title
from explorer.widgets.graph.model import Arrow, Box, Graph

_ICONS = {
    Kind.EXCHANGE: "exchange",
    Kind.QUEUE: "queue",
    Kind.CONSUMER: "client",
    Kind.NOWHERE: "delete",
}
_LINES = {
    Way.ALTERNATE: Qt.PenStyle.DotLine,
    Way.NO_MATCH: Qt.PenStyle.DotLine,
    Way.DEAD_LETTERS: Qt.PenStyle.DashLine,
}
_MOST_LINES = 3  # of a label
_MOST_TOLD = 20  # in its tooltip
_UNNAMED = "unnamed consumers"


class FlowGraph:
    """The graph of a flow. With a `route` from the exchange `start`, all else is faded."""

    def __init__(self, flow: Flow, start: str = "", route: Route | None = None) -> None:
        self._flow, self._route = flow, route
        self._steps = {_way_of(step): step for step in route.steps} if route else {}
        self._reached = {Stop(Kind.EXCHANGE, start)} if route else set()
        self._reached |= {way[1] for way, step in self._steps.items() if step.matches}

    def graph(self) -> Graph:
        """The boxes and arrows. Bindings between the same two stops share an arrow."""
        flow = self._flow
        bundles: dict[tuple[Stop, Stop, Way], list[Hop]] = defaultdict(list)
        for hop in flow.hops:
            bundles[hop.source, hop.target, hop.way].append(hop)
        boxes = [self._box(stop) for stop in flow.stops if stop != NOWHERE]
        arrows = list(map(self._arrow, bundles.values()))
        boxes += (
            self._nowhere(source, way) for source, target, way in bundles if target == NOWHERE
        )
        if flow.focus.kind is Kind.QUEUE and (box := self._unnamed_consumers()):
            boxes.append(box)
            arrows.append(Arrow(flow.focus, box.id, is_faded=box.is_faded))
        return Graph(boxes, arrows, flow.focus)

    def steps(self) -> list[RouteStep]:
        """The steps that explain the route: those toward the focus first, matches before misses."""
        flow = self._flow
        drawn = {_way(hop) for hop in flow.hops}
        feeding = {flow.focus, *flow.feeders}
        ranks = []
        for step in self._route.steps if self._route else ():
            way = _way_of(step)
            if flow.focus.kind is Kind.QUEUE and way[1] in feeding:
                ranks.append((0, step))
            elif step.matches is not False or not step.binding:
                ranks.append((1, step))
            elif way in drawn or not (self._route and self._route.queues):
                ranks.append((2, step))
        ranks.sort(key=lambda pair: (pair[0], pair[1].matches is False))
        return [step for _, step in ranks]

    def _box(self, stop: Stop) -> Box:
        flow, is_lit = self._flow, stop in self._reached
        if stop.kind is Kind.CONSUMER:
            is_lit = flow.focus in self._reached
        warnings = flow.warnings.get(stop, [])
        is_missing = stop.kind is Kind.EXCHANGE and stop.name not in flow.host.topology.exchanges
        color = "accent" if is_lit else "faint"
        return Box(
            stop,
            stop_title(stop),
            stop_detail(flow, stop),
            _ICONS[stop.kind],
            "danger" if is_missing else color,
            is_dashed=is_missing,
            is_faded=bool(self._route) and not is_lit and stop != flow.focus,
            has_warning=bool(warnings),
            tip="\n".join([stop_text(flow, stop), *warnings]),
        )

    def _nowhere(self, source: Stop, way: Way) -> Box:
        """Each stop that loses messages has a box of its own for that, so that no line is long."""
        if way is Way.DEAD_LETTERS:
            why = f"“{source.name}” has no dead-letter exchange, so a rejected message is dropped."
        else:
            why = (
                f"“{stop_title(source)}” drops what no binding matches, or returns it if asked to."
            )
        return Box(
            (source, NOWHERE),
            stop_title(NOWHERE),
            stop_detail(self._flow, NOWHERE),
            _ICONS[Kind.NOWHERE],
            self._loss_color(source, way),
            is_dashed=True,
            is_faded=bool(self._route),
            tip=why,
        )

    def _loss_color(self, source: Stop, way: Way) -> str:
        return "danger" if way is Way.NO_MATCH or source in self._flow.warnings else "faint"

    def _unnamed_consumers(self) -> Box | None:
        """A box for the lack of consumers, or for those whom the broker has not named."""
        flow = self._flow
        count = flow.host.queues[flow.focus.name].known("consumers")
        if flow.consumers:
            return None
        if count == 0:
            title, detail = "No consumers", "nobody receives"
        else:
            title, detail = counted(count, "consumer"), "names unknown"
        is_faded = bool(self._route)
        return Box(_UNNAMED, title, detail, "client", is_dashed=True, is_faded=is_faded)

    def _arrow(self, hops: list[Hop]) -> Arrow:
        first, flow = hops[0], self._flow
        target: Hashable = first.target
        lines, told, outcomes = list[str](), [], set()
        for hop in hops:
            own, step = hop_lines(flow, hop), self._steps.get(_way(hop))
            lines += own
            told.append(": ".join(filter(None, (" ".join(own), step and step.reason))))
            outcomes |= {step.matches} if step else set()
        if first.way is Way.DELIVERY and first.source in self._reached:
            outcomes = {True}
        color = "faint"
        if first.target == NOWHERE:
            target, color = (first.source, NOWHERE), self._loss_color(first.source, first.way)
        elif outcomes:
            color = "accent" if True in outcomes else "second_series" if None in outcomes else color
        if outcomes == {False} and first.target == flow.focus:
            color = "danger"
        return Arrow(
            first.source,
            target,
            "\n".join(_cut(list(dict.fromkeys(lines)), _MOST_LINES)),
            color=color,
            line=_LINES.get(first.way, Qt.PenStyle.SolidLine),
            is_faded=bool(self._route) and not outcomes,
            tip="\n".join(_cut(told, _MOST_TOLD)).strip(),
        )


def _cut(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most:
        return lines
    return [*lines[: most - 1], f"and {len(lines) - most + 1:,} more"]


def _way(hop: Hop) -> tuple[Stop, Stop, str]:
    """What a hop and the step of a route along it have in common."""
    return hop.source, hop.target, repr(hop.binding) if hop.binding else hop.way


def _way_of(step: RouteStep) -> tuple[Stop, Stop, str]:
    source, binding = Stop(Kind.EXCHANGE, step.exchange), step.binding
    if binding is None:
        return source, NOWHERE, ""
    target = Stop(Kind.EXCHANGE if binding.to_exchange else Kind.QUEUE, binding.destination)
    return source, target, Way.ALTERNATE if step.is_alternate else repr(binding)

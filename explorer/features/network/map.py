"""Nodes, links and bridges as a graph. Each state has a line and a word, not only a colour."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from PySide6.QtCore import Qt

from engine.backends import is_broker, is_remote
from engine.service.bridges.model import BridgeState, End
from engine.service.bridges.register import Report
from engine.service.channels.survey import LinkStatus, Survey
from explorer.text.bridges import TINTS, backlog_text, end_text
from explorer.widgets.graph.model import Arrow, Box, Graph
from explorer.widgets.graph.view import GraphView


class _Look(NamedTuple):
    word: str
    color: str
    line: Qt.PenStyle


_UP = _Look("up", "accent", Qt.PenStyle.SolidLine)
_DOWN = _Look("down", "second_series", Qt.PenStyle.DashLine)
_PAUSED = _Look("paused", "muted", Qt.PenStyle.DashDotLine)
_UNKNOWN = _Look("unknown", "muted", Qt.PenStyle.DotLine)
_LINES = {BridgeState.RUNNING: Qt.PenStyle.SolidLine, BridgeState.WAITING: Qt.PenStyle.DashLine}


class NetworkMap(GraphView):
    """The map of the nodes that are linked or bridged to this one."""

    def __init__(self) -> None:
        super().__init__("Map of the network")

    def draw(self, survey: Survey, bridges: Sequence[Report]) -> None:
        """Shows this network and these bridges."""
        names = _outwards(survey)
        boxes = [_node(survey, name) for name in names]
        arrows = [_link(span, names) for span in survey.spans if span.ends[0] in names]
        sentences = [arrow.tip for arrow in arrows]
        far: dict[str, Box] = {}
        for report in bridges:
            if bridge := report.value:
                ends = bridge.source, bridge.target
                far |= {end.node: _far_node(end) for end in ends if end.node}
                source, target = (far[end.node].id if end.node else survey.here for end in ends)
                boxes.append(box := _bridge(report, ends))
                line = _LINES.get(report.status.state, Qt.PenStyle.DotLine)
                arrows.append(Arrow(source, box.id, color=box.color, line=line))
                arrows.append(Arrow(box.id, target, color=box.color, line=line))
                sentences.append(box.tip)
        self.present(Graph([*boxes, *far.values()], arrows, survey.here))
        self.setAccessibleDescription(" ".join(sentences))


def _outwards(survey: Survey) -> list[str]:
    """The names of the nodes, by the number of links from this one."""
    names = [survey.here]
    for name in names:
        names += sorted(set(_neighbours(survey, name)) - set(names))
    return names


def _neighbours(survey: Survey, name: str) -> Iterator[str]:
    for span in survey.spans:
        if name in span.ends:
            yield from span.ends


def _node(survey: Survey, name: str) -> Box:
    if name == survey.here:
        return Box(name, name, "this node", "node", "accent")
    if name in survey.online:
        return Box(name, name, "connected", "node")
    return Box(name, name, "out of reach", "node", is_dashed=True)


def _link(span: LinkStatus, names: list[str]) -> Arrow:
    """A link from its nearer end, with what waits at each."""
    look = _PAUSED if span.paused else {True: _UP, False: _DOWN, None: _UNKNOWN}[span.up]
    backlogs = dict(zip(span.ends, span.backlogs, strict=True))
    near, far = sorted(span.ends, key=names.index)
    waiting = "".join(f", {count:,} waiting at {end}" for end, count in backlogs.items() if count)
    return Arrow(
        near,
        far,
        look.word + (f", cost {span.cost:,}" if span.cost > 1 else ""),
        "\n".join(f"{backlogs[end]:,} at {end}" for end in (near, far) if backlogs[end]),
        look.color,
        look.line,
        has_head=False,
        tip=f"{' to '.join(span.ends)}: {look.word}, cost {span.cost}{waiting}.",
    )


def _bridge(report: Report, ends: tuple[End, End]) -> Box:
    status = report.status
    state = f"{status.state}, {backlog_text(report)} to go" if status.backlog else status.state
    tip = f"Bridge {report.name}, {' to '.join(map(end_text, ends))}: {status.state}."
    return Box(("bridge", report.name), report.name, state, "bridge", TINTS[status.state], tip=tip)


def _far_node(end: End) -> Box:
    if is_broker(end.node):
        detail, _, title = end.node_name.partition(" ")
    elif is_remote(end.node):
        title, detail = end.node_name, "served node"
    else:
        title, detail = end.node_name, "file"
    return Box(("far", end.node), title, detail, "node")

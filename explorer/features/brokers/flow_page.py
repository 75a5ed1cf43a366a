"""The Routing tab of a RabbitMQ queue or exchange."""

import time
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QSplitter

from engine import MessagingError
from engine.api.flows import Flow, Kind, Stop, flow
from engine.api.routes import Route, RouteStep, route
from engine.api.routing import EXCHANGE_PREFIX
from engine.model.typed_text import parse_assignments
from explorer.features.brokers.flow_graph import FlowGraph
from explorer.shared.route_table import RouteTable
from explorer.state.tasks import Latest, Task
from explorer.state.workspace import Folder, Place, Workspace
from explorer.text.brokers import exchange_name, route_text
from explorer.text.flows import unrouted_text
from explorer.text.wording import one_line
from explorer.widgets.basics import ElidedLabel, column, delay, label, panel, row
from explorer.widgets.fields import Text
from explorer.widgets.graph.model import Box, Graph
from explorer.widgets.graph.view import GraphView
from explorer.widgets.notices import Banner
from explorer.widgets.page import Page

_PERIOD_SECONDS = 3.0
_REST_PER_SECOND_OF_READING = 5
_MOST_WARNINGS = 3
_HINT = "Click a box to learn more, or double-click to go there."


class _Question(NamedTuple):
    exchange: str
    key: str
    properties: str


# A window has one page for queues and one for exchanges, and the question goes with the user.
_last_questions: WeakKeyDictionary[Workspace, _Question] = WeakKeyDictionary()


class _Picture(NamedTuple):
    graph: Graph
    verdict: str = ""
    steps: list[RouteStep] | None = None


class FlowPage(Page):
    """The graph around the selected queue or exchange, in which a typed key lights its route."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._flow: Flow | None = None
        self._reading: Task | None = None
        self._asked_at = 0.0
        self._is_asking = False  # about the empty key, by Enter
        self._rest = delay(self, self._read)
        self._drawing = Latest(workspace.decoding, self)
        self.key = Text(hint="Type a routing key to see its way")
        self.key.setAccessibleName("Routing key")
        self.key.setClearButtonEnabled(True)
        self.exchange = QComboBox()
        self.exchange.setAccessibleName("The exchange that it is sent to")
        self.exchange.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.exchange.setMinimumContentsLength(14)
        self.properties = Text(hint="Properties: via=mail, qty:integer=3")
        self.properties.setAccessibleName("Properties")
        self.warnings, self.unrouted = Banner("error"), Banner("note")
        self.view = GraphView("Routing")
        self.about, self.verdict = ElidedLabel("muted"), ElidedLabel("strong")
        self.steps = RouteTable()
        self._answer = panel(
            column(row(self.verdict, margins=(14, 6, 12, 0)), self.steps, spacing=0)
        )
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.setHandleWidth(1)
        splitter.setChildrenCollapsible(False)
        splitter.addWidget(
            panel(column(self.view, row(self.about, margins=(14, 0, 12, 6)), spacing=0))
        )
        splitter.addWidget(self._answer)
        splitter.setSizes([7500, 2500])
        question = row(
            label("Sent to", "muted"),
            self.exchange,
            self.key,
            self.properties,
            margins=(14, 8, 12, 8),
        )
        layout = column(question, self.warnings, self.unrouted, splitter, spacing=0)
        layout.setStretchFactor(splitter, 1)
        self.setLayout(layout)
        self.first_stop = self.key
        for field in (self.key, self.properties):
            field.textChanged.connect(lambda: self._ask(False))
            field.returnPressed.connect(lambda: self._ask(True))
        self.exchange.currentIndexChanged.connect(self._draw)
        self.view.chosen.connect(self._describe)
        self.view.opened.connect(self._open)
        workspace.place_changed.connect(self._restart)
        workspace.routing_changed.connect(self._read)
        workspace.reach_changed.connect(self._read)
        self._restart()

    def showEvent(self, event: QShowEvent) -> None:
        if last := _last_questions.get(self._workspace):
            self.key.setText(last.key)
            self.properties.setText(last.properties)
        self._read()

    def hideEvent(self, event: QHideEvent) -> None:
        self._rest.stop()

    def _restart(self) -> None:
        self._clear()
        self.view.empty.hide()
        with QSignalBlocker(self.exchange):
            self.exchange.clear()
        self._read()

    def _clear(self) -> None:
        self._flow = None
        self._drawing.cancel()
        self.warnings.say("")
        self.unrouted.say("")
        self.properties.hide()
        self._show(_Picture(Graph()))

    def _read(self) -> None:
        """Reads the flow now, in place of any read that is under way."""
        if self._reading:
            self._reading.cancel()
        place = self._workspace.place
        if not (self.isVisible() and place and (place.address or place.exchange is not None)):
            return
        open_node, self._asked_at = place.open_node, time.monotonic()
        if open_node.trouble:
            self._fail(open_node.trouble)
            return
        address = place.address or f"{EXCHANGE_PREFIX}{place.exchange}"
        self._reading = open_node.queries.run(
            lambda: flow(open_node.node, address), self._take, self._fail, self
        )

    def _take(self, found: Flow) -> None:
        self._flow = found
        exchanges = found.host.topology.exchanges
        self.warnings.say(_warnings(found))
        self.unrouted.say(one_line(unrouted_text(found.host.unrouted, exchanges.values())))
        drawn = (exchanges.get(stop.name) for stop in found.stops if stop.kind is Kind.EXCHANGE)
        self.properties.setVisible(any(each and each.type == "headers" for each in drawn))
        last = _last_questions.get(self._workspace)
        self._offer(_starts(found, last.exchange if last and last.key else None))
        self.view.empty.hide()
        self._draw()
        self._go_on()

    def _fail(self, error: MessagingError) -> None:
        self._clear()
        self.view.empty.say("alert", "The routing is unknown", one_line(str(error)))
        self._go_on()

    def _go_on(self) -> None:
        spent = time.monotonic() - self._asked_at
        self._rest.start(round(1000 * max(_PERIOD_SECONDS, spent * _REST_PER_SECOND_OF_READING)))

    def _offer(self, names: list[str]) -> None:
        """Lists the exchanges to send to, and keeps the user's choice."""
        choice = self.exchange
        if set(names) != set(map(choice.itemData, range(choice.count()))):
            chosen = choice.currentData()
            with QSignalBlocker(choice):
                choice.clear()
                for name in names:
                    choice.addItem(one_line(exchange_name(name)), name)
                choice.setCurrentIndex(names.index(chosen) if chosen in names else 0)

    def _ask(self, even_if_empty: bool) -> None:
        self._is_asking = even_if_empty
        self._draw()

    def _draw(self) -> None:
        if found := self._flow:
            properties = "" if self.properties.isHidden() else self.properties.text()
            question = _Question(self.exchange.currentData(), self.key.text(), properties)
            _last_questions[self._workspace] = question
            asked = question if self._is_asking or question.key or properties else None
            self._drawing.run(lambda: [_picture(found, asked)], self._show)

    def _show(self, picture: _Picture) -> None:
        self.view.present(picture.graph)
        self.view.setAccessibleDescription(" ".join(box.tip for box in self.view.graph.boxes))
        self.verdict.setText(one_line(picture.verdict))
        self.steps.show_steps(picture.steps or [])
        self._answer.setVisible(bool(picture.verdict))
        self._describe()

    def _describe(self) -> None:
        box, hint = self.view.current, _HINT if self.view.graph.boxes else ""
        self.about.setText(one_line(box.tip.replace("\n", " ")) if box and box.tip else hint)

    def _open(self, box: Box) -> None:
        stop, open_node = box.id, self._workspace.open_node
        if not (isinstance(stop, Stop) and open_node and self._flow):
            return
        if stop.kind is Kind.QUEUE:
            self._workspace.go(Place(open_node, address=stop.name))
        elif stop.kind is Kind.EXCHANGE and stop.name in self._flow.host.topology.exchanges:
            self._workspace.go(Place(open_node, Folder.EXCHANGES, exchange=stop.name))
        self._workspace.page_asked.emit("Routing")


def _warnings(found: Flow) -> str:
    """Those of the focus and of what feeds it. The others are only marked on their boxes."""
    near = [each for stop in (found.focus, *found.feeders) for each in found.warnings.get(stop, ())]
    return "\n".join(map(one_line, near[:_MOST_WARNINGS]))


def _starts(found: Flow, last: str | None) -> list[str]:
    """The exchanges to which a message may have been sent, the likeliest first."""
    exchanges = found.host.topology.exchanges
    feeding = [stop.name for stop in found.feeders if stop.name in exchanges]
    feeding.sort(key=lambda name: (name != last, not name, not exchanges[name].rate_in))
    own = [found.focus.name] if found.focus.kind is Kind.EXCHANGE else []
    others = sorted(exchanges, key=lambda name: (exchanges[name].is_built_in, name))
    public = (name for name in (*feeding, *others) if not exchanges[name].internal)
    return list(dict.fromkeys([*own, *public]))


def _picture(found: Flow, question: _Question | None) -> _Picture:
    if question is None:
        return _Picture(FlowGraph(found).graph())
    try:
        properties = parse_assignments(_assignments(question.properties))
    except MessagingError as error:
        return _Picture(FlowGraph(found).graph(), str(error))
    way = route(found.host.topology, question.exchange, question.key, properties)
    drawing = FlowGraph(found, question.exchange, way)
    return _Picture(drawing.graph(), _verdict(found, question.exchange, way), drawing.steps())


def _assignments(text: str) -> Iterator[str]:
    return filter(None, map(str.strip, text.split(",")))


def _verdict(found: Flow, exchange: str, way: Route) -> str:
    name = found.focus.name
    if found.focus.kind is not Kind.QUEUE or name in way.queues or not way.is_certain:
        return route_text(way)
    if Stop(Kind.EXCHANGE, exchange) not in found.feeders:
        return f"No binding leads from “{exchange_name(exchange)}” to “{name}”. {route_text(way)}"
    return f"It misses “{name}”. {route_text(way)}"

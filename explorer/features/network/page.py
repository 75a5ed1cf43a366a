"""A local node's Network tab."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from engine.model.wording import counted
from engine.service.channels.survey import ChannelState, Survey
from explorer.features.compose.send import SendDialog
from explorer.features.network.channels import ChannelList
from explorer.features.network.dialogs import InviteDialog, JoinDialog, ReportsDialog
from explorer.features.network.directory import Directory
from explorer.features.network.map import NetworkMap
from explorer.features.network.watch import NetworkWatch
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text.network import IN_USE, RouteRow, route_rows
from explorer.text.wording import one_line
from explorer.widgets.basics import ElidedLabel, button, column, row
from explorer.widgets.dialog import Dialog
from explorer.widgets.page import Page
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.tinted_table import TintedTable

_ROUTE_COLUMNS = (
    Column("To", 14),
    Column("Backlog", 9, numeric=True),
    Column("Route", 34),
    Column("State", 0),
)


class NetworkPage(Page):
    """The Network tab: the map, above the channels, the routes and the directory."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._watches: dict[OpenNode, NetworkWatch] = {}
        self.summary = ElidedLabel("muted")
        self.invite = button("Invite…", lambda: self._open(InviteDialog))
        self.join = button("Join…", lambda: self._open(JoinDialog))
        self.reports = button("Report Queue…", lambda: self._open(ReportsDialog))
        self.map = NetworkMap()
        self.channels = ChannelList()
        model = ListModel[RouteRow](_ROUTE_COLUMNS, _route_cells, lambda route: route.to)
        self.routes = TintedTable(model, "Routes", 3, _route_tint)
        self.directory = Directory(self._send_to)
        tabs = QTabWidget()
        tabs.addTab(self.channels, "Channels")
        tabs.addTab(self.routes, "Routes")
        tabs.addTab(self.directory, "Directory")
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.setHandleWidth(1)
        splitter.addWidget(self.map)
        splitter.addWidget(tabs)
        splitter.setSizes([4500, 5500])
        buttons = row(self.invite, self.join, self.reports, spacing=4)
        self.setLayout(
            column(row(self.summary, buttons, margins=(14, 8, 12, 4)), splitter, spacing=0)
        )
        self.first_stop = self.channels.table
        workspace.for_each_open_node(self._adopt)
        workspace.open_node_removed.connect(self._forget)
        workspace.place_changed.connect(self._refresh)
        workspace.mode_changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    @property
    def _watch(self) -> NetworkWatch | None:
        open_node = self._workspace.open_node
        return self._watches.get(open_node) if open_node else None

    def _adopt(self, open_node: OpenNode) -> None:
        if isinstance(watch := open_node.findChild(NetworkWatch), NetworkWatch):
            self._watches[open_node] = watch
            watch.changed.connect(self._refresh)
            open_node.services.bridges_changed.connect(self._refresh)

    def _forget(self, open_node: OpenNode) -> None:
        self._watches.pop(open_node, None)
        self.channels.present(None)
        self._refresh()

    def _refresh(self) -> None:
        if not (self.isVisible() and (watch := self._watch)):
            return
        survey, writable = watch.survey, not watch.open_node.node.read_only
        bridges = len(watch.open_node.services.reports)
        self.summary.setText(_summary(survey, bridges))
        for each in (self.invite, self.join, self.reports):
            each.setEnabled(writable)
        self.map.draw(survey, watch.open_node.services.reports)
        self.map.setVisible(bool(self.map.graph.arrows))
        self.channels.present(watch)
        hint = "Each node that links lead to is listed here, with its least-cost route."
        self.routes.present(route_rows(survey), "move", "No routes yet", hint)
        self.directory.present(survey.directory, writable)

    def _open(self, dialog: Callable[[QWidget, NetworkWatch], Dialog]) -> None:
        if self._watch:
            dialog(self, self._watch).open()

    def _send_to(self, address: str) -> None:
        if self._watch:
            SendDialog(self, self._workspace, self._watch.open_node, address).open()


def _summary(survey: Survey, bridges: int) -> str:
    routes = route_rows(survey)
    if not (survey.channels or routes):
        but = f", but has {counted(bridges, 'bridge')}" if bridges else ""
        return f"This node is linked to no other{but}."
    running = sum(each.state is ChannelState.RUNNING for each in survey.channels)
    details = [f"{running} of {counted(len(survey.channels), 'channel')} running"]
    if waiting := sum(each.backlog for each in routes):
        details.append(f"{waiting:,} waiting")
    if changing := sum(route.is_changing for route in survey.routes.values()):
        details.append(f"{counted(changing, 'route')} changing")
    return "  ·  ".join(details)


def _route_cells(route: RouteRow) -> tuple[str, ...]:
    state = route.state[0].upper() + route.state[1:]
    return one_line(route.to), f"{route.backlog:,}", one_line(route.path), one_line(state)


def _route_tint(route: RouteRow) -> str | None:
    return None if route.state == IN_USE else "second_series"

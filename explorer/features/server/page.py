"""The switch that puts a node on the network, above the snippets for programs."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QShowEvent

from engine import Capability, MessagingError, QueueKind
from engine.network.dialling import is_loopback, place
from explorer.features.server.host import LOOPBACK, Host, ServerStatus
from explorer.features.server.program_panel import ProgramPanel
from explorer.features.server.snippets import Target
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Task
from explorer.state.workspace import Workspace
from explorer.text.security import logins_text
from explorer.text.wording import one_line
from explorer.widgets.basics import ElidedLabel, column, label, row
from explorer.widgets.fields import Switch, Text, Whole
from explorer.widgets.notices import Banner
from explorer.widgets.page import Page

_QUEUES = (QueueKind.PUBLIC, QueueKind.PRIVATE)


class ServerPage(Page):
    """The Server tab, which starts and stops serving the selected node."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._hosts: dict[OpenNode, Host] = {}
        self._shown: Host | None = None
        self._status = ServerStatus()
        self._asking: Task | None = None
        self.switch = Switch("Serve this node")
        self.host, self.port = Text(hint=LOOPBACK, blank=LOOPBACK), Whole(0, 0, 65_535)
        self.port.setSpecialValueText("Any")
        self.state = ElidedLabel("muted")
        self.fingerprint = label(role="muted")
        self.fingerprint.setMinimumWidth(1)
        self.fingerprint.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.problem, self.notice = Banner("error"), Banner("note")
        self.program = ProgramPanel()
        self._lay_out()
        self._clock = QTimer(self)
        self._clock.setInterval(1000)
        self._clock.timeout.connect(self._ask)
        self.switch.clicked.connect(self._switch_serving)
        workspace.for_each_open_node(self._adopt)
        workspace.open_node_removed.connect(self._forget)
        workspace.place_changed.connect(self._follow_place)
        workspace.mode_changed.connect(self._follow_modes)
        self._follow_place()

    def showEvent(self, event: QShowEvent) -> None:
        self._clock.start()
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._clock.stop()

    def _lay_out(self) -> None:
        self.first_stop = self.switch
        self.host.setMaximumWidth(200)
        self.host.setAccessibleName("Host")
        self.port.setAccessibleName("Port")
        choices = row(self.switch, None, label("Host"), self.host, label("Port"), self.port)
        top = column(choices, self.state, self.fingerprint, spacing=2, margins=(14, 8, 12, 6))
        self.setLayout(column(top, self.problem, self.notice, self.program, spacing=0))

    def _adopt(self, open_node: OpenNode) -> None:
        if Capability.HOSTING in open_node.node.capabilities:
            self._hosts[open_node] = Host(open_node)
            self._hosts[open_node].changed.connect(self._refresh)

    def _forget(self, open_node: OpenNode) -> None:
        self._hosts.pop(open_node, None)

    def _follow_place(self) -> None:
        open_node = self._workspace.open_node
        host = self._hosts.get(open_node) if open_node else None
        if host is not self._shown:
            self._shown, self._status = host, ServerStatus()
            if host:
                self._show_address(*host.address)
            self._refresh()

    def _follow_modes(self) -> None:
        for open_node, host in self._hosts.items():
            if open_node.node.read_only:
                host.stop()
        self._refresh()

    def _switch_serving(self, on: bool) -> None:
        if self._shown and on:
            self._shown.start(self.host.value().strip(), self.port.value())
        elif self._shown:
            self._shown.stop()
        self._refresh()

    def _refresh(self) -> None:
        if self._asking:
            self._asking.cancel()
        self._asking = None
        self._describe()
        self._ask()

    def _ask(self) -> None:
        open_node = self._workspace.open_node
        if open_node and self._shown and self.isVisible() and not self._asking:
            self._asking = open_node.queries.run(self._shown.status, self._take, self._fail, self)

    def _take(self, status: ServerStatus) -> None:
        self._asking, self._status = None, status
        self._describe()

    def _fail(self, error: MessagingError) -> None:
        self._asking = None
        self.problem.say(error)

    def _describe(self) -> None:
        open_node, host, status = self._workspace.open_node, self._shown, self._status
        if not (open_node and host):
            return
        endpoint, is_on = status.endpoint, host.wanted or bool(status.other)
        self.switch.setChecked(is_on)
        self.switch.setEnabled(not (status.other or open_node.node.read_only))
        for field in (self.host, self.port):
            field.setEnabled(not is_on)
        if endpoint and is_on:
            self._show_address(endpoint.host, endpoint.port)
        self.state.setText(_state_text(status, is_on))
        self.fingerprint.setText(
            f"Certificate, SHA-256: {endpoint.fingerprint}" if endpoint else ""
        )
        self.fingerprint.setVisible(bool(endpoint))
        self.problem.say(one_line(host.problem))
        notice = one_line(logins_text(status.users)) if endpoint else ""
        self.notice.say(f"{notice} See the Security tab." if notice else "")
        target = Target.of(endpoint) if endpoint else Target(*host.address, fingerprint="")
        queues = (each.address for each in open_node.infos.values() if each.kind in _QUEUES)
        self.program.aim(target, status.users, queues)

    def _show_address(self, host: str, port: int) -> None:
        self.host.setText(host)
        self.port.setValue(port)


def _state_text(status: ServerStatus, is_on: bool) -> str:
    if not (endpoint := status.endpoint):
        return (
            "Starting…" if is_on else "Off. One port takes STOMP, remote windows and linked nodes."
        )
    reach = "for this machine only" if is_loopback(endpoint.host) else "with TLS only"
    by = f" by {one_line(status.other)}" if status.other else ""
    return f"Served on {place(endpoint.host, endpoint.port)}{by}, {reach}."

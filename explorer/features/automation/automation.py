"""Tells the user of alerts and triggers on any open node, whatever the window is showing."""

import time
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QMainWindow

from engine.service.alerts import Breach
from engine.service.triggers.model import Firing, Outcome
from explorer.features.automation.desktop import Desktop
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Place, Workspace
from explorer.text.automation import breach_text
from explorer.text.wording import clock_text, one_line
from explorer.widgets.basics import panel, plain_caption, plain_tip, row, tool_button
from explorer.widgets.icons import icon

_NOTICE_PIXELS = 480


class Automation(QObject):
    """Shows the latest notice in the status bar, where it moves nothing, and on the desktop."""

    def __init__(self, workspace: Workspace, window: QMainWindow) -> None:
        super().__init__(window)
        self._workspace = workspace
        self._window = window
        self._source: tuple[OpenNode, str] | None = None  # the notice's node and tab
        self.desktop = Desktop(workspace.tasks, self)
        self.notice = tool_button("alert", "Latest notice", self._follow)
        self.notice.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        dismiss = tool_button("close", "Dismiss", self._dismiss)
        for each in (self.notice, dismiss):
            each.setStyleSheet("QToolButton { padding: 0 3px }")
        self._strip = panel(row(self.notice, dismiss, spacing=0, margins=(0, 0, 6, 0)))
        window.statusBar().addPermanentWidget(self._strip)
        self._strip.hide()
        self.desktop.clicked.connect(self._follow)
        workspace.open_node_added.connect(self._listen)
        workspace.open_node_removed.connect(self._forget)
        workspace.mode_changed.connect(self._follow_modes)

    def _listen(self, open_node: OpenNode) -> None:
        open_node.services.noticed.connect(partial(self._fired, open_node))
        open_node.services.alerted.connect(partial(self._alerted, open_node))

    def _forget(self, open_node: OpenNode) -> None:
        if self._source and self._source[0] is open_node:
            self._dismiss()

    def _follow_modes(self) -> None:
        for open_node in self._workspace.open_nodes:
            open_node.services.follow_mode()

    def _fired(self, open_node: OpenNode, firings: list[Firing]) -> None:
        last = firings[-1]
        color = "danger" if last.outcome is Outcome.FAILED else "accent"
        self.notice.setIcon(icon("trigger", color))
        self._tell(open_node, "Triggers", last.trigger, last.text, len(firings))

    def _alerted(self, open_node: OpenNode, breaches: list[Breach]) -> None:
        self.notice.setIcon(icon("alert", "danger"))
        self._tell(open_node, "Alerts", breaches[-1].name, breach_text(breaches[-1]), len(breaches))

    def _tell(self, open_node: OpenNode, page: str, name: str, text: str, count: int) -> None:
        if open_node.is_closing:
            return
        title, text = one_line(f"{name} on {open_node.name}"), one_line(text)
        whole = f"{clock_text(time.time())}  {text}"
        if count > 1:
            whole += f" And {count - 1:,} more."
        room = min(_NOTICE_PIXELS, self._window.width() // 2)
        short = self.notice.fontMetrics().elidedText(whole, Qt.TextElideMode.ElideRight, room)
        self._source = open_node, page
        self.notice.setText(plain_caption(short))
        self.notice.setToolTip(plain_tip(f"{title}\n{whole}"))
        self.notice.setAccessibleDescription(whole)
        self._strip.show()
        if not open_node.scratch:  # samples and lessons are no reason to disturb anyone
            self.desktop.notify(title, text, count)

    def _follow(self) -> None:
        if self._source:
            open_node, page = self._source
            self._dismiss()
            self._workspace.go(Place(open_node))
            self._workspace.page_asked.emit(page)
            self._window.activateWindow()

    def _dismiss(self) -> None:
        self._source = None
        self._strip.hide()

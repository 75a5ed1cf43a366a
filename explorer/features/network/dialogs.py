"""Inviting, joining, and the settings of a channel and of the report queue."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtGui import QGuiApplication, QKeyEvent, QTextOption
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from engine.service.channels import model
from engine.service.channels.invitations import USUAL_SECONDS, invite
from engine.service.channels.links import set_report_queue
from engine.service.channels.pairing import join
from explorer.features.network.watch import NetworkWatch
from explorer.text.network import NEW_LINK
from explorer.widgets.basics import button, label
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import ENTER, Dropdown, Text, Whole
from explorer.widgets.theme import fixed_font

_LIFETIMES = {"10 minutes": 600, "1 hour": USUAL_SECONDS, "1 day": 86400, "1 week": 7 * 86400}


class _NetworkDialog(Dialog):
    def __init__(self, parent: QWidget, watch: NetworkWatch, title: str, verb: str) -> None:
        super().__init__(parent, title, verb)
        self._open_node, self._links = watch.open_node, watch.links
        self.setMinimumWidth(520)
        watch.open_node.closing.connect(self.reject)

    def _attempt(
        self, work: Callable[[], Any], done: Callable[[Any], object] | None = None
    ) -> None:
        self.set_busy(True)
        self._open_node.jobs.run(work, done or (lambda _: self.accept()), self.fail, self)


class InviteDialog(_NetworkDialog):
    """Makes an invitation, with which another node can link to this one."""

    def __init__(self, parent: QWidget, watch: NetworkWatch) -> None:
        super().__init__(
            parent, watch, f"Invite a Node to {watch.open_node.name}", "Make Invitation"
        )
        self.host = Text(hint="As this node is served", blank=None)
        self.lifetime = Dropdown(_LIFETIMES, USUAL_SECONDS)
        self.invitation = _InvitationBox("The invitation appears here")
        self.invitation.setReadOnly(True)
        self.copy = button("Copy", self._copy)
        self.copy.setEnabled(False)
        self.cancel.setText("Close")
        hint = (
            "An invitation works once. Whoever uses it can send to any queue here or on linked "
            "nodes, so pass it on privately. This node must be served until then; see its "
            "Server tab."
        )
        fields = form(("&Reached at", self.host), ("&Expires after", self.lifetime))
        self.lay_out(label(hint, "muted", wrap=True), fields, self.invitation, footer=(self.copy,))

    def submit(self) -> None:
        node, home, host = self._links.node, self._links.home, self.host.value()
        self._attempt(partial(invite, node, home, host, None, self.lifetime.value()), self._show)

    def _show(self, invitation: str) -> None:
        self.set_busy(False)
        self.invitation.setPlainText(invitation)
        self.ok.setText("Make Another")
        self.copy.setEnabled(True)
        self.copy.setFocus()

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.invitation.toPlainText())


class JoinDialog(_NetworkDialog):
    """Links this node to another, from that one's invitation."""

    def __init__(self, parent: QWidget, watch: NetworkWatch) -> None:
        super().__init__(parent, watch, f"Link {watch.open_node.name} to Another Node", "Link")
        self.invitation = _InvitationBox("Paste the other node's invitation")
        self.lay_out(label(NEW_LINK, "muted", wrap=True), self.invitation)

    def submit(self) -> None:
        self._attempt(
            partial(join, self._links.node, self._links.home, self.invitation.toPlainText())
        )


class ChannelDialog(_NetworkDialog):
    """Changes a link's cost and address, and where the other node may send."""

    def __init__(self, parent: QWidget, watch: NetworkWatch, link: model.Link) -> None:
        super().__init__(parent, watch, f"Channel to {link.name}", "Save")
        self._name = link.name
        self.cost = Whole(link.cost, 1, model.MOST_COST)
        self.host, self.port = Text(link.host), Whole(link.port, 0, 2**16 - 1)
        self.port.setSpecialValueText("None: it calls this node")
        for each in (self.host, self.port):
            each.setEnabled(bool(link.fingerprint))
        patterns = "*" if link.may_send is None else ", ".join(link.may_send)
        self.may_send = Text(patterns, "Nowhere")
        hint = (
            "Routes take the least sum of costs, and a link costs the higher of what its two ends "
            "say. Separate patterns with commas, as in: orders, bill*, branch\\*"
        )
        fields = form(
            ("&Cost", self.cost),
            ("It &may send to", self.may_send),
            ("&Host", self.host),
            ("&Port", self.port),
        )
        self.lay_out(fields, label(hint, "muted", wrap=True))

    def submit(self) -> None:
        settings = {name: getattr(self, name).value() for name in ("cost", "host", "port")}
        patterns = tuple(filter(None, map(str.strip, self.may_send.text().split(","))))
        settings["may_send"] = None if patterns == ("*",) else patterns
        self._attempt(partial(self._links.change, self._name, **settings))


class ReportsDialog(_NetworkDialog):
    """Chooses the queue that gets reports on traced messages."""

    def __init__(self, parent: QWidget, watch: NetworkWatch) -> None:
        super().__init__(parent, watch, f"Report Queue of {watch.open_node.name}", "Save")
        now, choices = watch.open_node.settings.report_queue, watch.open_node.destinations()
        self.queue = Text(now, "None", None, choices)
        hint = "It gets a report whenever a traced message from here leaves or reaches a node."
        self.lay_out(form(("&Report queue", self.queue)), label(hint, "muted", wrap=True))

    def submit(self) -> None:
        self._attempt(partial(set_report_queue, self._links.node, self.queue.value()))


class _InvitationBox(QPlainTextEdit):
    def __init__(self, hint: str) -> None:
        super().__init__()
        self.setPlaceholderText(hint)
        self.setAccessibleName("Invitation")
        self.setFont(fixed_font())
        self.setTabChangesFocus(True)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere)
        self.setFixedHeight(5 * self.fontMetrics().height())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER:
            event.ignore()  # so that the dialog gets it
        else:
            super().keyPressEvent(event)

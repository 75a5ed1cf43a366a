"""Offers to change the port of a remembered broker, and of the bridges that lead to it."""

from contextlib import suppress
from dataclasses import replace

from PySide6.QtWidgets import QWidget

from engine import MessagingError
from engine.brokers.location import BrokerLocation
from engine.model.wording import counted
from engine.network.remote import passwords
from explorer.state.tasks import Tasks
from explorer.state.workspace import Workspace
from explorer.widgets import fields
from explorer.widgets.basics import label
from explorer.widgets.dialog import Dialog


class PortDialog(Dialog):
    """The Update Connection dialog. The Trash, the settings and a kept password go along."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, old: BrokerLocation, port: int
    ) -> None:
        super().__init__(parent, f"Update {old.name}", "Update")
        self._workspace, self._old = workspace, old
        self._tasks = Tasks(None, self)
        services = [each.services for each in workspace.open_nodes if not each.node.read_only]
        counts = [sum(x.value.uses(old.name) for x in each.reports if x.value) for each in services]
        self._registers = [x.bridges for x, count in zip(services, counts, strict=True) if count]
        self.port = fields.Whole(port, 1, 65_535)
        self.port.setAccessibleName("OpenWire port")
        self.bridges = fields.Switch(f"Update {counted(sum(counts), 'bridge')} too", on=True)
        advice = (
            f"Port {old.port} is for STOMP. QueueScope now speaks OpenWire to ActiveMQ, on the "
            "port below. This broker's Trash and settings are kept."
        )
        self.lay_out(label(advice, wrap=True), self.port, self.bridges, None)
        self.bridges.setVisible(bool(self._registers))
        self.prefer_size(440, 200)

    def submit(self) -> None:
        old, new = self._old, replace(self._old, port=self.port.value())
        registers = self._registers if self.bridges.value() else []

        def update() -> None:
            new.follow(old)
            with suppress(MessagingError):  # then the password is asked for
                if password := passwords.remembered(old):
                    passwords.remember(new, password)
            for register in registers:
                register.change_port(old.name, new.port)

        def updated(_: None) -> None:
            self._workspace.offline_nodes.remove(str(old))
            self._workspace.offline_nodes.add(str(new), "", "")
            self.accept()

        self.set_busy(True)
        self._tasks.run(update, updated, self.fail)

"""The dialogs that create a queue, a topic or a subscription."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from engine import Capability, MessagingError, Queue, QueueInfo, QueueSettings
from engine.model.address import PRIVATE, check_name
from engine.model.roles import Role
from explorer.features.queues.form import QueueForm
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Place, Workspace
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Dropdown, Text

_TEMPORARY = "Temporary: it ends when this window closes the node"


class CreationDialog(Dialog):
    """The base of these dialogs: a name, a choice of kind, and what a subclass adds."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, open_node: OpenNode, title: str, kind: Dropdown
    ) -> None:
        super().__init__(parent, title, "Create")
        self._workspace = workspace
        self.open_node = open_node
        self.name = Text()
        self.kind = kind
        self.kind.currentIndexChanged.connect(self.adapt)
        self.setMinimumWidth(520)

    def creator(self) -> Callable[[], Queue]:
        """Reads the fields, and returns the work for a worker."""
        raise NotImplementedError

    def adapt(self) -> None:
        """Offers the fields that suit the chosen kind."""
        named = self.kind.value() != "temporary"
        self.name.setEnabled(named)
        self.name.setPlaceholderText("" if named else "The node makes one up")

    def submit(self) -> None:
        try:
            create = self.creator()
        except MessagingError as error:
            self.fail(error)
            return
        open_node, is_temporary = self.open_node, self.kind.value() == "temporary"

        def created() -> str:
            address = create().address
            if is_temporary:
                open_node.temporaries.add(address)
            return address

        self.set_busy(True)
        open_node.changes.run(created, self._created, self.fail, self)

    def _created(self, address: str) -> None:
        self._workspace.go(Place(self.open_node, address=address))
        self._workspace.said.emit(f"Created “{address}”.")
        self.accept()


class NewQueueDialog(CreationDialog):
    """Creates a public, private or temporary queue, or an alias."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, open_node: OpenNode, private: bool
    ) -> None:
        kinds = {
            "Public": "public",
            "Private: reached only by its full address": "private",
            "Alias: another name for a queue or topic": "alias",
            _TEMPORARY: "temporary",
        }
        kind = Dropdown(kinds, "private" if private else "public")
        super().__init__(parent, workspace, open_node, f"New Queue on {open_node.name}", kind)
        self.form = QueueForm(QueueSettings(), open_node.destinations())
        self.lay_out(form(("&Name", self.name), ("&Kind", self.kind)), self.form)
        self.adapt()
        self.name.setFocus()

    def adapt(self) -> None:
        super().adapt()
        roles = {"alias": Role.ALIAS, "temporary": Role.TEMPORARY_QUEUE}
        self.form.offer(roles.get(self.kind.value(), Role.QUEUE).settings)

    def creator(self) -> Callable[[], Queue]:
        node, kind, settings = self.open_node.node, self.kind.value(), self.form.values()
        if kind == "temporary":
            return lambda: node.create_temporary_queue(**settings)
        name = check_name(self.name.text())
        address = f"{PRIVATE}\\{name}" if kind == "private" else name
        return lambda: node.create_queue(address, **settings)


class NewTopicDialog(CreationDialog):
    """Creates a lasting or a temporary topic."""

    def __init__(self, parent: QWidget, workspace: Workspace, open_node: OpenNode) -> None:
        kind = Dropdown({"Lasting": "lasting", _TEMPORARY: "temporary"})
        super().__init__(parent, workspace, open_node, f"New Topic on {open_node.name}", kind)
        self.label = Text(hint="A description")
        fields = form(("&Name", self.name), ("&Kind", self.kind), ("La&bel", self.label))
        self.lay_out(fields)
        fields.setRowVisible(self.kind, open_node.can(Capability.TEMPORARY_QUEUES))
        fields.setRowVisible(self.label, open_node.can(Capability.SETTINGS))
        self.name.setFocus()

    def creator(self) -> Callable[[], Queue]:
        node, name, label = self.open_node.node, self.name.text(), self.label.text()
        if self.kind.value() == "temporary":
            return lambda: node.create_temporary_topic(label=label)
        return lambda: node.create_topic(name, label=label)


class SubscribeDialog(CreationDialog):
    """Creates a durable or a transient subscription to a topic."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, open_node: OpenNode, topic: QueueInfo
    ) -> None:
        kinds = {
            "Durable: it collects until it is deleted": "durable",
            "Transient: it ends when this window closes the node": "temporary",
        }
        super().__init__(
            parent, workspace, open_node, f"New Subscription to {topic.name}", Dropdown(kinds)
        )
        self._topic = topic
        self.selector = Text(hint="All messages, or such as region = 'EU'", blank=None)
        self.lay_out(form(("&Name", self.name), ("&Kind", self.kind), ("&Selector", self.selector)))
        self.name.setFocus()

    def creator(self) -> Callable[[], Queue]:
        name = check_name(self.name.text()) if self.kind.value() == "durable" else None
        open_node, topic, selector = self.open_node, self._topic, self.selector.value()

        def subscribe() -> Queue:
            # Subscribing again would silently replace the selector of the existing one.
            address = f"{open_node.holder_of_messages(topic).address}\\{name}"
            if name and open_node.node.exists(address):
                raise MessagingError(f"“{topic.name}” already has the subscription “{name}”.")
            return open_node.open(topic).subscribe(name, selector=selector)

        return subscribe


class BrokerSubscribeDialog(CreationDialog):
    """Creates a durable subscription on a broker, for a program that will connect later."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, open_node: OpenNode, topic: QueueInfo
    ) -> None:
        title, kind = f"New Subscription to {topic.name}", Dropdown({"Durable": "durable"})
        super().__init__(parent, workspace, open_node, title, kind)
        self._topic = topic
        self.name.setPlaceholderText("The program's client id and its name, as in billing:audit")
        self.selector = Text(hint="All messages, or such as region = 'EU'", blank=None)
        self.lay_out(form(("&Name", self.name), ("&Selector", self.selector)))
        self.name.setFocus()

    def creator(self) -> Callable[[], Queue]:
        name, selector = self.name.text(), self.selector.value()
        return lambda: self.open_node.open(self._topic).subscribe(name, selector=selector)

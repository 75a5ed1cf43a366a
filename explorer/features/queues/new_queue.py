"""The dialogs that create a queue, a topic or a subscription."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from engine import MessagingError, Queue, QueueInfo, QueueSettings
from engine.model.address import PRIVATE, check_name
from engine.model.roles import Role
from explorer.features.queues.form import QueueForm
from explorer.state.open_node import Link
from explorer.state.workspace import Place, Workspace
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Choice, Text

_TEMPORARY = "Temporary: it ends when this window closes the node"


class CreationDialog(Dialog):
    """A name, a choice of kind, and whatever else a subclass adds."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, link: Link, title: str, kind: Choice
    ) -> None:
        super().__init__(parent, title, "Create")
        self._workspace = workspace
        self.link = link
        self.name = Text()
        self.kind = kind
        self.kind.currentIndexChanged.connect(self.adapt)
        self.setMinimumWidth(520)

    def creator(self) -> Callable[[], Queue]:
        """Reads the fields, and returns the work for a worker."""
        raise NotImplementedError

    def adapt(self) -> None:
        named = self.kind.value() != "temporary"
        self.name.setEnabled(named)
        self.name.setPlaceholderText("" if named else "The node makes one up")

    def submit(self) -> None:
        try:
            create = self.creator()
        except MessagingError as error:
            self.fail(error)
            return
        link, is_temporary = self.link, self.kind.value() == "temporary"

        def created() -> str:
            address = create().address
            if is_temporary:
                link.temporaries.add(address)
            return address

        self.set_busy(True)
        link.changes.run(created, self._created, self.fail, self)

    def _created(self, address: str) -> None:
        self._workspace.go(Place(self.link, address=address))
        self._workspace.said.emit(f"Created “{address}”.")
        self.accept()


class NewQueueDialog(CreationDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, link: Link, private: bool) -> None:
        kinds = {
            "Public": "public",
            "Private: reached only by its full address": "private",
            "Alias: another name for a queue or topic": "alias",
            _TEMPORARY: "temporary",
        }
        kind = Choice(kinds, "private" if private else "public")
        super().__init__(parent, workspace, link, f"New Queue on {link.name}", kind)
        self.form = QueueForm(QueueSettings(), link.destinations())
        self.lay_out(form(("&Name", self.name), ("&Kind", self.kind)), self.form)
        self.adapt()
        self.name.setFocus()

    def adapt(self) -> None:
        super().adapt()
        roles = {"alias": Role.ALIAS, "temporary": Role.TEMPORARY_QUEUE}
        self.form.offer(roles.get(self.kind.value(), Role.QUEUE).settings)

    def creator(self) -> Callable[[], Queue]:
        node, kind, settings = self.link.node, self.kind.value(), self.form.values()
        if kind == "temporary":
            return lambda: node.create_temporary_queue(**settings)
        name = check_name(self.name.text())
        address = f"{PRIVATE}\\{name}" if kind == "private" else name
        return lambda: node.create_queue(address, **settings)


class NewTopicDialog(CreationDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, link: Link) -> None:
        kind = Choice({"Lasting": "lasting", _TEMPORARY: "temporary"})
        super().__init__(parent, workspace, link, f"New Topic on {link.name}", kind)
        self.label = Text(hint="A description")
        self.lay_out(form(("&Name", self.name), ("&Kind", self.kind), ("La&bel", self.label)))
        self.name.setFocus()

    def creator(self) -> Callable[[], Queue]:
        node, name, label = self.link.node, self.name.text(), self.label.text()
        if self.kind.value() == "temporary":
            return lambda: node.create_temporary_topic(label=label)
        return lambda: node.create_topic(name, label=label)


class SubscribeDialog(CreationDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, link: Link, topic: QueueInfo) -> None:
        kinds = {
            "Durable: it collects until it is deleted": "durable",
            "Transient: it ends when this window closes the node": "temporary",
        }
        super().__init__(
            parent, workspace, link, f"New Subscription to {topic.name}", Choice(kinds)
        )
        self._topic = topic
        self.selector = Text(hint="All messages, or such as region = 'EU'", blank=None)
        self.lay_out(form(("&Name", self.name), ("&Kind", self.kind), ("&Selector", self.selector)))
        self.name.setFocus()

    def creator(self) -> Callable[[], Queue]:
        name = check_name(self.name.text()) if self.kind.value() == "durable" else None
        link, topic, selector = self.link, self._topic, self.selector.value()

        def subscribe() -> Queue:
            # Subscribing again would silently replace the selector of the existing one.
            if name and link.node.exists(f"{link.holder_of_messages(topic).address}\\{name}"):
                raise MessagingError(f"“{topic.name}” already has the subscription “{name}”.")
            return link.open(topic).subscribe(name, selector=selector)

        return subscribe

"""What all dialogs that write a message share: where it goes, its headers and its properties."""

from collections.abc import Collection, Iterable

from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QPlainTextEdit, QTabWidget, QWidget

from engine import Capability
from explorer.features.compose.header_fields import HeaderFields
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.widgets.basics import label, panel, row
from explorer.widgets.dialog import Confirmation, Dialog, form
from explorer.widgets.fields import Switch, Text
from explorer.widgets.value_table import ValueTable


class MessageDialog(Dialog):
    """The base of the dialogs that write or edit a message.

    Subclasses put the body's tab first, and lay the parts out.
    """

    def __init__(
        self,
        parent: QWidget,
        title: str,
        verb: str,
        workspace: Workspace,
        open_node: OpenNode,
        address: str,
    ) -> None:
        super().__init__(parent, title, verb)
        self._workspace = workspace
        self._open_node = open_node
        destinations = open_node.destinations()
        self.address = Text(address, choices=destinations)
        self.headers = HeaderFields(destinations)
        self.properties = ValueTable("property")
        self.tabs = QTabWidget()
        self.tabs.addTab(panel(row(self.properties, margins=(0, 12, 0, 0))), "Properties")
        for name, page in self.headers.pages(open_node.node.capabilities).items():
            applies = name != "Reports" or open_node.can(Capability.TRACING)
            self.tabs.setTabVisible(self.tabs.addTab(page, name), applies)
        fields = self.headers.fields
        fields["label"].setAccessibleName("Label")
        self._naming = panel(row(fields["label"], label("Priority"), fields["priority"]))
        self._naming.setFocusProxy(fields["label"])
        self._top = form(("&Send to", self.address), ("&Label", self._naming))
        self.anyway = Switch("Send it an&yway")  # offered once the body is found to be malformed
        self.anyway.hide()
        self.ok.setToolTip("Ctrl+Enter")
        key = QShortcut(QKeySequence("Ctrl+Return"), self)
        key.setAutoRepeat(False)  # held down, it would go straight past a review
        key.activated.connect(self.ok.click)
        open_node.closing.connect(self.close)

    def add_body(self, body: QWidget) -> None:
        """Puts the body's editor on the first tab, and shows that."""
        self.tabs.insertTab(0, body, "Body")
        self.tabs.setCurrentIndex(0)

    def has_work(self) -> bool:
        """Whether anything has been typed on the tabs."""
        bodies: Iterable[QPlainTextEdit] = self.tabs.findChildren(QPlainTextEdit)
        lines: Iterable[Text] = self.tabs.findChildren(Text)
        return any(each.document().isModified() for each in bodies) or any(
            each.isModified() for each in lines
        )

    def has_work_on(self, open_nodes: Collection[OpenNode]) -> bool:
        """Whether closing those nodes would throw away what has been typed."""
        return self._open_node in open_nodes and self.isVisible() and self.has_work()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Asks before Escape, which is easily pressed by a slip, throws away what was typed."""
        escapes = event.matches(QKeySequence.StandardKey.Cancel)
        is_idle = self.ok.isEnabled() or self.problem.text()
        if escapes and is_idle and self.has_work():
            prompt = Confirmation(self, "Discard", self.reject)
            prompt.ask("Discard this message?", "It has not been sent.")
            prompt.open()
        else:
            super().keyPressEvent(event)

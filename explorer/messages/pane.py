"""The top of the window's middle: what is selected in the tree, with a heading."""

from PySide6.QtWidgets import QFrame, QStackedWidget, QTabWidget

from engine import QueueInfo, QueueKind
from explorer.commands import Commands
from explorer.messages.holders import HeldList, OpenerList
from explorer.messages.listing import MessageList
from explorer.messages.overview import Overview, traits
from explorer.state.workspace import Workspace
from explorer.widgets.basics import ElidedLabel, column
from explorer.wording import counted, one_line, size_text


class ContentPane(QFrame):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self.setProperty("role", "surface")
        self.title = ElidedLabel("title")
        self.summary = ElidedLabel("muted")
        self.overview = Overview(workspace, commands)
        self.messages = MessageList(workspace, commands)
        self.held = HeldList(workspace)
        self.openers = OpenerList(workspace)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.messages, "Messages")
        self.tabs.addTab(self.held, "Held")
        self.tabs.addTab(self.openers, "Open By")
        self._pages = QStackedWidget()
        self._pages.addWidget(self.overview)
        self._pages.addWidget(self.tabs)
        heading = column(self.title, self.summary, spacing=2, margins=(16, 12, 16, 6))
        self.setLayout(column(heading, self._pages, spacing=0))
        workspace.place_changed.connect(self._describe)
        workspace.updated.connect(self._describe)
        workspace.revealing.connect(self._show_messages)

    @property
    def lists_messages(self) -> bool:
        return self._pages.currentWidget() is self.tabs

    def _show_messages(self) -> None:
        self.tabs.setCurrentWidget(self.messages)

    def _describe(self) -> None:
        place, info = self._workspace.place, self._workspace.info
        holder = place.link.holder_of_messages(info) if place and info else None
        stores = holder is not None and holder.kind is not QueueKind.TOPIC
        self._pages.setCurrentWidget(self.tabs if stores else self.overview)
        if place is None:
            title, facts = "", []
        elif info and holder:
            title = info.path
            facts = [one_line(info.label), *_counts(holder), *traits(info)]
            held = holder.locked + holder.staged + holder.delayed
            self.tabs.setTabText(1, f"Held ({held:,})" if held else "Held")
        elif place.folder:
            title, facts = place.folder.value, [f"On {place.link.name}"]
        else:
            scratch = "A scratch node: it is thrown away when closed"
            title, facts = (
                place.link.name,
                [scratch if place.link.scratch else place.link.node.location],
            )
        self.title.setText(title)
        self.summary.setText("  ·  ".join(filter(None, facts)))


def _counts(info: QueueInfo) -> list[str]:
    if info.kind is QueueKind.TOPIC:
        return [f"{counted(info.arrived)} published"]
    held = {"locked": info.locked, "staged": info.staged, "delayed": info.delayed}
    return [
        counted(info.depth),
        size_text(info.size),
        *(f"{count:,} {state}" for state, count in held.items() if count),
    ]

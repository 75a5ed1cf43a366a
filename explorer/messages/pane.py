"""The top of the window's middle: what is selected in the tree, with a heading."""

from PySide6.QtWidgets import QFrame, QStackedWidget, QTabWidget, QWidget

from engine import Capability, QueueInfo, QueueKind
from explorer.admin.dead_groups import DeadGroups
from explorer.admin.log import Log
from explorer.admin.trash import Trash
from explorer.automation.alerts import AlertPage
from explorer.automation.triggers import TriggerPage
from explorer.bridges.page import BridgePage
from explorer.brokers.exchanges import ExchangePage
from explorer.brokers.virtual_hosts import VirtualHostPage
from explorer.commands import Commands
from explorer.messages.holders import HeldList, OpenerList
from explorer.messages.listing import MessageList
from explorer.messages.overview import Overview
from explorer.messages.queue_table import traits, use_of
from explorer.network.page import NetworkPage
from explorer.security.page import SecurityPage
from explorer.server.page import ServerPage
from explorer.state.link import Link
from explorer.state.workspace import Place, Workspace
from explorer.widgets.basics import ElidedLabel, column, offer_tab
from explorer.wording import counted, one_line, size_text, stored_size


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
        self.dead_groups = DeadGroups(workspace)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.messages, "Messages")
        self.tabs.addTab(self.held, "Held")
        self.tabs.addTab(self.openers, "Open By")
        self.tabs.insertTab(1, self.dead_groups, "By Reason")
        self.trash, self.log = Trash(workspace), Log(workspace)
        self.triggers, self.alerts = TriggerPage(workspace), AlertPage(workspace)
        self.network, self.server = NetworkPage(workspace), ServerPage(workspace)
        self.security = SecurityPage(workspace)
        self.bridges = BridgePage(workspace)
        self.exchanges, self.virtual_hosts = ExchangePage(workspace), VirtualHostPage(workspace)
        self._needs: dict[QWidget, Capability] = {
            **dict.fromkeys(
                (self.triggers, self.bridges, self.network, self.server), Capability.HOSTING
            ),
            **dict.fromkeys((self.exchanges, self.virtual_hosts), Capability.ROUTING),
            self.security: Capability.USERS,
        }
        self._node_pages = {
            "Queues": self.overview,
            "Exchanges": self.exchanges,
            "Virtual Hosts": self.virtual_hosts,
            "Trash": self.trash,
            "Log": self.log,
            "Triggers": self.triggers,
            "Alerts": self.alerts,
            "Bridges": self.bridges,
            "Network": self.network,
            "Server": self.server,
            "Security": self.security,
        }
        self.node_tabs = QTabWidget()
        for title, page in self._node_pages.items():
            self.node_tabs.addTab(page, title)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.node_tabs)
        self._pages.addWidget(self.tabs)
        heading = column(self.title, self.summary, spacing=2, margins=(16, 12, 16, 6))
        self.setLayout(column(heading, self._pages, spacing=0))
        workspace.place_changed.connect(self._describe)
        workspace.updated.connect(self._describe)
        workspace.revealing.connect(self._show_messages)
        workspace.place_changed.connect(self._offer_tabs)
        workspace.load_changed.connect(self._offer_tabs)
        workspace.mode_changed.connect(self._describe)
        workspace.page_asked.connect(self._show_page)
        self.dead_groups.narrowed.connect(self._show_messages)
        self._offer_tabs()

    @property
    def lists_messages(self) -> bool:
        return self._pages.currentWidget() is self.tabs

    def _show_messages(self) -> None:
        self.tabs.setCurrentWidget(self.messages)

    def _show_page(self, title: str) -> None:
        if title == "Messages":
            self._show_messages()
            (self.messages.table if self.lists_messages else self.overview).setFocus()
        elif link := self._workspace.link:
            self._workspace.go(Place(link))
            self.node_tabs.setCurrentWidget(self._node_pages[title])
            self._node_pages[title].setFocus()

    def _offer_tabs(self) -> None:
        place = self._workspace.place
        is_node = bool(place and not (place.folder or place.address))
        self.node_tabs.tabBar().setVisible(is_node)
        if not is_node:
            self.node_tabs.setCurrentWidget(self.overview)
        for page, capability in self._needs.items():
            offer_tab(self.node_tabs, page, self._workspace.can(capability))
        for page in (self.held, self.openers):
            offer_tab(self.tabs, page, self._workspace.can(Capability.TRACING))
        offer_tab(self.tabs, self.dead_groups, self._workspace.lists_dead_letters)

    def _describe(self) -> None:
        place, info = self._workspace.place, self._workspace.info
        holder = place.link.holder_of_messages(info) if place and info else None
        stores = holder is not None and holder.kind is not QueueKind.TOPIC
        self._pages.setCurrentWidget(self.tabs if stores else self.node_tabs)
        if place is None:
            title, facts = "", []
        elif info and holder:
            title = info.path if place.link.is_live else one_line(info.address)
            facts = [one_line(info.label), *_counts(place.link, holder), *traits(info)]
            facts.append("" if place.link.is_live else f"on {place.link.name}")
            held = holder.locked + holder.staged + holder.delayed
            self.tabs.setTabText(
                self.tabs.indexOf(self.held), f"Held ({held:,})" if held else "Held"
            )
        elif place.folder:
            title, facts = place.folder.value, [f"On {place.link.name}"]
        else:
            scratch = "A scratch node: it is thrown away when closed"
            title, facts = (
                place.link.name,
                [scratch if place.link.scratch else place.link.node.location],
            )
        self.title.setText(title + "  (read-only)" * bool(place and place.link.node.read_only))
        self.summary.setText("  ·  ".join(filter(None, facts)))


def _counts(link: Link, info: QueueInfo) -> list[str]:
    if info.kind is QueueKind.TOPIC:
        return [f"{counted(info.arrived)} published"]
    if not link.is_live:
        return [counted(info.depth), stored_size(info), *use_of(link, info)]
    held = {"locked": info.locked, "staged": info.staged, "delayed": info.delayed}
    return [
        counted(info.depth),
        size_text(info.size),
        *(f"{count:,} {state}" for state, count in held.items() if count),
    ]

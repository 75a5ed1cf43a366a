"""The top of the window's middle: what is selected in the tree, with a heading."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QFrame, QStackedWidget, QTabWidget

from engine import Capability, QueueInfo, QueueKind
from engine.model.wording import counted
from explorer.features.messages.listing import MessageList
from explorer.features.queues.overview import Overview
from explorer.features.queues.queue_table import traits, use_of
from explorer.state.commands import Commands, Tab
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Folder, Place, Workspace
from explorer.text.brokers import exchange_name
from explorer.text.clients import alarms_text
from explorer.text.wording import one_line, size_text, stored_size
from explorer.widgets.basics import ElidedLabel, column, offer_tab
from explorer.widgets.lazy_page import LazyPage
from explorer.widgets.notices import Banner


class ContentPane(QFrame):
    """A heading, above the tabs of the selected queue or of the selected node."""

    def __init__(
        self,
        workspace: Workspace,
        commands: Commands,
        queue_tabs: Sequence[Tab],
        node_tabs: Sequence[Tab],
    ) -> None:
        super().__init__()
        self._workspace = workspace
        self.setProperty("role", "surface")
        self.title = ElidedLabel("title")
        self.summary = ElidedLabel("muted")
        self.alarm = Banner("error")
        self.overview = Overview(workspace, commands)
        self.messages = MessageList(workspace, commands)
        self.pages: dict[str, LazyPage] = {}
        self.tabs, self.node_tabs = QTabWidget(), QTabWidget()
        self.tabs.addTab(self.messages, "Messages")
        self.node_tabs.addTab(self.overview, "Queues")
        self._declared = {self.tabs: queue_tabs, self.node_tabs: node_tabs}
        for tabs, declared in self._declared.items():
            for tab in declared:
                self.pages[tab.title] = LazyPage(partial(tab.load, workspace), tab.manual)
                tabs.addTab(self.pages[tab.title], tab.title)
        held = next(tab for tab in queue_tabs if tab.title == "Held")
        self.topic_held = LazyPage(partial(held.load, workspace), held.manual)
        self.node_tabs.addTab(self.topic_held, held.title)
        routing = next(tab for tab in queue_tabs if tab.title == "Routing")
        self.exchange_routing = LazyPage(partial(routing.load, workspace), routing.manual)
        self.node_tabs.insertTab(1, self.exchange_routing, routing.title)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.node_tabs)
        self._stack.addWidget(self.tabs)
        heading = column(self.title, self.summary, spacing=2, margins=(16, 12, 16, 6))
        self.setLayout(column(heading, self.alarm, self._stack, spacing=0))
        workspace.place_changed.connect(self._describe)
        workspace.updated.connect(self._describe)
        self.messages.wanted.connect(self._show_messages)
        workspace.revealing.connect(self._show_messages)
        workspace.place_changed.connect(self._offer_tabs)
        workspace.load_changed.connect(self._offer_tabs)
        workspace.mode_changed.connect(self._describe)
        workspace.reach_changed.connect(self._describe)
        workspace.for_each_open_node(lambda each: each.alarms.changed.connect(self._describe))
        workspace.page_asked.connect(self._show_page)
        self._offer_tabs()

    @property
    def lists_messages(self) -> bool:
        """Whether it shows a queue's tabs, rather than a node's."""
        return self._stack.currentWidget() is self.tabs

    @property
    def leads_to_messages(self) -> bool:
        """Whether it shows a tab in which a message can be picked for the inspector."""
        return self.lists_messages and self.tabs.currentWidget() is not self.pages["Routing"]

    def _show_messages(self) -> None:
        self.tabs.setCurrentWidget(self.messages)

    def _show_page(self, title: str) -> None:
        if title == "Messages":
            self._show_messages()
            (self.messages if self.lists_messages else self.overview).table.setFocus()
        elif title == "Routing" and self.lists_messages:
            self.tabs.setCurrentWidget(self.pages[title])
        elif title == "Routing":
            self.node_tabs.setCurrentWidget(self.exchange_routing)
        elif open_node := self._workspace.open_node:
            self._workspace.go(Place(open_node))
            self.node_tabs.setCurrentWidget(self.pages[title])
            self.pages[title].setFocus()

    def _offer_tabs(self) -> None:
        place = self._workspace.place
        is_node = bool(place and not (place.folder or place.address))
        is_topic = bool(place and place.address and not self.lists_messages)
        has_held = is_topic and self._workspace.can(Capability.SCHEDULER)
        is_exchange = self._workspace.exchange is not None
        was_exchange = self.node_tabs.isTabVisible(self.node_tabs.indexOf(self.exchange_routing))
        self.node_tabs.tabBar().setVisible(is_node or has_held or is_exchange)
        self.node_tabs.setTabText(0, "Subscriptions" if has_held else "Queues")
        offer_tab(self.node_tabs, self.topic_held, has_held)
        exchanges = self.pages["Exchanges"]
        title = "Bindings" if is_exchange else "Exchanges"
        self.node_tabs.setTabText(self.node_tabs.indexOf(exchanges), title)
        offer_tab(self.node_tabs, self.overview, not is_exchange)
        offer_tab(self.node_tabs, self.exchange_routing, is_exchange)
        for tabs, declared in self._declared.items():
            for tab in declared:
                is_offered = tab.is_offered(self._workspace) and not has_held
                if is_exchange and tabs is self.node_tabs:
                    is_offered = tab.title == "Exchanges"
                offer_tab(tabs, self.pages[tab.title], is_offered)
        if is_exchange:
            if not was_exchange:
                self.node_tabs.setCurrentWidget(self.exchange_routing)
        elif place and place.folder is Folder.EXCHANGES:
            self.node_tabs.setCurrentWidget(exchanges)
        elif not is_node:
            self.node_tabs.setCurrentWidget(self.overview)

    def _describe(self) -> None:
        place, info = self._workspace.place, self._workspace.info
        holder = place.open_node.holder_of_messages(info) if place and info else None
        stores = holder is not None and holder.kind is not QueueKind.TOPIC
        self._stack.setCurrentWidget(self.tabs if stores else self.node_tabs)
        if place is None:
            title, details = "", []
        elif info and holder:
            title = info.path if place.open_node.has_live_lists else one_line(info.address)
            details = [one_line(info.label), *_counts(place.open_node, holder), *traits(info)]
            where = place.open_node.node.host_in_use or place.open_node.name
            details.append("" if place.open_node.has_live_lists else f"on {where}")
            held = holder.delayed + (0 if holder.is_on_broker else holder.locked + holder.staged)
            text = f"Held ({held:,})" if held and not place.open_node.trouble else "Held"
            self.tabs.setTabText(self.tabs.indexOf(self.pages["Held"]), text)
            self.node_tabs.setTabText(self.node_tabs.indexOf(self.topic_held), text)
            self.tabs.setTabText(self.tabs.indexOf(self.pages["Open By"]), _users_title(holder))
        elif place.exchange is not None:
            title = one_line(exchange_name(place.exchange))
            details = [f"An exchange on {place.open_node.name}"]
        elif place.folder:
            title, details = place.folder.value, [f"On {place.open_node.name}"]
        else:
            scratch = "A scratch node: it is thrown away when closed"
            title = place.open_node.name
            details = [scratch if place.open_node.scratch else place.open_node.node.location]
            if (host := place.open_node.node.host_in_use) and not place.open_node.trouble:
                details.insert(0, f"Using {host}")
        alarms = place.open_node.alarms.raised if place and not place.open_node.trouble else []
        self.alarm.say(alarms_text(alarms or []))
        details.append("alarms unknown" if alarms is None else "")
        if place and place.open_node.node.read_only:
            title += "  (read-only)"
        self.title.setText(title)
        self.summary.setText("  ·  ".join(filter(None, details)))


def _users_title(info: QueueInfo) -> str:
    if not info.is_on_broker:
        return "Open By"
    return f"Consumers ({info.consumers:,})" if info.known("consumers") else "Consumers"


def _counts(open_node: OpenNode, info: QueueInfo) -> list[str]:
    if open_node.trouble:
        return [counted(info.known("depth"))]
    if info.kind is QueueKind.TOPIC:
        published = [] if "arrived" in info.unknown else [f"{counted(info.arrived)} published"]
        return [*published, *use_of(info)] if info.is_on_broker else published
    if not open_node.has_live_lists:
        return [counted(info.known("depth")), stored_size(info), *use_of(info)]
    held = {"locked": info.locked, "staged": info.staged, "delayed": info.delayed}
    return [
        counted(info.depth),
        size_text(info.size),
        *(f"{count:,} {state}" for state, count in held.items() if count),
    ]

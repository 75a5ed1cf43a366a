"""The top of the window's middle: what is selected in the tree, with a heading."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QTabWidget, QWidget

from engine import QueueInfo, QueueKind
from engine.bodies.body import kinds
from engine.model.wording import counted
from explorer.features.queues.overview import Overview
from explorer.features.queues.queue_table import traits, use_of
from explorer.state.commands import Commands, Tab
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Place, PlaceKind, Workspace
from explorer.text.brokers import exchange_name
from explorer.text.clients import alarms_text
from explorer.text.wording import one_line, size_text, stored_size
from explorer.widgets.basics import ElidedLabel, column, delay, offer_tab
from explorer.widgets.lazy_page import LazyPage
from explorer.widgets.notices import Banner
from explorer.widgets.qt_types import after_loading_qt

if TYPE_CHECKING:
    from explorer.features.messages.listing import MessageList

_WARMING_MILLISECONDS = 30  # the queues are painted first


class ContentPane(QFrame):
    """A heading, above the tabs of the selected place."""

    list_built = Signal(object)  # the MessageList, which the first screen does without

    def __init__(
        self, workspace: Workspace, commands: Commands, declared: Mapping[PlaceKind, Sequence[Tab]]
    ) -> None:
        super().__init__()
        self._workspace = workspace
        self._declared = declared
        self._kind = PlaceKind.FOLDER
        self.setProperty("role", "surface")
        self.title = ElidedLabel("title")
        self.summary = ElidedLabel("muted")
        self.alarm = Banner("error")
        self.overview = Overview(workspace, commands)
        self.list_page = LazyPage(partial(self._build_list, commands), "finding")
        self._lists: dict[PlaceKind, dict[QWidget, str]] = {  # the first tab, with its caption
            PlaceKind.QUEUE: {self.list_page: "Messages"},
            PlaceKind.NODE: {self.overview: "Queues"},
            PlaceKind.FOLDER: {self.overview: "Queues"},
            PlaceKind.TOPIC: {self.overview: "Subscriptions"},
        }
        by_title = {tab.title: tab for tabs in declared.values() for tab in tabs}
        self.pages = {
            title: LazyPage(partial(tab.load, workspace), tab.manual)
            for title, tab in by_title.items()
        }
        self.tabs = QTabWidget()
        for page in (self.overview, self.list_page, *self.pages.values()):
            self.tabs.addTab(page, "")
        heading = column(self.title, self.summary, spacing=2, margins=(16, 12, 16, 6))
        self.setLayout(column(heading, self.alarm, self.tabs, spacing=0))
        workspace.place_changed.connect(self._describe)
        workspace.updated.connect(self._describe)
        self._warming = delay(self, self._warm_up, _WARMING_MILLISECONDS)
        self._awaits_queues = True
        workspace.updated.connect(self._warm_up_soon)
        workspace.revealing.connect(self._show_messages)
        workspace.load_changed.connect(self._offer_tabs)
        workspace.mode_changed.connect(self._describe)
        workspace.reach_changed.connect(self._describe)
        workspace.for_each_open_node(lambda each: each.alarms.changed.connect(self._describe))
        workspace.page_asked.connect(self._show_page)
        self._offer_tabs()

    @property
    def messages(self) -> "MessageList":
        """The list of messages. It is built soon after the start, or else on first use."""
        return cast("MessageList", self.list_page.page)

    @property
    def lists_messages(self) -> bool:
        """Whether it shows a queue's tabs."""
        return self._kind is PlaceKind.QUEUE

    @property
    def leads_to_messages(self) -> bool:
        """Whether it shows a tab in which a message can be picked for the inspector."""
        wide = [self.pages[tab.title] for tab in self._declared[self._kind] if tab.hides_inspector]
        return self.lists_messages and self.tabs.currentWidget() not in wide

    def _warm_up_soon(self) -> None:
        if self._awaits_queues:
            self._awaits_queues = False
            self._warming.start()

    def _warm_up(self) -> None:
        """Prepares for the first click on a queue. A worker does the imports."""

        def prepare() -> None:
            self._workspace.tasks.run(_import_list, lambda _: self.list_page.build(), owner=self)
            self._workspace.tasks.run(kinds)

        if not self.list_page.is_built:
            after_loading_qt(self, prepare)

    def _build_list(self, commands: Commands) -> QWidget:
        messages = _import_list()(self._workspace, commands, self.list_page)
        messages.wanted.connect(self._show_messages)
        self.list_built.emit(messages)
        return messages

    def _show_messages(self) -> None:
        if self.lists_messages:
            self.tabs.setCurrentWidget(self.list_page)

    def _show_page(self, title: str) -> None:
        """Turns to a tab. A title that none has, such as "Messages", means the place's first."""
        open_node = self._workspace.open_node
        if open_node and any(tab.title == title for tab in self._declared[PlaceKind.NODE]):
            self._workspace.go(Place(open_node))
        page = self.pages.get(title) or next(iter(self._offered()))
        self.tabs.setCurrentWidget(page)
        if page in (self.list_page, self.overview):
            (self.overview if page is self.overview else self.messages).table.setFocus()
        elif not page.isAncestorOf(self.window().focusWidget()):
            page.setFocus()

    def _offered(self) -> dict[QWidget, str]:
        """The pages that the selected place has, in order, with their captions."""
        workspace = self._workspace
        return self._lists.get(self._kind, {}) | {
            self.pages[tab.title]: tab.caption(workspace) if tab.caption else tab.title
            for tab in self._declared[self._kind]
            if tab.is_offered(workspace)
        }

    def _offer_tabs(self) -> None:
        """Shows the place's tabs. The current one stays among places of the same kind."""
        place, former_kind = self._workspace.place, self._kind
        self._kind = place.kind if place else PlaceKind.FOLDER
        tabs, offered = self.tabs, self._offered()
        for page, caption in offered.items():
            offer_tab(tabs, page, True)
            if tabs.tabText(at := tabs.indexOf(page)) != caption:  # it lays all tabs out anew
                tabs.setTabText(at, caption)
        if self._kind is not former_kind or tabs.currentWidget() not in offered:
            tabs.setCurrentWidget(next(iter(offered)))
        for page in (self.overview, self.list_page, *self.pages.values()):
            offer_tab(tabs, page, page in offered)
        tabs.tabBar().setVisible(len(offered) > 1)

    def _describe(self) -> None:
        self._offer_tabs()
        place, info = self._workspace.place, self._workspace.info
        holder = place.open_node.holder_of_messages(info) if place and info else None
        if place is None:
            title, details = "", []
        elif info and holder:
            title = info.path if place.open_node.has_live_lists else one_line(info.address)
            details = [one_line(info.label), *_counts(place.open_node, holder), *traits(info)]
            where = place.open_node.node.host_in_use or place.open_node.name
            details.append("" if place.open_node.has_live_lists else f"on {where}")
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


def _import_list() -> "type[MessageList]":
    from explorer.features.messages.listing import MessageList

    return MessageList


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

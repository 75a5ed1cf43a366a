"""Commands that find, group, sort and lay out messages."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication, QWidget

from explorer.state import conditions as when
from explorer.state.commands import Command, Run
from explorer.state.query import Query
from explorer.state.workspace import Workspace
from explorer.text.times import ZONE
from explorer.widgets.menus import drop_menu

if TYPE_CHECKING:
    from explorer.features.messages.listing import MessageList


def _listing(window: QWidget) -> MessageList:
    """The window's list of messages, brought into view."""
    from explorer.features.messages.listing import MessageList

    listing = window.findChild(MessageList)
    assert isinstance(listing, MessageList)
    listing.wanted.emit()
    return listing


def _on_list(act: Callable[[MessageList], object]) -> Run:
    return lambda window, _: act(_listing(window))


def _search_node(window: QWidget, workspace: Workspace) -> None:
    from explorer.features.messages.node_search import NodeSearch

    def use(query: Query) -> None:
        listing = _listing(window)
        listing.bar.use(query)
        window.activateWindow()
        listing.table.setFocus()

    if workspace.open_node:
        NodeSearch(window, workspace, workspace.open_node, use).show()


def _copy_table(window: QWidget, workspace: Workspace) -> None:
    from explorer.features.messages.tabulating import copy_messages

    if (listing := _listing(window)).is_for_groups:
        listing.groups.copy_chosen()
    elif selection := workspace.selection():
        copy_messages(workspace, selection)


def _toggle_utc(window: QWidget, workspace: Workspace) -> None:
    workspace.preferences.show_utc(not ZONE.utc)
    workspace.show(workspace.shown)  # the inspector words its times anew
    for widget in QApplication.allWidgets():
        QWidget.update(widget)  # item views hide it behind an `update` of their own


# fmt: off
COMMANDS = (
    Command("search.node", "&Search Whole Node…", _search_node, when.has_node, "search",
            "Ctrl+Shift+G", "Search the messages of all queues, dead letters and journals"),
    Command("filter.times", "Filter by T&ime…",
            _on_list(lambda listing: listing.bar.times.click()), when.readable, "temporary",
            hindrance=when.unloaded),
    Command("filter.saved", "Saved &Filters…",
            _on_list(lambda listing: listing.bar.saved.click()), when.readable, "star",
            hindrance=when.unloaded),
    Command("selection.copy_table", "Copy as Ta&ble", _copy_table, when.has_selection,
            key="Ctrl+Shift+C", tip="Copy the visible columns, for a spreadsheet"),
    Command("list.group", "&Group By…", _on_list(lambda listing: listing.groups.ask()),
            when.readable, "group", "Ctrl+Shift+B", "Count the messages by the value of a field",
            hindrance=when.unloaded),
    Command("list.sort", "Sort &By…",
            _on_list(lambda listing: drop_menu(listing.table.horizontalHeader(),
                                               listing.columns.sorter.fill_menu)),
            when.readable, key="Ctrl+Shift+O", tip="Sort the messages by a column",
            hindrance=when.unloaded),
    Command("list.columns", "Choose &Columns…",
            _on_list(lambda listing: drop_menu(listing.table.horizontalHeader(),
                                               listing.columns.fill_menu)),
            when.readable, "columns", hindrance=when.unloaded),
    Command("list.add_column", "&Add Column…", _on_list(lambda listing: listing.columns.ask()),
            when.readable, tip="Show any property, header or field of the body",
            hindrance=when.unloaded),
    Command("times.utc", "Times in &UTC", _toggle_utc, tip="Show all times in UTC or in local time",
            checked=lambda _: ZONE.utc),
)
# fmt: on

"""The context menu of a property, a header or a body's field."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QMenu

from engine.query.fields import Field
from explorer.state.workspace import Workspace
from explorer.widgets.icons import icon

Subject = Callable[[], tuple[Field, Any]]


def add_list_commands(menu: QMenu, workspace: Workspace, subject: Subject) -> None:
    """Adds the commands that filter or group the list by a field, or show it as a column."""
    if workspace.place is None:  # so there is no list, as in the lab
        return
    menu.addSeparator()
    filtering = menu.addAction(icon("filter"), "&Filter by This Value")
    filtering.triggered.connect(lambda: workspace.narrowing.emit(*subject()))
    showing = menu.addAction(icon("columns"), "Show as a &Column")
    showing.triggered.connect(lambda: workspace.adding_column.emit(subject()[0]))
    grouping = menu.addAction(icon("group"), "&Group by This")
    grouping.triggered.connect(lambda: workspace.grouping.emit(subject()[0]))

"""Which columns the message list has, and by which it is sorted."""

from functools import partial

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QMenu

from engine import Capability
from engine.operations.sorting import Sort
from engine.query.fields import Field
from explorer.features.messages.model import MessageModel
from explorer.shared.cells import (
    BODY,
    DEAD_FIELDS,
    HEADER_FIELDS,
    NOTES,
    ROUTED_FIELDS,
    USUAL_FIELDS,
    column_of,
)
from explorer.state.workspace import Workspace
from explorer.widgets.basics import attach_menu, plain_caption
from explorer.widgets.menus import add_choice
from explorer.widgets.table import Table


class ColumnChooser(QObject):
    """Adds, removes and sizes the list's columns, and remembers them for each queue."""

    def __init__(self, workspace: Workspace, table: Table, model: MessageModel) -> None:
        super().__init__(table)
        self._workspace = workspace
        self._table = table
        self._model = model
        self._header = header = table.horizontalHeader()
        self._arranging = False
        self._notes_width = 0  # what the longest note seen in this queue needs
        self.sorter = Sorter(table, model)
        attach_menu(header, self.fill_menu)
        header.sectionResized.connect(self._resized)
        model.dataChanged.connect(self._share_room)
        table.viewport().installEventFilter(self)
        workspace.adding_column.connect(self.add)
        workspace.preferences.changed.connect(self._follow)
        workspace.load_changed.connect(self._follow)
        workspace.preferences.zone_changed.connect(model.reword)

    def arrange(self) -> None:
        """Sets up the columns of the queue that is listed now."""
        self._notes_width = 0
        self._follow(anew=True)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._share_room()
        return False

    def add(self, field: Field) -> None:
        """Adds a column for the field if it has none, and scrolls to it."""
        fields = self._model.fields
        if field not in fields:
            at = len(fields) - 1 if fields[-1] == NOTES else len(fields)
            self._choose((*fields[:at], field, *fields[at:]))
        if field in self._model.fields:
            section = self._model.fields.index(field)
            self._table.horizontalScrollBar().setValue(
                self._header.sectionPosition(section + 1) - self._table.viewport().width()
            )

    def fill_menu(self, menu: QMenu) -> None:
        """Fills the menu that chooses the columns and the order."""
        fields = self._model.fields
        for field in fields:
            self._offer(menu, field, partial(self._choose, tuple(f for f in fields if f != field)))
        menu.addSeparator()
        more = menu.addMenu("&More Columns")
        for field in HEADER_FIELDS:
            if field not in fields:
                self._offer(more, field, partial(self.add, field))
        menu.addAction("&Reset Columns", self._reset)
        menu.addSeparator()
        self.sorter.fill_menu(menu.addMenu("&Sort By"))

    def _offer(self, menu: QMenu, field: Field, toggle: "partial[None]") -> None:
        action = menu.addAction(plain_caption(column_of(field).title), toggle)
        action.setCheckable(True)
        action.setChecked(field in self._model.fields)
        action.setEnabled(tuple(self._model.fields) != (field,))

    def _choose(self, fields: tuple[Field, ...]) -> None:
        if self._model.info:
            self._workspace.preferences.change(self._model.info, columns=fields)

    def _reset(self) -> None:
        if self._model.info:
            self._workspace.preferences.change(self._model.info, columns=(), widths={})
            self.arrange()

    def _follow(self, anew: bool = False) -> None:
        open_node, info = self._model.open_node, self._model.info
        if not (open_node and info):
            return
        look = self._workspace.preferences.of(info)
        choice = self._workspace.choice(open_node, info.address)
        usual = ROUTED_FIELDS if open_node.can(Capability.ROUTING) else USUAL_FIELDS
        fields = look.columns or (DEAD_FIELDS if self._workspace.lists_dead_letters else usual)
        if not anew and (fields, choice) == (self._model.fields, self._model.choice):
            return
        self._arranging = True
        self._model.set_fields(fields, choice)
        self._table.set_columns(list(map(column_of, fields)))
        for section, column in enumerate(self._model.columns[:-1]):
            if column.title in look.widths:
                self._header.resizeSection(section, look.widths[column.title])
        self._arranging = False
        self._share_room()
        self.sorter.follow_columns()

    def _share_room(self) -> None:
        """Gives Body the room that Notes does not need, unless the user has sized the columns."""
        fields, info, header = self._model.fields, self._model.info, self._header
        if self._arranging or not (info and BODY in fields and fields[-1] == NOTES):
            return
        if self._workspace.preferences.of(info).widths or not self._table.isVisible():
            return
        body, notes = fields.index(BODY), len(fields) - 1
        self._notes_width = max(self._notes_width, self._table.sizeHintForColumn(notes))
        needed = max(self._notes_width, self._table.width_of(column_of(NOTES)))
        needed += sum(header.sectionSize(each) for each in range(notes) if each != body)
        spare = self._table.viewport().width() - needed
        self._arranging = True
        header.resizeSection(body, max(spare, self._table.width_of(column_of(BODY))))
        self._arranging = False

    def _resized(self, section: int) -> None:
        if not self._arranging and section < self._header.count() - 1:  # the last one stretches
            self._keep_widths()

    def _keep_widths(self) -> None:
        columns = enumerate(self._model.columns[:-1])
        widths = {column.title: self._header.sectionSize(section) for section, column in columns}
        if self._model.info:
            self._workspace.preferences.change(self._model.info, widths=widths)


class Sorter(QObject):
    """Sorts the list by a column when its heading is clicked, or from a menu."""

    def __init__(self, table: Table, model: MessageModel) -> None:
        super().__init__(table)
        self._table = table
        self._model = model
        self._row_order = model.row_order
        table.sort_asked.connect(self._take_click)
        self._row_order.progressed.connect(self._mark_heading)

    def fill_menu(self, menu: QMenu) -> None:
        """Fills the Sort By menu."""
        sort = self._row_order.sort
        descending = bool(sort and sort.descending)
        add_choice(menu, "&Queue Order", sort is None, partial(self._row_order.sort_by, None))
        menu.addSeparator()
        for field in self._model.fields:
            by_field = partial(self._row_order.sort_by, Sort(field, descending))
            is_chosen = bool(sort and sort.field == field)
            add_choice(menu, plain_caption(column_of(field).title), is_chosen, by_field)
        menu.addSeparator()
        opposite = sort._replace(descending=not descending) if sort else None
        reverse = partial(self._row_order.sort_by, opposite)
        add_choice(menu, "&Descending", descending, reverse).setEnabled(bool(sort))

    def follow_columns(self) -> None:
        """Returns to queue order if the sorted column has been removed."""
        if self._row_order.sort and self._row_order.sort.field not in self._model.fields:
            self._row_order.sort_by(None)
        self._mark_heading()

    def _take_click(self, section: int, descending: bool) -> None:
        field = self._model.fields[section]
        is_third = self._row_order.sort == Sort(field, descending=True)
        self._row_order.sort_by(None if is_third else Sort(field, descending))
        self._mark_heading()

    def _mark_heading(self) -> None:
        sort = self._row_order.sort
        if sort and sort.field in self._model.fields:
            self._table.show_order(self._model.fields.index(sort.field), sort.descending)
        else:
            self._table.show_order(None)

"""Which columns the message list has, and by which it is sorted."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from PySide6.QtCore import QEvent, QObject, QPoint
from PySide6.QtWidgets import QMenu

from engine import Message, Queue
from engine.operations.sorting import Sort
from engine.query.fields import BODY, Field
from explorer.features.messages import fitting
from explorer.features.messages.fitting import ID, LABEL, PLAIN, SIZE, TIMES, Survey
from explorer.features.messages.model import MessageModel
from explorer.shared.cells import HEADER_FIELDS, NOTES, column_of
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Task
from explorer.state.updates import PREVIEW_BYTES, Update
from explorer.state.workspace import Workspace
from explorer.widgets.basics import attach_menu, plain_caption
from explorer.widgets.icons import icon
from explorer.widgets.menus import add_choice
from explorer.widgets.table import Table

Sample = Callable[[Queue], Iterable[Message]]

_SAMPLED_MESSAGES = 120
_TELLING_MESSAGES = 10  # fewer may not show which properties differ
# In digits.
_LEAST_ROOM = 70  # that columns are chosen for, since a hidden or narrow list may yet be widened
_WIDEST_CELL, _WIDEST_TITLE, _NARROWEST_CUT, _NARROWEST_BODY = 28, 18, 10, 20
_WIDEST_ID = 12
_LEAST_WIDTHS = {ID: 5, LABEL: 11, SIZE: 7}


class ColumnChooser(QObject):
    """Adds, removes and sizes the list's columns, and remembers the user's choices for each queue.

    Without such a choice, the first messages decide. After that, columns are only ever added.
    """

    def __init__(self, workspace: Workspace, table: Table, model: MessageModel) -> None:
        super().__init__(table)
        self._workspace = workspace
        self._table = table
        self._model = model
        self._header = header = table.horizontalHeader()
        self._arranging = False
        self._fitted: tuple[Field, ...] = ()  # none until messages have been seen
        self._is_provisional = False  # they were fitted to very few messages
        self._longest: dict[Field, str] = {}
        self._surveying: Task | None = None
        self._waiting: Sample | None = None
        self.sorter = Sorter(table, model)
        self._pointed = -1  # the section whose menu was last asked for
        header.customContextMenuRequested.connect(self._point_at)  # before the menu is filled
        attach_menu(header, self._fill_heading_menu)
        header.sectionResized.connect(self._resized)
        table.viewport().installEventFilter(self)
        model.row_order.loaded.connect(self._survey_rows)
        model.shifted.connect(self._survey_if_filled)
        workspace.updated.connect(self._survey_arrivals)
        workspace.adding_column.connect(self.add)
        workspace.preferences.changed.connect(self._follow)
        workspace.load_changed.connect(self._follow)
        workspace.preferences.zone_changed.connect(self._follow_zone)

    def arrange(self) -> None:
        """Sets up the columns of the queue that is listed now."""
        if self._surveying:
            self._surveying.cancel()
        self._fitted, self._longest, self._surveying, self._waiting = (), {}, None, None
        self._survey(lambda queue: queue.browse(limit=_SAMPLED_MESSAGES, max_body=PREVIEW_BYTES))
        self._follow(anew=True)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._size_columns()
        return False

    def add(self, field: Field) -> None:
        """Adds a column for the field if it has none, and scrolls to it."""
        fields = self._model.fields
        if field not in fields:
            at = len(fields) - 1 if fields[-1] in (BODY, NOTES) else len(fields)
            self._choose((*fields[:at], field, *fields[at:]))
            self._survey_rows()
        if field in self._model.fields:
            section = self._model.fields.index(field)
            end = self._header.sectionPosition(section) + self._header.sectionSize(section)
            self._table.horizontalScrollBar().setValue(end - self._table.viewport().width())

    def ask(self) -> None:
        """Asks for a field, and adds its column."""
        from explorer.features.messages.add_column import AddColumnDialog

        AddColumnDialog(self._table, self._model, self.add).open()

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
        menu.addAction("&Add Column…", self.ask)
        menu.addAction("&Reset Columns", self._reset)
        menu.addSeparator()
        self.sorter.fill_menu(menu.addMenu("&Sort By"))

    def _point_at(self, position: QPoint) -> None:
        self._pointed = self._header.logicalIndexAt(position)

    def _fill_heading_menu(self, menu: QMenu) -> None:
        if self._pointed >= 0:
            field, grouping = self._model.fields[self._pointed], self._workspace.grouping
            menu.addAction(icon("group"), "&Group by This", lambda: grouping.emit(field))
            menu.addSeparator()
        self.fill_menu(menu)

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

    def _survey_rows(self) -> None:
        """Looks at messages from all over the list, since its head may not have everything."""
        keys = self._model.keys
        spread = keys[:: len(keys) // _SAMPLED_MESSAGES + 1].tolist()
        if spread:
            self._survey(lambda queue: queue.fetch(spread, max_body=PREVIEW_BYTES))

    def _survey_arrivals(self, open_node: OpenNode, update: Update) -> None:
        info = self._model.info
        if info and open_node is self._model.open_node:
            moved = update.moves.get(info.address, {}).values()
            arrivals = list(islice(filter(None, moved), _SAMPLED_MESSAGES))
            lacks_column = not set(self._fitted).issuperset(fitting.important(arrivals))
            if arrivals and (lacks_column or not self._fitted):
                self._survey(lambda _: arrivals)

    def _survey_if_filled(self) -> None:
        if self._is_provisional and len(self._model.keys) >= _TELLING_MESSAGES:
            self._survey_rows()

    def _survey(self, sample: Sample) -> None:
        """Surveys a sample on a worker. While one is under way, only the newest other one waits."""
        open_node, info = self._model.open_node, self._model.info
        if self._surveying:
            self._waiting = sample
        elif open_node and info:
            chosen = self._workspace.preferences.of(info).columns
            self._surveying = open_node.queries.run(
                lambda: fitting.survey(list(sample(open_node.listed(info))), chosen),
                self._take,
                lambda _: self._take(None),  # the list itself says why it cannot be read
                self,
            )

    def _take(self, found: Survey | None) -> None:
        waiting, self._waiting, self._surveying = self._waiting, None, None
        if found and found.longest:
            self._longest = {**found.longest, **self._longest}
            is_telling = found.size >= _TELLING_MESSAGES
            if not self._fitted or (self._is_provisional and is_telling):
                self._is_provisional = not is_telling
                found = found._replace(needed=fitting.in_order([*self._fitted, *found.needed]))
                room = max(self._table.viewport().width(), self._digits(_LEAST_ROOM))
                self._fitted = fitting.fitting_fields(found, room, self._wanted_width)
            self._fitted = fitting.in_order([*self._fitted, *found.important])
            self._follow()
            self._size_columns()
        if waiting:
            self._survey(waiting)

    def _follow_zone(self) -> None:
        self._model.reword()
        self._longest = {field: text for field, text in self._longest.items() if field not in TIMES}
        self._survey_rows()

    def _follow(self, anew: bool = False) -> None:
        open_node, info = self._model.open_node, self._model.info
        if not (open_node and info):
            return
        choice = self._workspace.choice(open_node, info.address)
        fields = self._workspace.preferences.of(info).columns or self._fitted or PLAIN
        if not anew and (fields, choice) == (self._model.fields, self._model.choice):
            return
        self._arranging = True
        self._model.set_fields(fields, choice)
        self._table.set_columns(list(map(column_of, fields)))
        self._arranging = False
        self._size_columns()
        self.sorter.follow_columns()

    def _digits(self, count: int) -> int:
        return self._table.width_for("0" * count)

    def _wanted_width(self, field: Field) -> int:
        """The pixels for a column's title and its longest text, within bounds."""
        column, table = column_of(field), self._table
        title = min(table.width_for(column.title), self._digits(_WIDEST_TITLE))
        if field not in self._longest:
            return max(title, table.width_of(column))
        widest = self._digits(_WIDEST_ID if field == ID else _WIDEST_CELL)
        text = min(table.width_for(self._longest[field] + "0"), widest)
        # The next messages may have more to say, or higher numbers.
        return max(title, text, self._digits(_LEAST_WIDTHS.get(field, 0)))

    def _least_width(self, field: Field) -> int:
        if field == BODY:
            return self._digits(_NARROWEST_BODY)
        if field in TIMES:
            return self._table.width_for(self._longest.get(field, "0" * 16))
        return self._digits(_NARROWEST_CUT)

    def _size_columns(self) -> None:
        """Gives each column the user's width or that of its content, and Body what is left."""
        fields, info, room = self._model.fields, self._model.info, self._table.viewport().width()
        if self._arranging or not info:
            return
        wanted, least = list(map(self._wanted_width, fields)), list(map(self._least_width, fields))
        saved, taker = self._workspace.preferences.of(info).widths, len(fields) - 1
        for section, column in enumerate(self._model.columns[:-1]):
            # Columns of the body were once titled without their `$.`.
            if width := saved.get(column.title) or saved.get(column.title.removeprefix("$.")):
                wanted[section] = least[section] = width
            elif fields[section] == BODY:
                taker = section
        widths = fitting.squeezed(wanted, least, room)
        widths[taker] += max(0, room - sum(widths))
        widths[-1] = min(widths[-1], least[-1])  # it stretches, also while another is dragged
        self._arranging = True
        for section, width in enumerate(widths):
            self._header.resizeSection(section, width)
        self._arranging = False

    def _resized(self, section: int, _: int, width: int) -> None:
        info = self._model.info
        if info and not self._arranging and section < self._header.count() - 1:
            preferences, title = self._workspace.preferences, self._model.columns[section].title
            preferences.change(info, widths=preferences.of(info).widths | {title: width})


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

"""Text of any length. Only the rows in view are laid out; a selection is of exact characters."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QAbstractSlider

from engine.bodies import Syntax
from engine.bodies.pages import Pages, Position, Span, StringPages
from explorer.features.inspector.views.wrapping import TextRow, TextStyle, WrappedPage
from explorer.widgets.theme import THEME, fixed_font

_MARGIN = 12
_WHEEL_STEP = 40  # three rows for a notch
_START = Position(0, 0)
_WORD = re.compile(r"\w+|.", re.DOTALL)
_Key, _Action = Qt.Key, QAbstractSlider.SliderAction

Place = tuple[int, int]  # a page, and a row of it


class TextView(QAbstractScrollArea):
    """A read-only view of paged text, which serves as both the text view and the hex view."""

    copy_asked = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFont(fixed_font())
        self.setFrameShape(self.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setCursor(Qt.CursorShape.IBeamCursor)
        self.pages: Pages = StringPages("")
        self._syntax, self._revealing = Syntax.PLAIN, False
        self._wrapped: Callable[[int], WrappedPage] = self._wrap
        self._top: Place = (0, 0)
        self._awaited: Place | None = None  # on a page that is not ready
        self._anchor = self._head = _START
        self._wheel = 0
        self.verticalScrollBar().actionTriggered.connect(self._slide)

    @property
    def selection(self) -> Span:
        """Where the selection starts and ends. Both are the same if there is none."""
        return min(self._anchor, self._head), max(self._anchor, self._head)

    @property
    def columns(self) -> int:
        """How many characters fit in a row."""
        width = self.viewport().width() - 2 * _MARGIN
        return max(8, width * 100 // self.fontMetrics().horizontalAdvance("0" * 100) - 1)

    @property
    def top(self) -> Position:
        """The position of the first character in view."""
        return Position(self._top[0], self._wrapped(self._top[0]).starts[self._top[1]])

    def search_start(self, step: int) -> Position:
        """Where a search begins: in view, at the selection, or for a `step` of 1 just within it."""
        first, last = self.selection
        if first == last:
            return self.top
        return Position(first.page, first.offset + 1) if step > 0 else first

    def text(self) -> str:
        """The text that is in view."""
        rows = ((self._wrapped(page), row) for page, row in self._in_view())
        return "".join(each.text[each.starts[row] : each.starts[row + 1]] for each, row in rows)

    def display(self, pages: Pages, syntax: Syntax, top: Position = _START) -> None:
        """Shows these pages, scrolled to `top`, with nothing selected."""
        self.pages, self._syntax = pages, syntax
        self._anchor = self._head = _START
        self._lay_out(top if top.page < pages.ready else _START)

    def reveal_invisible(self, revealing: bool) -> None:
        """Turns the signs for invisible characters on or off."""
        self._revealing = revealing
        self._lay_out(self.top)

    def catch_up(self) -> None:
        """Makes the scroll that had to wait, now that more pages are ready."""
        if self._awaited:
            self._go(self._awaited)

    def select(self, found: Span) -> None:
        """Selects a stretch of text, and scrolls to it if it is out of view."""
        self._anchor, self._head = found
        place = found[0].page, self._wrapped(found[0].page).row_at(found[0].offset)
        if place not in self._in_view()[: self._height()]:
            self._go(self._moved(place, -(self._height() // 3)))
        self.viewport().update()

    def select_all(self) -> None:
        """Selects the whole text."""
        self._anchor, self._head = _START, Position(self.pages.count - 1, 2**31)
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        (first, last), height = self.selection, self.fontMetrics().lineSpacing()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(THEME.colors.surface))
            painter.setPen(QColor(THEME.colors.text))
            for number, (page, at) in enumerate(self._in_view()):
                row, y = (
                    TextRow(self._wrapped(page), at, self.font()),
                    _MARGIN // 2 + number * height,
                )
                start = max(first, Position(page, row.start))
                end = min(last, Position(page, row.end))
                if start < end:
                    left, right = sorted((row.x(start.offset), row.x(end.offset)))
                    wash = QRectF(_MARGIN + left, y, max(right - left, 4), height)
                    painter.fillRect(wash, QColor(THEME.colors.text_selection))
                row.layout.draw(painter, QPointF(_MARGIN, y))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out(self.top)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._wheel -= event.angleDelta().y()
        rows = int(self._wheel / _WHEEL_STEP)
        self._wheel -= rows * _WHEEL_STEP
        self._scroll(rows)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        screen = max(1, self._height() - 1)
        steps = {_Key.Key_Up: -1, _Key.Key_Down: 1, _Key.Key_PageUp: -screen}
        steps |= {_Key.Key_PageDown: screen, _Key.Key_Space: screen}
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_asked.emit()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.select_all()
        elif event.key() in (_Key.Key_Home, _Key.Key_End):
            self._go((0, 0) if event.key() == _Key.Key_Home else (self.pages.count - 1, 2**31))
        elif event.key() in steps:
            self._scroll(steps[_Key(event.key())])
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._head = self._position_at(event.position().toPoint())
            if not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                self._anchor = self._head
            self.viewport().update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if event.buttons() & Qt.MouseButton.LeftButton:
            if point.y() < 0:
                self._scroll(-1)
            elif point.y() > self.viewport().height():
                self._scroll(1)
            self._head = self._position_at(point)
            self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        page, offset = self._position_at(event.position().toPoint())
        words = _WORD.finditer(self._wrapped(page).text)
        if word := next((each for each in words if each.end() > offset), None):
            self.select((Position(page, word.start()), Position(page, word.end())))

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:  # for screen readers
            self.setAccessibleDescription(self.text().encode(errors="replace").decode())
        return super().viewportEvent(event)

    def _lay_out(self, top: Position) -> None:
        self._wrapped = lru_cache(maxsize=6)(self._wrap)
        self._go((top.page, self._wrapped(top.page).row_at(top.offset)))

    def _wrap(self, page: int) -> WrappedPage:
        text = self.pages.page(page)
        # Amid a line, there is no telling whether a quote opens or closes.
        amid = page > 0 and not self.pages.page(page - 1).endswith("\n")
        syntax = Syntax.PLAIN if amid and self._syntax is Syntax.JSON else self._syntax
        return WrappedPage(text, TextStyle(syntax, self.columns, self._revealing))

    def _height(self) -> int:
        """How many whole rows fit in the view."""
        return max(1, (self.viewport().height() - _MARGIN) // self.fontMetrics().lineSpacing())

    def _rows_from(self, place: Place, step: int = 1) -> Iterator[Place]:
        page, row = place
        while True:
            yield page, row
            row += step
            if not 0 <= row < self._wrapped(page).row_count:
                page += step
                if not 0 <= page < self.pages.ready:
                    return
                row = 0 if step > 0 else self._wrapped(page).row_count - 1

    def _in_view(self) -> list[Place]:
        return list(islice(self._rows_from(self._top), self._height() + 1))

    def _moved(self, place: Place, rows: int) -> Place:
        return list(islice(self._rows_from(place, 1 if rows > 0 else -1), abs(rows) + 1))[-1]

    def _scroll(self, rows: int) -> None:
        self._go(self._moved(self._top, rows))

    def _go(self, place: Place) -> None:
        """Scrolls a row to the top. If its page is not ready, that waits for `catch_up`."""
        self._awaited = place if place[0] >= self.pages.ready else None
        if not self._awaited:
            page, last = place[0], self._height() - 1
            bottom = self._moved((page, min(place[1], self._wrapped(page).row_count - 1)), last)
            self._top = self._moved(bottom, -last)
            at_end = self._moved(bottom, 1) == bottom and bottom[0] == self.pages.count - 1
            self._place_slider(at_end)
        self.viewport().update()

    def _unit(self) -> int:
        """The slider's steps for each page. With one page, they are its rows."""
        return self._wrapped(0).row_count if self.pages.count == 1 else 1024

    def _place_slider(self, at_end: bool) -> None:
        bar, (page, row), unit = self.verticalScrollBar(), self._top, self._unit()
        rows = self._wrapped(page).row_count
        bar.setPageStep(self._height() if self.pages.count == 1 else unit // 16)
        bar.setMaximum(
            0 if at_end and not any(self._top) else self.pages.count * unit - bar.pageStep()
        )
        bar.setEnabled(bar.maximum() > 0)
        if not bar.isSliderDown():
            bar.setValue(bar.maximum() if at_end else page * unit + row * unit // rows)

    def _slide(self, action: int) -> None:
        bar, screen = self.verticalScrollBar(), self._height()
        steps = {_Action.SliderSingleStepAdd: 1, _Action.SliderSingleStepSub: -1}
        steps |= {_Action.SliderPageStepAdd: screen, _Action.SliderPageStepSub: -screen}
        page, share = divmod(bar.sliderPosition(), self._unit())
        if _Action(action) in steps:
            self._scroll(steps[_Action(action)])
        elif bar.sliderPosition() >= bar.maximum():
            self._go((self.pages.count - 1, 2**31))
        else:
            rows = self._wrapped(page).row_count if page < self.pages.ready else 0
            self._go((page, share * rows // self._unit()))

    def _position_at(self, point: QPoint) -> Position:
        rows = self._in_view()
        number = (point.y() - _MARGIN // 2) // self.fontMetrics().lineSpacing()
        page, at = rows[max(0, min(number, len(rows) - 1))]
        row = TextRow(self._wrapped(page), at, self.font())
        return Position(page, row.end if number >= len(rows) else row.offset(point.x() - _MARGIN))

"""The messages near the view, and their cells. What is missing is read in the background."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from engine import Message, MessagingError, QueueInfo
from engine.bodies import Choice
from engine.operations.reading import messages_at
from engine.query.fields import Field, Origin
from explorer.shared.cells import cells, needs_decoding
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Task
from explorer.state.updates import PREVIEW_BYTES

_CACHED_ROWS = 4000
_LARGEST_DECODED_BYTES = 2**20


@dataclass
class _Row:
    message: Message
    cells: Sequence[str] | None = None
    is_final: bool = False  # or else its cells await the decoding of the body


class Rows(QObject):
    """A cache of one queue's messages and their cells, by key."""

    read = Signal()
    failed = Signal(object)

    def __init__(
        self,
        open_node: OpenNode,
        info: QueueInfo,
        fields: Sequence[Field],
        choice: Choice,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._open_node = open_node
        self._info = info
        self._fields = fields
        self._choice = choice
        self._rows: OrderedDict[int, _Row] = OrderedDict()
        self._unreadable: set[int] = set()
        self._reader: Task | None = None

    def __contains__(self, key: int) -> bool:
        return key in self._rows

    @property
    def is_reading(self) -> bool:
        """Whether a `fetch` is under way."""
        return self._reader is not None

    def message(self, key: int) -> Message | None:
        """The message with this key, or None if it is not in the cache."""
        if row := self._rows.get(key):
            self._rows.move_to_end(key)
        return row.message if row else None

    def cells(self, key: int) -> Sequence[str] | None:
        """The texts of a message's row, or None if it is not in the cache."""
        row = self._rows.get(key)
        if row and row.cells is None:
            row.cells = cells(row.message, self._fields)
            row.is_final = not needs_decoding(row.message, self._fields, self._choice)
        return row.cells if row else None

    def lacks(self, key: int) -> bool:
        """Whether the message, or the decoding of its body, has yet to be fetched."""
        row = self._rows.get(key)
        return key not in self._unreadable and not (row and (row.is_final or row.cells is None))

    def is_gone(self, key: int) -> bool:
        """Whether the message was asked for, and could not be read."""
        return key in self._unreadable

    def forget_cells(self) -> None:
        """Drops the formatted cells, and keeps the messages."""
        for row in self._rows.values():
            row.cells = None

    def remember(self, messages: Iterable[Message]) -> None:
        """Caches messages that came another way, as with an update."""
        self._keep(map(_Row, messages))

    def fetch(self, keys: list[int]) -> None:
        """Reads these messages on a worker, or decodes those that are cached. Then emits `read`."""
        known = [self._rows[key].message for key in keys if key in self._rows]
        unknown = [key for key in keys if key not in self._rows]
        open_node, info, fields, choice = self._open_node, self._info, self._fields, self._choice

        def decoded(message: Message) -> _Row:
            whole = message
            wanted = any(field.origin is Origin.BODY for field in fields)
            if wanted and message.headers_only and message.size <= _LARGEST_DECODED_BYTES:
                whole = next(messages_at(open_node.listed(info), [message.key]), message)
            return _Row(message, cells(whole, fields, choice), is_final=True)

        def work() -> list[_Row]:
            fetched = open_node.listed(info).fetch(unknown, max_body=PREVIEW_BYTES)
            return [*map(_Row, fetched), *map(decoded, known)]

        self._reader = open_node.queries.run(
            work, lambda rows: self._take(keys, rows), lambda error: self._fail(keys, error), self
        )

    def _take(self, asked: list[int], rows: list[_Row]) -> None:
        self._reader = None
        # An arrival or a return that came meanwhile is the newer news.
        self._keep(
            row
            for row in rows
            if (here := self._rows.get(row.message.key)) is None or here.message is row.message
        )
        self._unreadable.update(set(asked) - {row.message.key for row in rows})
        self.read.emit()

    def _fail(self, asked: list[int], error: MessagingError) -> None:
        self._take(asked, [])
        self.failed.emit(error)

    def _keep(self, rows: Iterable[_Row]) -> None:
        for row in rows:
            self._rows[row.message.key] = row
            self._unreadable.discard(row.message.key)
        while len(self._rows) > _CACHED_ROWS:
            self._rows.popitem(last=False)

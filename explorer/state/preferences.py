"""How this user likes to see each node and queue."""

import json
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from PySide6.QtCore import QObject, QSettings, Signal

from engine import InvalidSetting, Node, QueueInfo
from engine.bodies import AUTOMATIC, Choice
from engine.query.fields import Field
from explorer.home import home
from explorer.state.old_settings import upgraded
from explorer.state.query import Query
from explorer.text.times import ZONE

_UNREADABLE = (msgspec.DecodeError, InvalidSetting, ValueError, LookupError, TypeError)


def settings_file() -> QSettings:
    """The window's settings file, window.ini."""
    return QSettings(str(home() / "window.ini"), QSettings.Format.IniFormat)


class QueueLook(Struct, frozen=True, omit_defaults=True):
    """How the user likes one queue shown: how bodies are read, the columns and the groups."""

    choice: Choice = AUTOMATIC
    columns: tuple[Field, ...] = ()  # none stands for the usual ones
    widths: dict[str, int] = {}  # by a column's title
    groups: tuple[Field, ...] | None = None  # None leaves it to what the messages are


class Preferences(QObject):
    """The user's choices, which are kept in the settings file."""

    changed = Signal()
    zone_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._settings = settings_file()
        ZONE.utc = self._settings.contains("utc")

    def of(self, info: QueueInfo) -> QueueLook:
        """How a queue is to be shown. What cannot be read gives the defaults."""
        with suppress(*_UNREADABLE):
            return msgspec.convert(self._stored(f"queues/{info.guid}"), QueueLook)
        return QueueLook()

    def change(self, info: QueueInfo, **changes: Any) -> None:
        """Changes some fields of a queue's `QueueLook`."""
        look = msgspec.structs.replace(self.of(info), **changes)
        self._settings.setValue(f"queues/{info.guid}", msgspec.json.encode(look).decode())
        self.changed.emit()

    def saved_filters(self) -> dict[str, Query]:
        """The saved filters, by name."""
        with suppress(*_UNREADABLE):
            return msgspec.convert(self._stored("filters"), dict[str, Query])
        return {}

    def save_filter(self, name: str, query: Query | None) -> None:
        """Saves a filter under a name. None forgets it."""
        others = {each: saved for each, saved in self.saved_filters().items() if each != name}
        kept = others if query is None else others | {name: query}
        self._settings.setValue("filters", msgspec.json.encode(kept).decode())

    def show_utc(self, utc: bool) -> None:
        """Shows all times in UTC, or else in local time."""
        ZONE.utc = utc
        self._mark("utc", utc)
        self.zone_changed.emit()

    def is_read_only(self, node: Node) -> bool:
        """Whether the user last left this node read-only."""
        return self._settings.contains(f"read-only/{node.guid}")

    def keep_mode(self, node: Node) -> None:
        """Remembers whether the node is read-only now."""
        self._mark(f"read-only/{node.guid}", node.read_only)

    def _stored(self, key: str) -> Any:
        return json.loads(str(self._settings.value(key, "{}")), object_hook=upgraded)

    def _mark(self, key: str, present: bool) -> None:
        if present:
            self._settings.setValue(key, True)
        else:
            self._settings.remove(key)

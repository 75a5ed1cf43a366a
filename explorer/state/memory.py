"""What the window remembers from one start to the next: its layout, its look and its nodes."""

import logging
from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QByteArray, QObject, QSettings, QTimer

from engine.backends import is_remote
from explorer.home import own_node_path
from explorer.state.preferences import settings_file
from explorer.state.tasks import Tasks
from explorer.state.workspace import Workspace
from explorer.widgets.basics import delay
from explorer.widgets.theme import THEME

# How to save and how to restore one piece of the layout.
Piece = tuple[Callable[[], QByteArray], Callable[[QByteArray], object]]

_LOOK_MILLISECONDS = 1000  # no signal tells of every change to the layout

_log = logging.getLogger(__name__)


class _State(NamedTuple):
    values: dict[str, object]  # by their keys in the file
    nodes: dict[str, str]  # names by location, in the tree's order
    closed: set[str]  # the locations that have left the tree


class Memory(QObject):
    """Saves each change as it happens, off the window's thread, so that a crash loses none."""

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._settings = settings_file()
        self._pieces: dict[str, Piece] = {}
        self._seen: set[str] = set()  # the locations that have been in the tree
        self._files: set[str] = set()  # the node files that were remembered at the start
        self._saved: _State | None = None
        self._writer = Tasks(1, self)
        self._soon = delay(self, self._save)
        self._clock = QTimer(self)
        self._clock.timeout.connect(self._save)

    @property
    def has_queue(self) -> bool:
        """Whether a queue was selected last, rather than a node."""
        return bool(_text(self._settings, "selected/queue"))

    def restore_look(self) -> None:
        """Applies the light or dark look that was last chosen."""
        THEME.choose(_text(self._settings, "appearance") or "system")

    def restore_layout(self, pieces: dict[str, Piece]) -> None:
        """Restores each piece of the layout, and keeps them to save from now on."""
        self._pieces = pieces
        for name, (_, restore) in pieces.items():
            if isinstance(state := self._settings.value(f"layout/{name}"), QByteArray):
                restore(state)

    def restore_nodes(self, location: str | None) -> None:
        """Opens the remembered nodes, and starts saving. `location` is one more, to be selected."""
        workspace, settings = self._workspace, self._settings
        workspace.open_node_added.connect(lambda open_node: self._note(open_node.node.location))
        workspace.offline_nodes.added.connect(lambda offline: self._note(offline.location))
        workspace.open_node_removed.connect(lambda _: self._soon.start())
        workspace.offline_nodes.removed.connect(lambda _: self._soon.start())
        self._clock.start(_LOOK_MILLISECONDS)
        remembered = _stored_nodes(settings) or {str(own_node_path()): ""}
        self._files = {each for each in remembered if not is_remote(each)}
        for each, name in remembered.items():
            selected = each == _text(settings, "selected/node") and not location
            go = _text(settings, "selected/queue") if selected else None
            workspace.open_file(each, go=go, name=name)
        if location:
            workspace.open_file(location)

    def close(self) -> None:
        """Saves for the last time, and waits until that is on disk."""
        self._save()
        self._clock.stop()
        self._writer.stop()
        self._writer.join()

    def _note(self, location: str) -> None:
        self._seen.add(location)
        self._soon.start()

    def _save(self) -> None:
        if (state := self._state()) != self._saved:
            self._saved = state
            self._writer.run(lambda: _write(state))

    def _state(self) -> _State:
        workspace, place = self._workspace, self._workspace.place
        values: dict[str, object] = {"appearance": THEME.choice}
        values |= {f"layout/{name}": save() for name, (save, _) in self._pieces.items()}
        if not workspace.opening:
            self._seen |= self._files  # each is in the tree by now, if perhaps by another path
            if place and place.open_node.loaded:
                values["selected/node"] = place.open_node.node.location
                values["selected/queue"] = place.address or ""
        names = {each.node.location: each.name for each in workspace.open_nodes if not each.scratch}
        names |= {location: each.name for location, each in workspace.offline_nodes.all.items()}
        nodes = {location: names[location] for location in sorted(names, key=workspace.rank)}
        return _State(values, nodes, self._seen - nodes.keys())


def _write(state: _State) -> None:
    """Writes the state to the settings file.

    Forgets only the nodes that were closed: not those still opening, nor another window's.
    """
    settings = settings_file()
    stored = _stored_nodes(settings)
    nodes = state.nodes | {each: name for each, name in stored.items() if each not in state.nodes}
    kept = [(location, name) for location, name in nodes.items() if location not in state.closed]
    for key, value in state.values.items():
        settings.setValue(key, value)
    settings.beginWriteArray("nodes", len(kept))
    for index, (location, name) in enumerate(kept):
        settings.setArrayIndex(index)
        settings.setValue("location", location)
        settings.setValue("name", name)
    settings.endArray()
    for index in range(len(kept), len(nodes)):
        settings.remove(f"nodes/{index + 1}")
    settings.sync()
    if settings.status() is QSettings.Status.AccessError:
        _log.warning("Cannot save %s", settings.fileName())


def _stored_nodes(settings: QSettings) -> dict[str, str]:
    nodes = {}
    for index in range(settings.beginReadArray("nodes")):
        settings.setArrayIndex(index)
        nodes[_text(settings, "location")] = _text(settings, "name")
    settings.endArray()
    return nodes


def _text(settings: QSettings, key: str) -> str:
    return str(settings.value(key, ""))

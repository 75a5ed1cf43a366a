"""What the window remembers from one start to the next: its layout, its look and its nodes."""

from collections.abc import Callable

from PySide6.QtCore import QByteArray

from explorer.home import own_node_path
from explorer.look.theme import THEME
from explorer.state.preferences import settings_file
from explorer.state.workspace import Workspace

# How to save and how to restore one piece of the layout.
Piece = tuple[Callable[[], QByteArray], Callable[[QByteArray], object]]


class Memory:
    def __init__(self) -> None:
        self._settings = settings_file()

    def restore_look(self) -> None:
        THEME.choose(self._text("appearance") or "system")

    def restore_layout(self, pieces: dict[str, Piece]) -> None:
        for name, (_, restore) in pieces.items():
            if isinstance(state := self._settings.value(f"layout/{name}"), QByteArray):
                restore(state)

    def restore_nodes(self, workspace: Workspace, location: str | None) -> None:
        """`location` is a node that was asked for, and is then the one to select."""
        count = self._settings.beginReadArray("nodes")
        remembered = []
        for index in range(count):
            self._settings.setArrayIndex(index)
            remembered.append((self._text("location"), self._text("name")))
        self._settings.endArray()
        for each, name in remembered or [(str(own_node_path()), "")]:
            selected = each == self._text("selected/node") and not location
            go = self._text("selected/queue") if selected else None
            workspace.open_file(each, go=go, name=name)
        if location:
            workspace.open_file(location)

    def save(self, workspace: Workspace, pieces: dict[str, Piece]) -> None:
        settings, place = self._settings, workspace.place
        settings.setValue("appearance", THEME.choice)
        for name, (save, _) in pieces.items():
            settings.setValue(f"layout/{name}", save())
        if not workspace.opening:  # or else the list is not whole yet
            settings.remove("nodes")
            settings.beginWriteArray("nodes")
            names = {link.node.location: link.name for link in workspace.links if not link.scratch}
            names |= {location: each.name for location, each in workspace.absences.all.items()}
            for index, location in enumerate(sorted(names, key=workspace.rank)):
                settings.setArrayIndex(index)
                settings.setValue("location", location)
                settings.setValue("name", names[location])
            settings.endArray()
            settings.setValue("selected/node", place.link.node.location if place else "")
            settings.setValue("selected/queue", (place and place.address) or "")
        settings.sync()

    def _text(self, key: str) -> str:
        return str(self._settings.value(key, ""))

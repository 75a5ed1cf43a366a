"""The middle of the window, which the selected queue shares with the inspector below it."""

from functools import partial

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QSplitter, QWidget

from explorer.state.memory import Piece

_PLAIN, _GROUPED = "splitter", "grouped_splitter"
_SHARES = {_GROUPED: [5900, 2300], _PLAIN: [4700, 3500]}


class Middle(QSplitter):
    """A splitter with a second position, for while groups need room above the list."""

    def __init__(self, content: QWidget, inspector: QWidget) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.setHandleWidth(1)
        self.setMinimumWidth(360)
        self.setChildrenCollapsible(False)
        self.addWidget(content)
        self.addWidget(inspector)
        self._states: dict[str, QByteArray] = {}
        for name, sizes in _SHARES.items():
            self.setSizes(sizes)
            self._states[name], self._current = self.saveState(), name

    def pieces(self) -> dict[str, Piece]:
        """How to save and restore each position."""
        return {name: (partial(self._save, name), partial(self._restore, name)) for name in _SHARES}

    def make_room(self, is_grouped: bool) -> None:
        """Goes to the position for a grouped list, or for a plain one."""
        if (name := _GROUPED if is_grouped else _PLAIN) != self._current:
            self._states[self._current], self._current = self.saveState(), name
            self.restoreState(self._states[name])

    def _save(self, name: str) -> QByteArray:
        return self.saveState() if name == self._current else self._states[name]

    def _restore(self, name: str, state: QByteArray) -> None:
        self._states[name] = state
        if name == self._current:
            self.restoreState(state)

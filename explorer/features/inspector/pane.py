"""The bottom of the window's middle: the inspector, or a hint while it has nothing to show."""

from typing import TYPE_CHECKING, cast

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame

from engine.bodies.text.detection import detect
from engine.failures.conventions import conventions
from explorer.state.commands import Commands
from explorer.state.workspace import Workspace
from explorer.widgets.basics import column, delay
from explorer.widgets.lazy_page import LazyPage
from explorer.widgets.notices import EmptyState
from explorer.widgets.qt_types import after_loading_qt

if TYPE_CHECKING:
    from explorer.features.inspector.inspector import Inspector

_WARMING_MILLISECONDS = 300  # the list comes first


class InspectorPane(QFrame):
    """Holds the inspector, which is imported and built only when it is first needed."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self._has_told = False
        self.setProperty("role", "surface")
        self.lazy = LazyPage(lambda: _import_inspector()(workspace, commands), "bodies")
        self.setLayout(column(self.lazy))
        self.empty = EmptyState(self)
        self._warming = delay(self, self._warm_up, _WARMING_MILLISECONDS)
        workspace.shown_changed.connect(self._arrange)
        workspace.compared_changed.connect(self._arrange)
        self._arrange()

    def showEvent(self, event: QShowEvent) -> None:
        self._warming.start()

    def find_in_body(self) -> None:
        """Opens the Find strip for the shown body."""
        cast("Inspector", self.lazy.page).find_in_body()

    def _warm_up(self) -> None:
        after_loading_qt(self, lambda: self._workspace.decoding.run(_warm))
        self._workspace.decoding.run(lambda: conventions().problems, self._tell, owner=self)

    def _tell(self, problems: tuple[str, ...]) -> None:
        """Names the faults in the user's conventions for failures, once."""
        if problems and not self._has_told:
            self._has_told = True
            self._workspace.failed.emit(" ".join(problems))

    def _arrange(self) -> None:
        has_message = bool(self._workspace.shown or self._workspace.compared)
        self.lazy.setVisible(has_message)
        if has_message:
            self.empty.hide()
        else:
            hint = "Select one to read it, or two to compare them."
            self.empty.say("peek", "No message selected", hint)


def _import_inspector() -> "type[Inspector]":
    from explorer.features.inspector.inspector import Inspector

    return Inspector


def _warm() -> None:
    """Loads the inspector's code and tables on a worker, so that no selection waits for them."""
    _import_inspector()
    detect(b"pr\xeat")  # the first guess loads its tables

"""What stands in place of a broker's list until it is loaded, and the bar above it from then on."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from engine import Capability
from engine.model.wording import counted
from explorer.features.brokers.loader import load_selected
from explorer.state.commands import Commands
from explorer.state.load import FIRST_MESSAGES, Load
from explorer.state.workspace import Workspace
from explorer.text.wording import clock_text, cut_short
from explorer.widgets.basics import button, column, label, panel, row
from explorer.widgets.fields import Whole
from explorer.widgets.notices import Picture

_MARKED = (
    "Selecting a queue reads nothing. Loading leaves the messages in their places, but RabbitMQ "
    "marks them as redelivered, and consumers wait for them meanwhile."
)


class LoadPanel(QWidget):
    """Stands in place of a list that is not loaded, and offers to load it."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self._picture = Picture()
        self.title, self.hint = label(role="strong", wrap=True), label(role="muted", wrap=True)
        for each in (self.title, self.hint):
            each.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.count = Whole(FIRST_MESSAGES, 1, 2**31 - 1)
        self.count.setGroupSeparatorShown(True)
        self.count.setAccessibleName("The most messages to load")
        self.load = button("Load Messages", self._load, "primary")
        self.rescue = button("Move to a Local Queue…", commands["queue.rescue"].trigger)
        self._loading = panel(row(label("Up to"), self.count, self.load))
        buttons = row(None, self._loading, self.rescue, None, margins=(0, 8, 0, 0))
        parts = (self._picture, self.title, self.hint, buttons)
        self.setLayout(column(None, *parts, None, spacing=4, margins=(48, 4, 48, 12)))

    def text(self) -> str:
        """What the panel says, or "" while it is hidden."""
        return f"{self.title.text()} {self.hint.text()}" if self.isVisible() else ""

    def describe(self, load: Load) -> None:
        """Shows the state of the selected queue's list."""
        open_node, info = self._workspace.open_node, self._workspace.info
        is_harmless = self._workspace.can(Capability.HARMLESS_LOOKS) or (info and info.is_stream)
        if load.running:
            words = ("queue", "Loading…", "")
        elif load.failure:
            words = ("alert", "The messages cannot be loaded", load.failure)
        else:
            title = f"{counted(info.known('depth') if info else 0)}, not loaded"
            words = ("queue", title, load.unsafe or ("" if is_harmless else _MARKED))
        self._picture.name = words[0]
        self._picture.update()
        self.title.setText(words[1])
        self.hint.setText(words[2])
        is_asked = load.unsafe is not None or bool(load.failure)
        self.load.setText("Load Messages…" if load.unsafe else "Load Messages")
        self._loading.setEnabled(is_asked and not load.running)
        self.rescue.setVisible(bool(load.unsafe))
        self.rescue.setEnabled(bool(open_node and not open_node.node.read_only))

    def _load(self) -> None:
        load_selected(self.window(), self._workspace, self.count.value())


class SnapshotBar(QFrame):
    """Says above a loaded list how complete and how old it is, and offers to refresh it."""

    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self._commands = commands
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._words = label(wrap=True)
        self._words.setMinimumWidth(1)
        self.load_all = button("Load All", commands["list.load_all"].trigger)
        self.refresh = button("Refresh", commands["list.refresh"].trigger)
        for each in (self.load_all, self.refresh):  # disabled while loading, it would pass it on
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        layout = row(self._words, self.load_all, self.refresh, spacing=4, margins=(14, 5, 12, 5))
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def text(self) -> str:
        """What the bar says, or "" while it is hidden."""
        return self._words.text() if self.isVisible() else ""

    def describe(self, load: Load) -> None:
        """Shows the state of the selected queue's list."""
        if not (snapshot := load.snapshot):
            return
        warnings = [
            cut_short(snapshot) if snapshot.is_cut else "",
            "The queue has changed since." if load.has_changed else "",
            load.failure,
        ]
        words = f"{load.count:,} of {counted(load.depth)}, as of {clock_text(snapshot.at)}."
        self._words.setText(" ".join(filter(None, (words, *warnings, snapshot.doubt))))
        if (role := "note" if any(warnings) else "bar") != self.property("role"):
            self.setProperty("role", role)
            self.style().polish(self)
        self.load_all.setVisible(load.is_partial and not snapshot.is_cut)
        for each, id in ((self.load_all, "list.load_all"), (self.refresh, "list.refresh")):
            each.setEnabled(self._commands[id].isEnabled())
            each.setToolTip(self._commands[id].toolTip())

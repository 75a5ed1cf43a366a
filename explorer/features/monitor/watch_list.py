"""The top of the Arrivals pane: what is being watched on brokers, and what that cannot see."""

from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from explorer.features.monitor.commands import selected_address
from explorer.features.monitor.firehose import ask_to_use
from explorer.state.commands import Commands
from explorer.state.watches import Watch
from explorer.state.workspace import Workspace
from explorer.text.watching import misses_text, watched_text
from explorer.text.wording import one_line
from explorer.widgets.basics import (
    ElidedLabel,
    button,
    column,
    label,
    panel,
    plain_tip,
    row,
    tool_button,
)

_RECORD = "Record into a local queue"
_LONGEST_SPOTS = 330  # characters; the tooltip has the rest


class WatchStrip(QFrame):
    """One watch: its name and counts, its buttons, and on request its blind spots."""

    def __init__(self, workspace: Workspace, watch: Watch) -> None:
        super().__init__()
        self._workspace, self._watch = workspace, watch
        self.setProperty("role", "note")
        self.title = ElidedLabel("strong")
        self.counts = ElidedLabel()
        self.spots = label(role="muted", wrap=True)
        self.spots.setMinimumWidth(1)
        for each in (self.title, self.counts):
            each.setStyleSheet("background: transparent")
        self.record = tool_button("save", _RECORD, self._record, checked=False)
        self.stop = button("Stop", lambda: workspace.watches.stop(watch))
        self.firehose = button("Use the Firehose…", self._use_firehose)
        heading = row(column(self.title, self.counts, spacing=0), self.record, self.stop, spacing=4)
        heading.setStretch(0, 1)
        parts = (heading, self.spots, row(self.firehose, None))
        self.setLayout(column(*parts, spacing=4, margins=(10, 5, 6, 6)))

    def describe(self, in_full: bool) -> None:
        """Shows the watch as it is now."""
        watch, recording = self._watch, self._watch.recording
        title = f"Watching {watched_text(watch.address)}"
        if watch.open_node is not self._workspace.open_node:
            title += f" on {watch.open_node.name}"
        self.title.setText(one_line(title))
        details = [f"{watch.seen:,} seen" if watch.has_begun else "Starting…"]
        details.append(misses_text(watch.misses))
        if recording:
            details.append(f"{recording.count:,} recorded")
        if watch.uses_firehose:
            details.append("by the firehose")
        self.counts.setText(", ".join(filter(None, details)))
        spots = one_line(" ".join(watch.blind_spots))
        self.spots.setText(f"{spots[:_LONGEST_SPOTS]}…" if len(spots) > _LONGEST_SPOTS else spots)
        self.spots.setVisible(in_full and bool(spots))
        self.setToolTip(plain_tip("\n".join([title, *watch.blind_spots])))
        self.firehose.setVisible(in_full and watch.may_use_firehose and bool(spots))
        self.record.setChecked(bool(recording))
        tip = f"Stop recording into “{recording.name}”" if recording else _RECORD
        self.record.setToolTip(plain_tip(tip))

    def _record(self) -> None:
        from explorer.features.monitor.recording import RecordDialog

        watch = self._watch
        self.record.setChecked(False)
        if watch.recording:
            self._workspace.watches.record(watch, None)
        else:
            RecordDialog(self.window(), self._workspace, watch.open_node, watch.address).open()

    def _use_firehose(self) -> None:
        ask_to_use(self.window(), self._workspace, self._watch.open_node, self._watch.address)


class WatchList(QWidget):
    """A strip for each watch, and a button that watches what is selected."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self._action = commands["queue.watch"]
        self.strips: dict[Watch, WatchStrip] = {}
        self.start = button("Watch", self._action.trigger, "primary")
        self._selected = ElidedLabel("muted")
        self._offer = panel(row(self.start, self._selected, margins=(8, 2, 8, 6)))
        self._column = column(spacing=1)
        self.setLayout(column(self._offer, self._column, spacing=0, margins=(0, 0, 0, 4)))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        workspace.watches.changed.connect(self._describe)
        workspace.place_changed.connect(self._describe)
        self._action.changed.connect(self._describe)
        self._describe()

    def _describe(self) -> None:
        workspace, watches = self._workspace, self._workspace.watches.all
        for gone in self.strips.keys() - set(watches):
            self.strips[gone].hide()
            self.strips.pop(gone).deleteLater()
        address = selected_address(workspace)
        here = workspace.watches.find(workspace.open_node, address)
        for watch in watches:
            if watch not in self.strips:
                self.strips[watch] = WatchStrip(workspace, watch)
                self._column.addWidget(self.strips[watch])
            self.strips[watch].describe(in_full=watch is (here or watches[-1]))
        self.start.setEnabled(self._action.isEnabled())
        self.start.setToolTip(self._action.toolTip())
        self._selected.setText(one_line(watched_text(address or "")))
        self._offer.setVisible(bool(address and not here))
        self.setVisible(bool(address or watches))

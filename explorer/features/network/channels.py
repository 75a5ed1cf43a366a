"""The list of a node's channels, with what can be done to each."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from engine.service.channels.links import Links
from engine.service.channels.survey import Channel, ChannelState
from explorer.features.network.dialogs import ChannelDialog
from explorer.features.network.watch import NetworkWatch
from explorer.text.network import particulars, retry_text, rights_text, trouble_text
from explorer.text.wording import one_line
from explorer.widgets.basics import button, column, row
from explorer.widgets.dialog import Confirmation
from explorer.widgets.notices import Banner
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.tinted_table import TintedTable

_COLUMNS = (
    Column("Channel to", 16),
    Column("State", 14),
    Column("Backlog", 9, numeric=True),
    Column("Cost", 6, numeric=True),
    Column("May send to", 12),
    Column("Next retry", 10),
    Column("Last error", 0, muted=True),
)
_TINTS = {
    ChannelState.RUNNING: "accent",
    ChannelState.PAUSED: "muted",
    ChannelState.MALFORMED: "danger",
}
_REMOVAL = (
    "Linking again takes a new invitation. Waiting messages stay in their outgoing queues, and "
    "those in doubt become dead letters, since they may have arrived."
)


class ChannelList(QWidget):
    """The Channels tab of the Network page."""

    def __init__(self) -> None:
        super().__init__()
        self._watch: NetworkWatch | None = None
        model = ListModel[Channel](_COLUMNS, _cells, lambda each: each.entry.name)
        self.table = TintedTable(model, "Channels", 1, _tint)
        self.problem = Banner("note")
        self.pause = button("Pause", self._with(self._switch))
        self.retry = button("Retry Now", self._with(self._retry))
        self.edit = button("Edit…", self._with(self._edit))
        self.approve = button("Approve…", self._with(self._ask_to_approve))
        self.remove = button("Remove…", self._with(self._ask_to_remove))
        self._countdown = QTimer(self)
        self._countdown.setInterval(1000)
        self._countdown.timeout.connect(model.repaint)
        self.table.picked.connect(self._describe)
        self.table.opened.connect(self.edit.click)
        buttons = (self.pause, self.retry, self.edit, self.approve, self.remove)
        top = row(*buttons, None, spacing=4, margins=(12, 8, 12, 4))
        self.setLayout(column(top, self.table, self.problem, spacing=0))

    @property
    def selected(self) -> Channel | None:
        """The selected channel, if any."""
        return self.table.selected_item()

    def present(self, watch: NetworkWatch | None) -> None:
        """Lists the channels of the watched node, or none."""
        self._watch, channels = watch, watch.survey.channels if watch else ()
        hint = "Invite another node, or join one, to send to its queues even while it is down."
        self.table.present(channels, "node", "No links yet", hint)
        if not any(each.retry_at for each in channels):
            self._countdown.stop()
        elif not self._countdown.isActive():
            self._countdown.start()
        self._describe()

    def _describe(self) -> None:
        chosen = self.selected
        has_trouble = chosen and chosen.state is not ChannelState.RUNNING
        self.problem.say(one_line(trouble_text(chosen)) if chosen and has_trouble else "")
        channel = chosen if self._watch and not self._watch.open_node.node.read_only else None
        link = channel.entry.value if channel else None
        self.pause.setText("Resume" if link and not link.enabled else "Pause")
        for each in (self.pause, self.edit):
            each.setEnabled(link is not None)
        self.retry.setEnabled(bool(channel and channel.retry_at))
        self.approve.setEnabled(bool(channel and channel.state is ChannelState.UNAPPROVED))
        self.remove.setEnabled(channel is not None)

    def _with(self, action: Callable[[NetworkWatch, Channel], object]) -> Callable[[], object]:
        def on_selected() -> None:
            if self._watch and self.selected:
                action(self._watch, self.selected)

        return on_selected

    def _switch(self, watch: NetworkWatch, channel: Channel) -> None:
        on = not (channel.entry.value and channel.entry.value.enabled)
        _change(watch, lambda links: links.change(channel.name, enabled=on))

    def _retry(self, watch: NetworkWatch, channel: Channel) -> None:
        _change(watch, lambda links: links.retry(channel.name))

    def _edit(self, watch: NetworkWatch, channel: Channel) -> None:
        if channel.entry.value:
            ChannelDialog(self, watch, channel.entry.value).open()

    def _ask_to_approve(self, watch: NetworkWatch, channel: Channel) -> None:
        if link := channel.entry.value:
            detail = f"You did not make it here, or it has been changed since. {particulars(link)}"
            self._ask(watch, "Approve", channel, detail, lambda links: links.approve(channel.entry))

    def _ask_to_remove(self, watch: NetworkWatch, channel: Channel) -> None:
        self._ask(watch, "Remove", channel, _REMOVAL, lambda links: links.unlink(channel.name))

    def _ask(
        self,
        watch: NetworkWatch,
        verb: str,
        channel: Channel,
        detail: str,
        work: Callable[[Links], object],
    ) -> None:
        prompt = Confirmation(self, verb, lambda: _change(watch, work))
        prompt.ask(f"{verb} the link to “{one_line(channel.name)}”?", one_line(detail))
        watch.open_node.closing.connect(prompt.reject)
        prompt.open()


def _change(watch: NetworkWatch, work: Callable[[Links], object]) -> None:
    def in_force() -> None:
        work(watch.links)
        watch.refresh()

    watch.open_node.changes.run(in_force)


def _tint(channel: Channel) -> str:
    return _TINTS.get(channel.state, "second_series")


def _cells(channel: Channel) -> tuple[str, ...]:
    link = channel.entry.value
    terms = (f"{link.cost:,}", one_line(rights_text(link))) if link else ("", "")
    trouble = (retry_text(channel), one_line(trouble_text(channel)))
    return (
        one_line(channel.name),
        channel.state.capitalize(),
        f"{channel.backlog:,}",
        *terms,
        *trouble,
    )

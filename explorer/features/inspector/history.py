"""The History and Related tabs: where a message has been, and which others it belongs with."""

from collections.abc import Callable
from itertools import islice

from engine import HistoryEntry, Message, MessageClass
from explorer.shared.cells import title
from explorer.shared.live_list import LiveList
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Shown, Workspace
from explorer.text.wording import duration_text, one_line, recent_time_text
from explorer.widgets.basics import column
from explorer.widgets.table_model import Column, ListModel

_MOST_RELATED = 500


class HistoryList(LiveList[HistoryEntry]):
    """The History tab, which lists what has happened to a traced message."""

    WHEN_EMPTY = (
        "temporary",
        "This message has no history",
        "Turn on tracing when you send, or in the queue's properties.",
    )

    def __init__(self, workspace: Workspace) -> None:
        columns = (
            Column("When", 15, muted=True),
            Column("After", 7, numeric=True, muted=True),
            Column("What", 11),
            Column("Queue", 11),
            Column("Who", 15, muted=True),
            Column("Why", 0),
        )
        super().__init__(workspace, ListModel(columns, self._cells, lambda each: each), "History")
        self.setLayout(column(self.table))

    def reader(self) -> tuple[OpenNode, Callable[[], list[HistoryEntry]]] | None:
        shown = self.workspace.shown
        if shown is None:
            return None
        return shown.open_node, lambda: shown.open_node.node.history(shown.message.id)

    def _cells(self, entry: HistoryEntry) -> tuple[str, ...]:
        after = duration_text(max(0.0, entry.at - self.model.items[0].at))
        texts = map(one_line, (entry.queue, entry.who, entry.why))
        return recent_time_text(entry.at), f"+{after}", entry.step.value, *texts


class RelatedList(LiveList[tuple[str, Message]]):
    """The Related tab, which lists a message's request, replies, acknowledgements and copies."""

    WHEN_EMPTY = (
        "reply",
        "No related message is in a queue",
        "Its request, replies and acknowledgements are listed here; open one to go to it.",
    )

    def __init__(self, workspace: Workspace) -> None:
        columns = (
            Column("Relation", 32),
            Column("Message", 17),
            Column("Queue", 17),
            Column("Arrived", 0, muted=True),
        )
        model = ListModel[tuple[str, Message]](columns, self._cells, lambda e: (e[0], e[1].key))
        super().__init__(workspace, model, "Related messages")
        self.setLayout(column(self.table))
        self.table.opened.connect(self._jump)

    def reader(self) -> tuple[OpenNode, Callable[[], list[tuple[str, Message]]]] | None:
        shown = self.workspace.shown
        if shown is None:
            return None
        open_node = shown.open_node
        among = None
        if not open_node.has_live_lists:
            among = [name for name, each in open_node.loads.items() if each.queue]
        return open_node, lambda: list(
            islice(open_node.node.related(shown.message, among), _MOST_RELATED)
        )

    def describe(self) -> None:
        shown = self.workspace.shown
        if shown and not (shown.open_node.has_live_lists or self.model.items):
            hint = "On a broker, only the lists that you have loaded are searched."
            self.table.empty.say("reply", "No related message is loaded", hint)

    def _cells(self, found: tuple[str, Message]) -> tuple[str, ...]:
        address, other = found
        own = self.workspace.shown.message if self.workspace.shown else other
        if other.id and other.id == own.id:
            relation = "Another copy"
        elif other.id == own.correlation_id:
            relation = "The request" if own.message_class is MessageClass.NORMAL else "The original"
        elif other.message_class is not MessageClass.NORMAL and not other.destination:
            relation = f"Acknowledgement: {other.message_class.meaning.lower()}"
        else:
            relation = "A reply" if other.correlation_id == own.id else "Same correlation id"
        return relation, title(other), address, recent_time_text(other.arrived_at)

    def _jump(self, row: int) -> None:
        if shown := self.workspace.shown:
            self.workspace.reveal(Shown(shown.open_node, *self.model.items[row]))

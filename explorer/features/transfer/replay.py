"""The question before a replay: where the messages go, how many of them, and how fast."""

from collections import Counter
from contextlib import suppress
from heapq import merge
from itertools import islice

from PySide6.QtWidgets import QWidget

from engine import MessagingError, Progress
from engine.model.wording import counted
from engine.operations import dead_letters, transfer
from engine.operations.dead_letters import Target
from engine.operations.origins import Way
from explorer.state.jobs import Job
from explorer.state.selection import Selection
from explorer.state.workspace import Workspace
from explorer.text.wording import duration_text, one_line
from explorer.widgets.basics import label
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Dropdown, Text
from explorer.widgets.notices import Banner
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel

_SHOWN_ROWS = 8
_MOST_QUESTIONS = 6
_STAYING = "Nowhere: they stay here"


class ReplayPrompt(Dialog):
    """Lists where the selected messages would go, and starts the job that returns them."""

    def __init__(self, parent: QWidget, workspace: Workspace, selection: Selection) -> None:
        super().__init__(parent, "Replay", "Replay")
        self._workspace, self._selection = workspace, selection
        self._planned: list[Target] | None = None
        self._planning = planning = Progress()
        self.choices: dict[Way, Dropdown] = {}
        self.question = label(role="strong", wrap=True)
        self.detail = label("Finding where each came from…", "muted", wrap=True)
        columns = (Column("Messages", 10, numeric=True), Column("Return to", 0))
        self._rows = ListModel[tuple[str, str]](columns, lambda each: each, lambda each: each[1])
        self.table = Table(self._rows, "Targets", framed=True)
        self.note = Banner("note")
        self.first, self.rate = Text(hint="All"), Text(hint="As fast as possible")
        self._questions = form()
        limits = form(("Only the &first", self.first), ("Messages a &second", self.rate))
        self.lay_out(self.question, self.table, self.note, self._questions, limits, self.detail)
        self.setMinimumWidth(480)
        self._ask(len(selection.keys))
        self._fit_table(1)
        self.set_busy(True)
        self.first.textChanged.connect(self._update)
        self.rate.textChanged.connect(self._update)
        self.finished.connect(lambda: planning.cancel())
        open_node = selection.open_node
        open_node.closing.connect(self.close)

        def plan() -> list[Target]:
            queue = open_node.open(selection.info)
            keys, _ = transfer.choose(queue, selection.keys, planning)
            return dead_letters.plan(queue, keys, planning)

        open_node.waits.run(plan, self._take, self._refuse, self)

    def submit(self) -> None:
        open_node, info = self._selection.open_node, self._selection.info
        targets, rate = self._targets(), _number(self.rate, dead_letters.SLOWEST)
        gone = 0 if self.first.text().strip() else self._planning.skipped

        def work(progress: Progress) -> None:
            queue = open_node.open(info)
            progress.skipped, progress.total = gone, gone + sum(len(x.keys) for x in targets)
            with transfer.settling(queue, self._selection.keys, progress):
                dead_letters.deliver(queue, targets, progress, rate)

        self.accept()
        self._workspace.jobs.start(
            Job(open_node, f"Replaying from “{info.address}”"),
            work,
            lambda count: f"Replayed {count} from “{info.address}”",
        )

    def _take(self, targets: list[Target]) -> None:
        self._planned = targets
        open_ones = [each for each in targets if each.way.choices]
        for target in open_ones[:_MOST_QUESTIONS]:
            way = target.way
            queues = {"Choose the queue where they failed": ""}
            box = self.choices[way] = Dropdown(queues | {one_line(x): x for x in way.choices})
            box.setAccessibleName("Queue")
            box.setMinimumWidth(1)
            box.currentIndexChanged.connect(self._update)
            question = f"{counted(len(target.keys))}: {one_line(way.why_not)}"
            self._questions.addRow(label(question, wrap=True))
            self._questions.addRow(box)
        self._fit_table(len(targets))
        self._update()
        (next(iter(self.choices.values()), None) or self.ok).setFocus()

    def _refuse(self, error: MessagingError) -> None:
        self.detail.setText("")
        self.problem.say(error)

    def _targets(self) -> list[Target]:
        """The plan, with the user's choices and cut to the first few."""
        targets = [
            each._replace(way=each.way.chosen([box.value()]))
            if (box := self.choices.get(each.way))
            else each
            for each in self._planned or ()
        ]
        first = int(_number(self.first, 1) or 0)
        if 0 < first < sum(len(each.keys) for each in targets):
            last = next(islice(merge(*(each.keys for each in targets)), first - 1, None))
            targets = [each.up_to(last) for each in targets]
        return [each for each in targets if each.keys]

    def _update(self) -> None:
        if self._planned is None:
            return
        try:
            targets, rate = self._targets(), _number(self.rate, dead_letters.SLOWEST)
        except ValueError as error:
            self.problem.say(error)
            self.ok.setEnabled(False)
            return
        counts = Counter[str]()
        for each in targets:
            counts[one_line(each.way.queue) or _STAYING] += len(each.keys)
        self._rows.set_items([(f"{count:,}", queue) for queue, count in counts.most_common()])
        going = counts.total() - counts[_STAYING]
        self._ask(going or len(self._selection.keys))
        reasons = (each.way.why_not for each in targets if each.way not in self.choices)
        self.note.say(one_line(" ".join(filter(None, reasons))) if targets else "They are gone.")
        pace = (
            f" It takes about {duration_text(going / rate)}, and you can stop it." if rate else ""
        )
        promise = self._selection.open_node.undo_promise
        self.detail.setText(f"Each starts afresh, without its failure.{pace} {promise}")
        self.problem.say("")
        self.ok.setEnabled(going > 0)

    def _ask(self, count: int) -> None:
        self.question.setText(f"Replay {counted(count)} from “{self._selection.info.path}”?")

    def _fit_table(self, rows: int) -> None:
        height = self.table.verticalHeader().defaultSectionSize() * min(max(rows, 1), _SHOWN_ROWS)
        self.table.setFixedHeight(self.table.horizontalHeader().sizeHint().height() + height + 4)


def _number(field: Text, least: float) -> float | None:
    """What was typed, or None if nothing was. It must be whole if `least` is."""
    if not (text := field.text().strip()):
        return None
    is_whole = isinstance(least, int)
    with suppress(ValueError):
        if least <= (number := int(text) if is_whole else float(text)) < 2**53:
            return number
    raise ValueError(
        f"“{text[:40]}” is not a {'whole ' if is_whole else ''}number from {least} up."
    )

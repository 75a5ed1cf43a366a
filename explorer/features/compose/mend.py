"""Makes one change to all the selected messages, after showing what it would do."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from engine import Message, MessagingError, Progress
from engine.bodies.difference import Pair
from engine.child_process import Work
from engine.model.typed_text import TYPES, parse_value
from engine.model.wording import counted
from engine.operations.mending import Mend, Unchanged, dry_run, mend
from engine.operations.origins import failed_elsewhere
from explorer.features.inspector.comparison import differences
from explorer.features.inspector.views.difference import DifferenceView
from explorer.shared.cells import title
from explorer.state.jobs import Job
from explorer.state.selection import Selection
from explorer.state.tasks import Latest
from explorer.state.workspace import Workspace
from explorer.widgets.basics import delay, label, row
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Dropdown, Switch, Text
from explorer.widgets.notices import Banner

_EXAMPLES = 10
_LINES_OF_EACH = 6
_REPORT_EVERY = 200
_LARGE_BYTES = 2**16  # after each such body, so that a new question soon ends the old one
_TYPING_MILLISECONDS = 200
_REMOVE = "remove it"


class _Forecast(NamedTuple):
    changed: int
    left: Counter[Unchanged]
    pairs: list[Pair]
    fault: str  # of the first body that would no longer be well-formed
    complete: bool


class MendDialog(Dialog):
    """Replaces text, or changes a property, in many messages, with a preview of the result."""

    def __init__(self, parent: QWidget, workspace: Workspace, selection: Selection) -> None:
        open_node, info = selection.open_node, selection.info
        super().__init__(parent, f"Edit {counted(len(selection.keys), 'Message')}", "Mend")
        self._workspace = workspace
        self._selection = selection
        self._forecasting = Latest(workspace.decoding, self)
        self._pairs: list[Pair] = []
        self.sought = Text(hint="Exact text in the body; messages without it stay as they are")
        self.replacement = Text(hint="Nothing")
        self.name = Text(hint="Name (optional)")
        self.kind = Dropdown({f"set to {each}": each for each in TYPES} | {_REMOVE: _REMOVE})
        self.value = Text(hint="Value")
        shown = workspace.shown
        returns = info.kind.is_part or (shown and failed_elsewhere(shown.message, info.address))
        home = "The queue that each came from" if returns else info.address
        self.address = Text(hint=home, blank=None, choices=open_node.destinations())
        self.count = label(role="strong", wrap=True)
        self.fault = Banner("note")
        self.anyway = Switch("Change those that it would break an&yway")
        self.anyway.hide()
        self.preview = DifferenceView("The first differences")
        self.preview.setProperty("framed", True)
        for field, name in ((self.name, "Property"), (self.kind, "Change"), (self.value, "Value")):
            field.setAccessibleName(name)
        fields = form(
            ("&Find", self.sought),
            ("&Replace with", self.replacement),
            ("Property", row(self.name, self.kind, self.value)),
            ("&Send to", self.address),
        )
        promise = f"The originals in “{info.path}” go to the Trash. {open_node.undo_promise}"
        note = label(promise, "muted", wrap=True)
        self.lay_out(fields, self.count, self.fault, self.preview, note, footer=(self.anyway,))
        self.prefer_size(780, 560)
        self._pause = delay(self, self._update_forecast, _TYPING_MILLISECONDS)
        for text in (self.sought, self.replacement, self.name, self.value):
            text.textChanged.connect(self._forecast_soon)
        self.kind.currentIndexChanged.connect(self._forecast_soon)
        self.anyway.toggled.connect(self._forecast_soon)
        for text in (self.sought, self.replacement):
            text.textChanged.connect(self._withdraw_anyway)
        self.finished.connect(self._forecasting.cancel)
        open_node.closing.connect(self.close)
        self.sought.setFocus()
        self._update_forecast()

    def submit(self) -> None:
        selection = self._selection
        open_node, info, keys = selection.open_node, selection.info, selection.keys
        change, to, left = self._change(), self.address.value(), Counter[Unchanged]()
        where = f"“{to or info.address}”" if to or not info.kind.is_part else "their queues"

        def work(progress: Progress) -> None:
            mend(open_node.open(info), keys, change, to, progress, left)

        def outcome(count: str) -> str:
            mended = f"Mended {count}, now in {where}"
            return f"{mended}. Left {_reasons(left)}" if left else mended

        def check_address() -> None:
            if to:
                open_node.node.open(to).close()

        def start(_: object) -> None:
            self._workspace.jobs.start(
                Job(open_node, f"Mending in “{info.address}”"), work, outcome
            )
            self.accept()

        # A mistyped queue is better found while all that was typed is still here.
        self.set_busy(True)
        open_node.queries.run(check_address, start, self.fail, self)

    def _change(self) -> Mend:
        open_node, info = self._selection.open_node, self._selection.info
        name, kind, what = self.name.text(), self.kind.value(), "The property's value"
        is_set = bool(name) and kind != _REMOVE
        return Mend(
            self.sought.text(),
            self.replacement.text(),
            {name: parse_value(kind, self.value.text(), what)} if is_set else {},
            (name,) if name and not is_set else (),
            self._workspace.choice(open_node, info.address),
            self.anyway.value(),
        )

    def _withdraw_anyway(self) -> None:
        self.anyway.setChecked(False)
        self.anyway.hide()
        self.fault.say("")

    def _forecast_soon(self) -> None:
        self._forecasting.cancel()
        self.value.setEnabled(self.kind.value() != _REMOVE)
        self.set_busy(True)
        self._pause.start()

    def _update_forecast(self) -> None:
        selection = self._selection
        self.ok.setEnabled(False)
        self._display([])
        if not (self.sought.text() or self.name.text()):
            self.count.setText("Type the text to replace, or name a property.")
            return
        try:
            change = self._change()
        except MessagingError as error:
            self.count.setText(str(error))
            return
        self.count.setText("Looking…")
        self._forecasting.run(
            lambda: _forecasts(selection, change), self._show, failed=self.problem.say
        )

    def _show(self, forecast: _Forecast) -> None:
        words = f"{forecast.changed:,} of {counted(len(self._selection.keys))} will change"
        words += "." if forecast.complete else " so far…"
        if forecast.left:
            words += f" Left: {_reasons(forecast.left)}."
        self.count.setText(words)
        self.ok.setEnabled(bool(forecast.changed))
        if forecast.fault:
            self.fault.say(forecast.fault)
            self.anyway.show()
        if forecast.pairs != self._pairs:
            self._display(forecast.pairs)

    def _display(self, pairs: list[Pair]) -> None:
        self._pairs = pairs
        self.preview.display(("Original", "Mended"), pairs)


def _forecasts(selection: Selection, change: Mend) -> Iterator[_Forecast | None]:
    changed, left, pairs, fault = 0, Counter[Unchanged](), list[Pair](), ""
    with selection.open_node.open(selection.info) as queue:
        for seen, (old, new) in enumerate(dry_run(queue, selection.keys, change), 1):
            if isinstance(new, Unchanged):
                left[new] += 1
                if new is Unchanged.MALFORMED and not fault:
                    fault = f"It would break “{title(old)}”. {change.fault(old)}"
            elif (changed := changed + 1) <= _EXAMPLES:
                pairs = pairs + (yield from _example(old, new, change))
            if seen % _REPORT_EVERY == 0 or old.size > _LARGE_BYTES:
                yield _Forecast(changed, left.copy(), pairs, fault, False)
    yield _Forecast(changed, left, pairs, fault, True)


def _example(old: Message, new: Message, change: Mend) -> Work[list[Pair]]:
    """The preview of one change: the message's name, and the first lines that differ."""
    lines = [Pair(title(old), title(old))]
    for found in differences(old, new, change.choice):
        for pairs in (found[0].pairs, found[1]) if found else ():
            lines += [each for each in pairs if each.left != each.right][:_LINES_OF_EACH]
        yield
    return lines


def _reasons(left: Counter[Unchanged]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in left.most_common())

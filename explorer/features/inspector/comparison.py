"""Two messages side by side."""

from collections.abc import Iterator

from PySide6.QtWidgets import QTabWidget, QWidget

from engine import Message
from engine.bodies import AUTOMATIC, Choice, unwrap
from engine.bodies.difference import Difference, Pair, compare
from engine.model.wording import counted
from explorer.features.inspector.properties import entries
from explorer.features.inspector.views.difference import DifferenceView
from explorer.widgets.basics import ElidedLabel, column, row, tool_button

Differences = tuple[Difference, list[Pair]]  # of the bodies, and of the properties and headers


def differences(
    left: Message, right: Message, choice: Choice = AUTOMATIC
) -> Iterator[Differences | None]:
    """Compares two messages, on a worker. It yields None while busy, and then the result."""
    bodies = [unwrap(each.body, each.body_type, choice) for each in (left, right)]
    ours, theirs = map(_lines, (left, right))
    names = sorted(ours | theirs, key=lambda name: name[0])
    yield (yield from compare(*bodies)), [Pair(ours.get(name), theirs.get(name)) for name in names]


def _lines(message: Message) -> dict[tuple[bool, str], str]:
    lines = {}
    for each in entries(message):
        kind = "" if each.is_header else f"  ({each.kind})"
        lines[each.is_header, each.name] = f"{each.name}: {each.value[:2000]}{kind}"
    return lines


class Comparison(QWidget):
    """Shows how two messages differ, with a tab for the bodies and one for the properties."""

    def __init__(self) -> None:
        super().__init__()
        self.verdict = ElidedLabel("strong")
        self.body, self.properties = DifferenceView("Bodies"), DifferenceView("Properties")
        self.tabs = QTabWidget()
        self.tabs.addTab(self.body, "Body")
        self.tabs.addTab(self.properties, "Properties")
        before = tool_button("up", "The difference before", lambda: self._step(True))
        self.next = tool_button("down", "The next difference", lambda: self._step(False))
        heading = row(self.verdict, before, self.next, spacing=0, margins=(16, 6, 10, 0))
        self.setLayout(column(heading, self.tabs, spacing=0))

    def wait(self) -> None:
        """Clears it, and says that a comparison is under way."""
        self.display(("", ""), (Difference([], "Comparing…"), []))

    def display(self, titles: tuple[str, str], found: Differences) -> None:
        """Shows the result of `differences`, under the titles of the two messages."""
        self.verdict.setText(found[0].verdict)
        self.body.display(titles, found[0].pairs)
        self.properties.display(titles, found[1])
        for number, (view, name, unit) in enumerate(
            ((self.body, "Body", "line"), (self.properties, "Properties", "value"))
        ):
            count = len(view.changed)
            self.tabs.setTabText(number, f"{name} ({counted(count, unit)})" if count else name)

    def _step(self, backwards: bool) -> None:
        view = self.properties if self.tabs.currentIndex() else self.body
        view.go_to_change(backwards)

"""The form for one trigger."""

from collections.abc import Callable

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from engine import InvalidSetting
from engine.service.definitions.supervisor import Entry
from engine.service.triggers.model import (
    MAX_AT_ONCE,
    MAX_DEPTH,
    Forward,
    Notify,
    Run,
    Trigger,
    When,
)
from explorer.shared.definition_editor import DefinitionEditor, whole
from explorer.state.open_node import OpenNode
from explorer.widgets.basics import label
from explorer.widgets.dialog import form
from explorer.widgets.fields import SECONDS, Amount, Dropdown, Switch, Text, Whole
from explorer.widgets.notices import Banner
from explorer.widgets.theme import fixed_font

_CONDITIONS = {
    "On every arrival": When.EVERY,
    "On the first: the depth goes from 0 to 1": When.FIRST,
    "At a depth": When.DEPTH,
}
_ACTIONS = {
    "Notify me": "notify",
    "Move to another queue": "move",
    "Copy to another queue": "copy",
    "Run a program": "run",
}
_PROGRAM_HINT = (
    "It starts in your home folder, with no shell. The body is on its standard input, "
    "and the headers and properties are in QUEUESCOPE_ variables."
)


class TriggerEditor(DefinitionEditor):
    """Creates or changes a trigger: the queue that it watches, when it fires and what it does."""

    def __init__(self, parent: QWidget, open_node: OpenNode, entry: Entry[Trigger] | None) -> None:
        super().__init__(parent, open_node, "Trigger", entry)
        given = entry.value if entry else None
        trigger = given or Trigger("queue", Notify())
        forward = trigger.action if isinstance(trigger.action, Forward) else None
        run = trigger.action if isinstance(trigger.action, Run) else None
        usual = run or Run(("program",))
        doing = "run" if run else "notify"
        if forward:
            doing = "copy" if forward.copy else "move"
        self.queue = self.queue_field(
            given.queue if given else None, "A queue, a subscription, or dead letters"
        )
        self.when = Dropdown(_CONDITIONS, trigger.when)
        self.level = Whole(trigger.depth if trigger.when is When.DEPTH else 100, 1, MAX_DEPTH)
        self.selector = Text(trigger.selector, "All messages. Or, for example: amount > 1000")
        self.action = Dropdown(_ACTIONS, doing)
        self.target = Text(
            forward.to if forward else None, "A queue or topic", "", open_node.destinations()
        )
        self.program = Text(run.command[0] if run else None, "A name on the PATH, or a path")
        self.arguments = QPlainTextEdit("\n".join(usual.command[1:]))
        self.arguments.setPlaceholderText("One on each line, without quotes")
        self.arguments.setTabChangesFocus(True)
        self.arguments.setFont(fixed_font())
        self.arguments.setFixedHeight(self.fontMetrics().height() * 7)
        self.timeout = Amount("The time limit", whole(usual.timeout), "", SECONDS)
        self.at_once = Whole(usual.at_once, 1, MAX_AT_ONCE)
        self.receive = Switch("Recei&ve the message if the program exits with 0", usual.receive)
        self.enabled = Switch("&On", trigger.enabled)
        self._hint = label(_PROGRAM_HINT, "muted", wrap=True)
        self.warning = Banner("note")
        self._form = form(
            ("&Queue", self.queue),
            ("&Selector", self.selector),
            ("&When", self.when),
            ("&Depth", self.level),
            ("&Action", self.action),
            ("&To", self.target),
            ("&Program", self.program),
            ("A&rguments", self.arguments),
            ("", self._hint),
            ("Time &limit", self.timeout),
            ("At on&ce", self.at_once),
            ("", self.receive),
            ("&Name", self.name),
        )
        self.lay_out(self.warning, self._form, None, footer=(self.enabled,))
        if given and entry and not entry.approved:
            self.warning.say("You have not approved this trigger. Saving it approves it.")
        self.setMinimumWidth(560)
        for choice in (self.when, self.action):
            choice.currentIndexChanged.connect(self._offer_fields)
        self._offer_fields()
        self.queue.setFocus()

    def saving(self) -> Callable[[], object]:
        if not (queue := self.queue.text().strip()):
            raise InvalidSetting("Name the queue to watch.")
        when, selector = self.when.value(), self.selector.text().strip() or None
        depth = self.level.value() if when is When.DEPTH else 1
        action, enabled = self._action(), self.enabled.value()
        trigger = Trigger(queue, action, when, depth, selector, enabled=enabled)
        name = self.chosen_name(f"{self.action.value().capitalize()} on {queue}")
        node, register = self.open_node.node, self.open_node.services.register
        replacing = self.replacing

        def save() -> None:
            # A slip in a name is better found now than when the first message arrives.
            source = node.open(queue).address
            if isinstance(action, Forward) and node.open(action.to).address == source:
                raise InvalidSetting(f"“{source}” cannot be forwarded to itself.")
            register.save(name, trigger, replacing)

        return save

    def _action(self) -> Notify | Forward | Run:
        doing = self.action.value()
        if doing == "run":
            arguments = filter(str.strip, self.arguments.toPlainText().split("\n"))
            command = (self.program.text().strip(), *arguments)
            timeout = self.timeout.value() or 0
            return Run(command, self.receive.value(), timeout, self.at_once.value())
        if doing == "notify":
            return Notify()
        if not (target := self.target.text().strip()):
            raise InvalidSetting(f"Name the queue to {doing} to.")
        return Forward(target, copy=doing == "copy")

    def _offer_fields(self) -> None:
        doing = self.action.value()
        self._form.setRowVisible(self.level, self.when.value() is When.DEPTH)
        self._form.setRowVisible(self.target, doing in ("move", "copy"))
        of_program = (self.program, self.arguments, self._hint, self.timeout, self.at_once)
        for field in (*of_program, self.receive):
            self._form.setRowVisible(field, doing == "run")
        self.fit()

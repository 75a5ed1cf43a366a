"""The form for one bridge."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from engine import InvalidSetting, QueueKind
from engine.service.bridges.ends import caution, check_ends
from engine.service.bridges.model import Bridge, End
from engine.service.bridges.register import Report
from explorer.shared.definition_editor import DefinitionEditor
from explorer.state.open_node import OpenNode
from explorer.text.wording import one_line
from explorer.widgets.basics import label, row
from explorer.widgets.dialog import form
from explorer.widgets.fields import Dropdown, Switch, Text
from explorer.widgets.icons import icon
from explorer.widgets.notices import Banner

_HINT = (
    "It moves each message, and removes the original once the copy is confirmed. After a crash, "
    "some may arrive twice. To choose another node, open it first."
)


class EndPicker(QWidget):
    """Picks one end of a bridge: a queue on an open node, or on the node that it has had so far."""

    def __init__(
        self,
        own: OpenNode,
        open_nodes: Sequence[OpenNode],
        end: End | None,
        is_source: bool,
        usual: str = "",
    ) -> None:
        super().__init__()
        self._is_source = is_source
        self._open_nodes = {"": own} | {
            each.node.location: each for each in open_nodes if each is not own
        }
        names = {location: open_node.name for location, open_node in self._open_nodes.items()}
        if end and end.node not in names:
            names[end.node] = f"{end.node_name} (not open)"
        namesakes = [*names.values()]
        choices = {_caption(name, at, namesakes.count(name) > 1): at for at, name in names.items()}
        self.node = Dropdown(choices, end.node if end else usual)
        self.node.setAccessibleName("Source node" if is_source else "Target node")
        self.queue = Text(
            end.queue if end else None, "A queue" if is_source else "A queue or topic"
        )
        self.queue.setAccessibleName("Source queue" if is_source else "Target queue")
        self.all = self.queue.addAction(icon("down"), Text.ActionPosition.TrailingPosition)
        self.all.setToolTip("Show the node's queues")
        self.all.triggered.connect(self._show_queues)
        layout = row(self.node, self.queue)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.node.setMinimumWidth(120)
        self.setLayout(layout)
        self.setFocusProxy(self.queue)
        self.node.currentIndexChanged.connect(self._offer_queues)
        self._offer_queues()

    @property
    def open_node(self) -> OpenNode | None:
        """The chosen node, or None if it is not open."""
        return self._open_nodes.get(self.node.value())

    def value(self) -> End:
        """The chosen end. Raises `InvalidSetting` if no queue is named."""
        typed = self.queue.text()  # a broker's queue may have spaces around its name
        queue = typed if self.open_node and typed in self.open_node.infos else typed.strip()
        if not queue:
            raise InvalidSetting(
                f"Name the queue to {'take from' if self._is_source else 'send to'}."
            )
        return End(queue, self.node.value())

    def _offer_queues(self) -> None:
        open_node, offered = self.open_node, []
        if open_node and self._is_source:
            unreadable = (QueueKind.TOPIC, QueueKind.OUTGOING)
            offered = [
                info.address for info in open_node.infos.values() if info.kind not in unreadable
            ]
        elif open_node:
            offered = open_node.destinations()
        self.queue.setCompleter(None)  # type: ignore[arg-type]
        self.queue.offer(offered)
        self.all.setEnabled(bool(offered))

    def _show_queues(self) -> None:
        self.queue.setFocus()
        self.queue.completer().setCompletionPrefix("")
        self.queue.completer().complete()


def _caption(name: str, location: str, is_ambiguous: bool) -> str:
    if not location:
        return one_line(f"{name} (this node)")
    return one_line(f"{name} ({location})" if is_ambiguous else name)


class BridgeEditor(DefinitionEditor):
    """Creates or changes a bridge. Both ends are checked before it is saved."""

    def __init__(
        self,
        parent: QWidget,
        open_node: OpenNode,
        open_nodes: Sequence[OpenNode],
        report: Report | None,
    ) -> None:
        super().__init__(parent, open_node, "Bridge", report)
        given = report.value if report else None
        # A scratch node would be thrown away with the messages that an outside bridge took to it.
        others = [
            each
            for each in open_nodes
            if each is not open_node and each.scratch == open_node.scratch
        ]
        far = others[-1].node.location if others else ""
        self.source = EndPicker(open_node, others, given.source if given else None, True)
        self.target = EndPicker(open_node, others, given.target if given else None, False, far)
        hint = "All messages. Or, for example: amount > 1000"
        self.selector = Text(given.selector if given else None, hint)
        self.enabled = Switch("&On", given.enabled if given else True)
        self.warning, self.caution = Banner("note"), Banner("note")
        fields = form(
            ("&From", self.source),
            ("&To", self.target),
            ("&Selector", self.selector),
            ("&Name", self.name),
            ("", label(_HINT, "muted", wrap=True)),
        )
        self.lay_out(self.warning, fields, self.caution, None, footer=(self.enabled,))
        if given and report and not report.approved:
            self.warning.say(
                "You have not approved this bridge. Saving logs in at its ends, and approves it."
            )
        self.setMinimumWidth(620)
        self.selector.textChanged.connect(self._warn_of_looks)
        self.source.node.currentIndexChanged.connect(self._warn_of_looks)
        self._warn_of_looks()
        self.source.setFocus()

    def saving(self) -> Callable[[], object]:
        source, target = self.source.value(), self.target.value()
        selector = self.selector.text().strip() or None
        bridge = Bridge(source, target, selector, enabled=self.enabled.value())
        name = self.chosen_name(f"{source.queue} to {target.queue}")
        node, bridges = self.open_node.node, self.open_node.services.bridges
        replacing = self.replacing

        def save() -> None:
            check_ends(node, bridge)
            bridges.save(name, bridge, replacing)

        return save

    def _warn_of_looks(self) -> None:
        open_node = self.source.open_node
        self.caution.say(caution(open_node.node, self.selector.text().strip()) if open_node else "")
        self.fit()

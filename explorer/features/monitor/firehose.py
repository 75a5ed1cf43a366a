"""Asks before the firehose is turned on, and offers to turn it off if it was left on."""

from PySide6.QtWidgets import QWidget

from engine import Capability
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text.watching import LEFT_ON
from explorer.widgets.dialog import Confirmation

_COST = "While it is on, the broker does extra work for every message in the virtual host."


def ask_to_use(window: QWidget, workspace: Workspace, open_node: OpenNode, address: str) -> None:
    """Watches an address, or with "" everything, by the firehose. It asks unless that is on."""
    node = open_node.node

    def start() -> None:
        workspace.watches.start(open_node, address, firehose=True)

    def needs_asking() -> bool:  # where it is refused, the watch gives the reason
        return not (node.read_only or node.firehose.is_on() or node.firehose.why_not())

    def ask() -> None:
        prompt = Confirmation(window, "Turn On", start, dangerous=False)
        prompt.ask(
            f"Turn on the firehose of {open_node.name}?",
            "It also shows messages that are sent straight to a queue, and those that no queue "
            f"takes. {_COST} It is turned off again when you stop watching.",
        )
        open_node.closing.connect(prompt.close)
        prompt.open()

    open_node.queries.run(needs_asking, lambda needed: ask() if needed else start())


def offer_to_turn_off(window: QWidget, workspace: Workspace, open_node: OpenNode) -> None:
    """Checks a node that has just been opened for a firehose that was left on."""
    if not open_node.can(Capability.FIREHOSE):
        return
    firehose = open_node.node.firehose

    def turn_off() -> None:
        open_node.changes.run(
            firehose.turn_off, lambda _: workspace.said.emit("Turned the firehose off")
        )

    def ask(is_left_on: bool) -> None:
        if is_left_on:
            prompt = Confirmation(window, "Turn Off", turn_off, dangerous=False)
            prompt.cancel.setText("Leave On")
            prompt.ask("Turn the firehose off?", f"{LEFT_ON.format(open_node.name)} {_COST}")
            open_node.closing.connect(prompt.close)
            prompt.open()

    open_node.queries.run(firehose.is_left_on, ask)

"""What the commands on single messages do: send, reply, peek, receive and reject."""

from contextlib import nullcontext
from functools import partial

from PySide6.QtWidgets import QWidget

from engine import HeldState, Message, MessageNotFound, Queue, QueueInfo
from engine.api.routing import EXCHANGE_PREFIX
from engine.operations.filters import Filter, first_match
from explorer.features.monitor.transaction import PENDING_NOTES
from explorer.shared.cells import title
from explorer.state.commands import on_queue
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Shown, Workspace
from explorer.text.wording import NO_DEAD_LETTER
from explorer.widgets.dialog import Confirmation

RECEIVED = "You received this message, so it has left the queue. Undo puts it back."
_TAKEN = "Someone else has taken that message."


def send(window: QWidget, workspace: Workspace) -> None:
    """Opens the dialog that sends a message to the selected queue or exchange."""
    from explorer.features.compose.send import SendDialog

    open_node, info, exchange = workspace.open_node, workspace.info, workspace.exchange
    if open_node and info:
        SendDialog(window, workspace, open_node, info.address).show()
    elif open_node and exchange is not None:
        SendDialog(window, workspace, open_node, EXCHANGE_PREFIX + exchange).show()


def reply(window: QWidget, workspace: Workspace) -> None:
    """Opens the dialog that answers the shown message."""
    from explorer.features.compose.send import SendDialog

    if (shown := workspace.shown) and shown.message.reply_to:
        SendDialog(window, workspace, shown.open_node, shown.message.reply_to, shown.message).show()


@on_queue
def peek(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    """Shows the next message that matches the filter, and leaves it in the queue."""

    def done(message: Message | None) -> None:
        if message is None:
            workspace.said.emit(f"“{info.address}” has no {_sought(wanted)} to peek at.")
        elif info.settings.target:
            workspace.show(Shown(open_node, open_node.holder_of_messages(info).address, message))
            workspace.revealing.emit(workspace.shown)
        else:
            workspace.reveal(Shown(open_node, info.address, message))

    def first() -> Message | None:
        queue = open_node.listed(info)
        return first_match(queue, wanted, choice, partial(queue.peek, max_body=0))

    wanted, choice = workspace.filter, workspace.choice(open_node, info.address)
    open_node.queries.run(first, done)


@on_queue
def receive_next(
    window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo
) -> None:
    """Receives the next message that matches the filter, and shows it."""
    _receive(workspace, open_node, info, None)


@on_queue
def receive_shown(
    window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo
) -> None:
    """Receives the message that the inspector shows."""
    if workspace.shown:
        _receive(workspace, open_node, info, workspace.shown.message.key)


@on_queue
def reject(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    """Asks first, and then rejects the shown message, as a consumer would."""
    if not (shown := workspace.shown):
        return
    name = title(shown.message)

    def take_and_reject(queue: Queue) -> None:
        with open_node.node.transaction() as transaction:
            message = queue.receive(key=shown.message.key, transaction=transaction)
            if message is None:
                raise MessageNotFound(_TAKEN)
            transaction.reject(message, "An operator rejected it.")

    def confirmed() -> None:
        open_node.change(
            info, take_and_reject, lambda _: workspace.said.emit(f"Rejected “{name}”.")
        )

    prompt = Confirmation(window, "Reject", confirmed)
    fate = "It moves to the dead letters." if shown.message.dead_letter else NO_DEAD_LETTER
    prompt.ask(
        f"Reject 1 message, “{name}”, from “{info.path}”?",
        fate if open_node.has_live_lists else "The broker dead-letters it, by its own rules.",
    )
    prompt.open()


def _receive(workspace: Workspace, open_node: OpenNode, info: QueueInfo, key: int | None) -> None:
    transaction, address = open_node.transaction, open_node.holder_of_messages(info).address
    wanted, choice = workspace.filter, workspace.choice(open_node, address)

    def take(queue: Queue) -> Message | None:
        with (
            nullcontext(transaction)
            if transaction
            else open_node.node.actions.transaction() as unit
        ):
            receive = partial(queue.receive, transaction=unit)
            return first_match(queue, wanted, choice, receive) if key is None else receive(key=key)

    def done(message: Message | None) -> None:
        if message:
            note = PENDING_NOTES[HeldState.LOCKED] if transaction else RECEIVED
            workspace.show(Shown(open_node, address, message, note))
            workspace.said.emit(f"Received “{title(message)}” from “{address}”.")
        else:
            workspace.said.emit(
                f"“{address}” has no {_sought(wanted)} to receive." if key is None else _TAKEN
            )

    open_node.change(info, take, done)


def _sought(wanted: Filter) -> str:
    return "message that matches the filter" if wanted else "message"

"""Undo and redo. Either does as much as can still be done, and counts the rest as skipped."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from engine.api.actions import Actions
from engine.api.node import Node
from engine.api.progress import Progress
from engine.backends import is_broker
from engine.model.actions import Action, ActionState, Peer, Verb
from engine.model.capabilities import Capability
from engine.model.errors import (
    AccessDenied,
    ConnectionLost,
    NodeClosed,
    NodeNotFound,
    NothingToUndo,
    QueueNotFound,
)
from engine.operations.crossing import settle
from engine.urls import connect, connections


def undo(node: Node, id: int | None = None, progress: Progress | None = None) -> Progress:
    """Undoes the action with this id, or else this user's latest. Raises `NothingToUndo`.

    Returns the counts: `done`, and `skipped` for the messages that have been taken meanwhile.
    """
    return undo_or_redo(node, next_action(node, True, id), True, progress)


def redo(node: Node, id: int | None = None, progress: Progress | None = None) -> Progress:
    """Redoes the action with this id, or else what this user last undid. See `undo`."""
    return undo_or_redo(node, next_action(node, False, id), False, progress)


def next_action(node: Node, undo: bool, id: int | None = None) -> Action:
    """The action that `undo`, or else `redo`, would reverse. Raises `NothingToUndo`."""
    actions, verb = node.actions, "undo" if undo else "redo"
    listed = actions.reversible()
    if id is None:
        found = latest(listed, actions.user, undo)
        if found is None:
            raise NothingToUndo(f"You have nothing to {verb} on node “{node.name}”.")
        return found
    found = next((each for each in listed if each.id == id), None)
    if found is None or not found.can_reverse(undo):
        raise NothingToUndo(f"Node “{node.name}” has no action {id} to {verb}.")
    if found.verb is Verb.MOVE_IN:
        raise NothingToUndo(f"To {verb} that move, go to the node of “{found.detail}”.")
    return found


def latest(reversible: list[Action], user: str, undo: bool) -> Action | None:
    """The action that this user's next undo, or else redo, is about, if there is one.

    As in an editor, a new action ends the chance to redo earlier ones by default.
    """
    own = [
        each
        for each in reversible
        if each.user == user and each.verb not in (Verb.MOVE_IN, Verb.UNREAD)
    ]
    if undo:
        return next((each for each in own if each.state is ActionState.DONE), None)
    undone = next((each for each in own if each.state is ActionState.UNDONE), None)
    since = own[: own.index(undone)] if undone else []
    return None if undone and any(each.id > undone.id for each in since) else undone


def undo_or_redo(
    node: Node, action: Action, undo: bool, progress: Progress | None = None
) -> Progress:
    """Undoes, or else redoes, an action that `next_action` gave, and returns the counts."""
    progress, actions = progress or Progress(), node.actions
    actions.recover(progress)
    if (current := _listed(node, action.id)) is None:
        if action.count:
            raise NothingToUndo("That action has become final.")
        return progress  # it broke off before it had done anything
    progress.total, whole = current.left_to_reverse(undo), False
    try:
        if action.verb in (Verb.PURGE, Verb.DELETE_QUEUE):
            actions.undo_or_redo(action.id, undo, progress)
            whole = undo or action.verb is Verb.DELETE_QUEUE or not progress.cancelled
        elif action.peer:
            whole = _reverse_crossing(node, action, action.peer, undo, progress)
        else:
            with actions.undo_run(action.id):
                for batch in _batches(actions, action, progress):
                    progress.done += len(actions.reverse_batch(action.id, batch, undo))
            whole = not progress.cancelled
    finally:
        if whole or progress.done:
            actions.conclude(action.id, undo, progress.done, whole)
    if whole:
        progress.skipped = max(0, progress.total - progress.done)
    return progress


def restore_copies(node: Node, id: int, progress: Progress | None = None) -> Progress:
    """Puts back the originals of a move, replay or edit, whatever has become of the messages.

    Unlike `undo` it takes nothing away, so each message may then exist, or be handled, twice.
    """
    progress = progress or Progress()
    node.actions.recover(progress)
    progress.total = with_copies(node, id).left_to_reverse(undo=True)
    node.actions.restore_copies(id, progress)
    if not progress.cancelled:
        progress.skipped = max(0, progress.total - progress.done)
    return progress


def with_copies(node: Node, id: int) -> Action:
    """The action whose copies `restore_copies` would put back."""
    found = _listed(node, id)
    if found is None or not found.has_copies:
        raise NothingToUndo(
            f"The Trash of “{node.name}” has no copies of a move, replay or edit with the id {id}."
        )
    return found


def empty_trash(
    node: Node, ids: list[int] | None = None, progress: Progress | None = None
) -> Progress:
    """Makes these actions, or all, final, and gives their space back to the disk."""
    progress = progress or Progress()
    with suppress(ConnectionLost):  # a broker's Trash can be emptied without the broker
        node.actions.recover(progress)
    node.actions.empty_trash(ids, progress)
    return progress


def _listed(node: Node, id: int) -> Action | None:
    return next((each for each in node.actions.reversible() if each.id == id), None)


def _batches(actions: Actions, action: Action, progress: Progress) -> Iterator[int]:
    return (each for each in range(actions.batches(action.id)) if not progress.cancelled)


def _settled(node: Node, action: Action, other: Node, progress: Progress) -> Action | None:
    """The move, once no step of it is in doubt. None if it proves to have moved nothing."""
    with suppress(QueueNotFound), node.open(action.queue) as queue:
        settle(queue, other, progress)
    return _listed(node, action.id)


def _reverse_crossing(
    node: Node, action: Action, peer: Peer, undo: bool, progress: Progress
) -> bool:
    """Undoes or redoes a move between nodes. Returns whether it got to the end."""
    with _far_end(node, action, peer) as other:
        other.actions.recover(progress)
        settled = _settled(node, action, other, progress)
        progress.total = settled.left_to_reverse(undo) if settled else 0
        if settled is None:
            return False
        near, far = node.actions, other.actions
        # Or whoever recorded the peer could have any action there undone, in this user's name.
        arrivals = (each for each in far.reversible() if each.id == peer.action)
        if not any(_is_twin(each, node, action) for each in arrivals):
            raise NothingToUndo(
                f"Node “{other.name}” can no longer take back that move. "
                "Restore Copies puts the messages back without it."
            )
        ends = (near, action.id), (far, peer.action)
        giver, taker = ends if undo else ends[::-1]
        with taker[0].undo_run(taker[1]):
            for batch in _batches(near, action, progress):
                progress.done += _hand_over(*giver, *taker, batch, undo)
        far.conclude(peer.action, undo, progress.done, not progress.cancelled)
    return not progress.cancelled


def _is_twin(arrival: Action, node: Node, move: Action) -> bool:
    """Whether it is the far end of that node's move."""
    if is_broker(node.location):  # its name changes with its hosts, and only this user has its log
        return arrival.verb is Verb.MOVE_IN and arrival.detail.endswith(f"\\{move.queue}")
    return (arrival.verb, arrival.detail) == (Verb.MOVE_IN, f"{node.name}\\{move.queue}")


def _hand_over(
    giver: Actions, giving: int, taker: Actions, taking: int, batch: int, undo: bool
) -> int:
    """Reverses one batch at both ends of a move, and returns for how many messages.

    A message comes back on one node before it goes on the other, so a crash can lose none.
    """
    wanted = taker.reverse_batch(taking, batch, undo, dry=True)
    given = giver.reverse_batch(giving, batch, undo, wanted)
    if len(given) < len(wanted):  # an attempt that was cut short may have given the rest
        wanted = sorted(set(wanted) - set(giver.shelved(giving, batch)))
    taken = taker.reverse_batch(taking, batch, undo, wanted)
    if missed := set(given) - set(taken):  # a consumer was quicker, or else another undo
        doubles = sorted(missed - set(taker.shelved(taking, batch)))
        giver.reverse_batch(giving, batch, not undo, doubles)
    return len(taken)


@contextmanager
def _far_end(near: Node, action: Action, peer: Peer) -> Iterator[Node]:
    """The node at the other end of a move: an open connection to it, or else a new one."""
    if node := _already_open(peer):
        yield node
        return
    from engine.network.remote.errors import WrongPort
    from engine.network.remote.trust import was_named  # programs start sooner without TLS

    # Others can write a location into a node's log. It is not opened on their word alone.
    is_own_file = Capability.HOSTING in near.capabilities and "://" not in peer.location
    if not (is_own_file or was_named(peer.location)):
        raise AccessDenied(
            f"Open the node of “{action.detail}” first, or leave this to whoever made the move."
        )
    try:
        far = connect(peer.location, create=False, spend_delivery=near.spend_delivery)
    except WrongPort as error:  # the log is from when ActiveMQ was reached over STOMP
        far = connect(error.url)
    with far as node:
        if str(node.guid) != peer.guid:
            raise NodeNotFound(f"{peer.location} is no longer the node that the messages went to.")
        yield node


def _already_open(peer: Peer) -> Node | None:
    same = (node for node in connections() if str(node.guid) == peer.guid)
    for node in sorted(same, key=lambda node: node.location != peer.location):
        with suppress(NodeClosed):
            node.describe([])
            return node
    return None

"""The log and the Trash, as one user may see and undo them."""

from collections.abc import Iterable

from msgspec.structs import replace

from engine.model.actions import Action, Peer, Verb
from engine.model.errors import NothingToUndo, QueueNotFound
from engine.model.rights import Right
from engine.service.guard.access_checker import AccessChecker
from engine.service.guard.scope import RELAYING, Scope

# `connect` opens no such address, so an undo on this machine never goes where a client said.
_CLIENTS = "client-of-this-node://"
_HIDDEN = "…"
_NAMING_A_QUEUE = RELAYING | {Verb.MOVE_IN, Verb.COPY}


def disarmed(peer: Peer, user: str) -> Peer:
    """The peer as a client named it, marked so that this machine never connects to it."""
    return replace(peer, location=_prefix(user) + peer.location)


def shown(checker: AccessChecker, actions: Iterable[Action]) -> list[Action]:
    """The actions that the user may see, without the details that are hidden."""
    checker.check()
    return [_redacted(checker, each) for each in actions if _is_visible(checker, each)]


def require_undo_rights(checker: AccessChecker, id: int) -> None:
    """Raises unless the user may undo the action. That takes the rights of a redo too."""
    checker.check()
    if checker.is_admin:
        return
    listed = (each for each in checker.node.actions.reversible() if each.id == id)
    action = next((each for each in listed if _is_visible(checker, each)), None)
    if action is None:
        raise NothingToUndo(f"Node “{checker.node.name}” has no action {id} to undo or redo.")
    if action.verb is Verb.DELETE_QUEUE:
        checker.require(Right.MANAGE, action.queue)
        return
    _, queue, target = Scope.of(action.verb, action.queue, action.detail, bool(action.peer))
    for text in dict.fromkeys((queue, target)):
        _require_both_ways(checker, text)


def _require_both_ways(checker: AccessChecker, text: str | None) -> None:
    info = checker.find(text) if text else None
    if info and info.settings.target is None:
        checker.require(Right.RECEIVE, info.address)
        checker.require(Right.SEND, info.address)
    elif info or not text:  # an alias may have stood for another queue at the time
        checker.require_admin("undo an action whose entry does not name all of its queues")
    elif checker.account.sees(text):
        raise QueueNotFound(f"“{text}” has been deleted. Undo that first.")
    else:
        raise checker.refusal(Right.RECEIVE, _HIDDEN)


def _is_visible(checker: AccessChecker, action: Action) -> bool:
    is_of_the_node = (
        action.verb in (Verb.CONFIGURE, Verb.REMOVE) and action.queue == checker.node.name
    )
    is_of_a_queue = bool(action.queue) and not is_of_the_node
    return checker.is_admin or (is_of_a_queue and checker.may(Right.PEEK, action.queue))


def _redacted(checker: AccessChecker, action: Action) -> Action:
    name = checker.account.name
    if peer := action.peer:  # anyone else's location is a place that this user never chose
        is_own = peer.location.startswith(_prefix(name))
        location = peer.location.removeprefix(_prefix(name)) if is_own else _CLIENTS
        action = replace(action, peer=replace(peer, location=location))
    is_plain = action.verb in _NAMING_A_QUEUE and checker.account.sees(action.detail)
    if checker.is_admin or action.user == name or is_plain or not action.detail:
        return action
    return replace(action, detail=_HIDDEN)


def _prefix(user: str) -> str:
    return f"{_CLIENTS}{user}\\"

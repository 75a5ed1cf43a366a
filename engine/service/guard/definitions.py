"""The only definitions that cross the network: alerts, trusted certificates and users."""

import msgspec

from engine.model.errors import InvalidSetting
from engine.model.rights import Right
from engine.service import trust
from engine.service.alerts import ALERTS
from engine.service.definitions.kinds import Kind, T
from engine.service.guard.access_checker import AccessChecker
from engine.service.guard.closed import hosting_only
from engine.service.users import USERS, Users
from engine.signing import TRUSTED

_LONGEST_DEFINITION = 2**18


def read(checker: AccessChecker, users: Users, kind: str) -> dict[str, str]:
    """The definitions of a kind that the user may see, by name."""
    checker.check()
    if kind == USERS.name:
        checker.require_admin("see the users")
        return {name: msgspec.json.encode(user).decode() for name, user in users.all().items()}
    if kind == ALERTS.name:
        return {
            each.name: each.text
            for each in ALERTS.read(checker.node)
            if checker.is_admin or (each.value and _is_visible(checker, each.value.queue))
        }
    return checker.node.definitions(kind) if kind == TRUSTED else hosting_only()


def write(checker: AccessChecker, users: Users, kind: str, name: str, text: str | None) -> None:
    """Stores a definition, or removes it for None, if the user may."""
    if text and len(text) > _LONGEST_DEFINITION:
        raise InvalidSetting("A definition has at most 256 KiB.")
    if kind == USERS.name:
        checker.require_admin("change the users")
        if text is None:
            users.remove(name)
        else:
            users.save(name, _parsed(USERS, name, text))
        return
    if kind == TRUSTED:
        checker.require_admin("change which certificates the node trusts")
        if text is not None and trust.described(name, text) is None:
            raise InvalidSetting("A trusted certificate is named by its fingerprint.")
    elif kind == ALERTS.name:
        checker.check()
        for each in (checker.node.definitions(kind).get(name), text):
            if each is not None and not checker.is_admin:
                _check_alert(checker, name, each)
    else:
        hosting_only()
    checker.node.define(kind, name, text)


def _is_visible(checker: AccessChecker, queue: str | None) -> bool:
    return queue is None or checker.find(queue) is not None


def _check_alert(checker: AccessChecker, name: str, text: str) -> None:
    queue = _parsed(ALERTS, name, text).queue
    info = checker.find(queue) if queue else None
    if info is None:
        checker.require_admin("change alerts on queues without the manage right")
    else:
        checker.require(Right.MANAGE, info.address)


def _parsed(kind: Kind[T], name: str, text: str) -> T:
    stored = kind.parse(name, text)
    if stored.value is None:
        raise InvalidSetting(f"The {kind.name} “{name}” is malformed. {stored.problem}")
    return stored.value

"""On which queue a login can try a snippet."""

from collections.abc import Collection

from engine.model.address import fold
from engine.model.rights import Right, rights_on
from engine.service.users import User

_SCRATCH = "hello"


def queue_to_try(user: User, queues: Collection[str]) -> str:
    """The queue to suggest: a scratch one if allowed, as the snippet leaves its message behind."""
    own = [each.replace("*", _SCRATCH) for each in user.grants if not {*each} & {*'\\;"'}]
    known = set(map(fold, queues))
    fitting = (each for each in (_SCRATCH, *own, *queues) if not _lacking(user, each, known))
    return next(fitting, next(iter(own), _SCRATCH))


def lack_text(login: str, user: User, queue: str, queues: Collection[str]) -> str:
    """Which rights a login lacks to run the snippet, in words, or "" if it will work."""
    rights = ", ".join(_lacking(user, queue, set(map(fold, queues))))
    return f"To run this, “{login}” needs more rights on “{queue}”: {rights}." if rights else ""


def _lacking(user: User, queue: str, known: set[str]) -> list[Right]:
    needed = [Right.SEND, Right.RECEIVE]
    if fold(queue) not in known:
        needed.append(Right.MANAGE)
    held = set(Right) if user.admin else rights_on(user.grants, queue)
    return [right for right in needed if right not in held]

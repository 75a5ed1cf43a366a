"""A node's users: in its own file, or through the guard of a remote one."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import field
from msgspec.structs import replace

from engine.api.node import Node
from engine.model.address import fold
from engine.model.capabilities import Capability
from engine.model.errors import InvalidSetting
from engine.model.rights import Right, check_pattern, check_reach
from engine.service import passwords
from engine.service.definitions.approvals import Approvals
from engine.service.definitions.kinds import Definition, Kind


class _Rights(Definition, frozen=True, kw_only=True):
    admin: bool = False
    grants: dict[str, tuple[Right, ...]] = field(default_factory=dict)  # by pattern


class Login(_Rights, frozen=True, kw_only=True):
    """A user as the node keeps it."""

    hash: str


class User(_Rights, frozen=True, kw_only=True):
    """A user as an administrator sees it."""

    approved: bool = False
    password: str | None = None  # a new one, on its way to the node

    def granted(self, pattern: str) -> set[Right]:
        """The rights that were granted on this very pattern."""
        wanted = fold(check_pattern(pattern))
        return {
            right for each in self.grants if fold(each) == wanted for right in self.grants[each]
        }

    def having(self, pattern: str, rights: Iterable[Right]) -> "User":
        """A copy with these rights on that pattern, in place of those that it had."""
        pattern, given = check_pattern(pattern), set(rights)
        grants = {each: own for each, own in self.grants.items() if fold(each) != fold(pattern)}
        if given:
            grants[pattern] = tuple(right for right in Right if right in given)
        return replace(self, grants=dict(sorted(grants.items())))


LOGINS = Kind("user", Login)
USERS = Kind(LOGINS.name, User)  # what stands for them over the network


class Users:
    """Reads and changes a node's users. Whatever saves a user also approves it."""

    def __init__(self, node: Node, home: Path) -> None:
        node.require(Capability.USERS)
        self.node = node
        self._approvals = Approvals(home, node, LOGINS.name)
        self._is_here = Capability.HOSTING in node.capabilities

    def all(self) -> dict[str, User]:
        """Every user, by name. A malformed one has no rights, and is not approved."""
        if not self._is_here:
            return {each.name: each.value or User() for each in USERS.read(self.node)}
        users = {}
        for each in LOGINS.read(self.node):
            if login := each.value:
                approved = each in self._approvals
                users[each.name] = User(admin=login.admin, grants=login.grants, approved=approved)
            else:
                users[each.name] = User()
        return users

    def one(self, name: str) -> User:
        """The user of that name. Raises `InvalidSetting` if there is none."""
        if (user := self.all().get(name)) is None:
            raise InvalidSetting(f"Node “{self.node.name}” has no user “{name}”.")
        return user

    def save(self, name: str, user: User) -> None:
        """Stores and approves a user. Without a password, it keeps the one that it has."""
        if not self._is_here:
            self.node.define(USERS.name, name, _encoded(user))
            return
        stored = LOGINS.parse(name, self.node.definitions(LOGINS.name).get(name, "")).value
        if user.password is not None:
            hash = passwords.hashed(user.password)
        elif stored:
            hash = stored.hash
        else:
            raise InvalidSetting(f"User “{name}” needs a password.")
        grants = {check_reach(each, self.node.name): rights for each, rights in user.grants.items()}
        login = Login(admin=user.admin, grants=grants, hash=hash)
        self._approvals.grant(LOGINS.save(self.node, name, login, name))

    def remove(self, name: str) -> None:
        """Removes a user and its approval."""
        self.one(name)
        LOGINS.remove(self.node, name)
        if self._is_here:
            self._approvals.revoke(name)

    def create(self, name: str, user: User) -> None:
        """Saves a new user. Raises `InvalidSetting` if the name is taken, in any case."""
        if taken := next((each for each in self.all() if fold(each) == fold(name)), None):
            raise InvalidSetting(f"Node “{self.node.name}” already has the user “{taken}”.")
        self.save(name, user)

    def add(self, name: str, password: str, admin: bool = False) -> None:
        """Creates a user with no rights, or an administrator."""
        self.create(name, User(admin=admin, password=password))

    def set_password(self, name: str, password: str) -> None:
        """Gives a user a new password."""
        self.save(name, replace(self.one(name), password=password))

    def grant(self, name: str, pattern: str, *rights: Right) -> None:
        """Adds to a user's rights on the queues that match a pattern."""
        user = self.one(name)
        self.save(name, user.having(pattern, user.granted(pattern) | set(rights)))

    def revoke(self, name: str, pattern: str, *rights: Right) -> None:
        """Takes back rights on a pattern: without `rights`, all that were granted on it."""
        user = self.one(name)
        granted = user.granted(pattern)
        if not (lost := granted & set(rights or Right)):
            raise InvalidSetting(f"User “{name}” was granted no such right on “{pattern}” itself.")
        self.save(name, user.having(pattern, granted - lost))


def _encoded(user: User) -> str:
    try:
        return msgspec.json.encode(user).decode()
    except UnicodeError:
        raise InvalidSetting("The password is not valid Unicode.") from None

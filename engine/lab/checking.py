"""Finds the mistakes in a lesson before it is played, and says where each is."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from engine.lab.actions import AckKind, Action, ByConsumer, Decide, Forward, Read, Send
from engine.lab.members import (
    Consumer,
    DeadLetters,
    Journal,
    Link,
    Member,
    Members,
    Node,
    Outgoing,
    Placed,
    Queue,
    kind_of,
)
from engine.model.errors import InvalidSelector
from engine.query.selectors import compile_selector

T = TypeVar("T")

MOST_NODES = 5

_ID = re.compile(r"(?!localhost\Z)[a-z](?:[a-z0-9_]{0,38}[a-z0-9])?")
_REFERENCES = {  # what each key may name
    "who": ("producer", "consumer"),
    "to": ("queue", "topic"),
    "reads": ("queue", "subscription", "journal", "deadletter"),
    "of": ("queue", "node"),
    "what": ("link", "node"),
    "topic": ("topic",),
    "subscription": ("subscription",),
    **dict.fromkeys(("node", "between"), ("node",)),
    **dict.fromkeys(("server", "like"), ("consumer",)),
    **dict.fromkeys(("reply_to", "admin_queue", "reports"), ("queue",)),
}
_PLAIN_WORDS = {
    "Object contains unknown field": "There is no key",
    "Object missing required field": "It needs the key",
    "Invalid enum value": "Invalid value",
    " | null": "",
    "`bool | int | float | str`": "a text, a number, true or false",
    "`object`": "a table",
    "`array`": "a list",
    "`str`": "a text",
    "`int`": "a whole number",
    "`float`": "a fraction",
    "`bool`": "true or false",
    "of length <= ": "of at most this length: ",
    "of length >= ": "of at least this length: ",
    "<=": "of at most",
    ">=": "of at least",
}
_VALUES = {
    "is": [kind_of(each) for each in get_args(Member)],
    "do": [kind_of(each) for each in get_args(Action)],
    "acknowledge": get_args(AckKind),
    **{key: get_args(Consumer.__annotations__[key]) for key in ("state", "mode")},
}


class Mistake(Exception):
    """A fault in a lesson's file, with the place where it is."""

    def __init__(self, problem: str, place: str = "") -> None:
        super().__init__(f"{place}: {problem}" if place else problem)


def converted(data: object, kind: type[T], place: str) -> T:
    """Converts parsed TOML to `kind`, or raises a `Mistake` in a teacher's words."""
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at ")
    for theirs, ours in _PLAIN_WORDS.items():
        problem = problem.replace(theirs, ours)
    problem = re.sub(r"a text matching regex.*", "one line of text", problem)
    path = path.rpartition("$")[2].strip(".`").replace("[...]", "")
    path = re.sub(r"s?\[(\d+)]\.?", lambda at: f" {int(at[1]) + 1}, ", path).strip(", ")
    path = {"at 1": "the column of at", "at 2": "the row of at"}.get(path, path)
    key = path.rpartition(", ")[2].partition(" ")[0]
    if problem.startswith("Invalid value") and key in _VALUES:
        problem += f"; it can be {', '.join(_VALUES[key])}"
    raise Mistake(f"{problem}.", ", ".join(filter(None, (place, path))))


def read_members(data: dict[str, Any]) -> Members:
    """Converts and checks a lesson's cast, and fills in every title and node."""
    any_member: Any = Member
    members: Members = {id: converted(each, any_member, f"cast.{id}") for id, each in data.items()}
    if not 1 <= sum(isinstance(each, Node) for each in members.values()) <= MOST_NODES:
        raise Mistake(f"A lesson has from 1 to {MOST_NODES} nodes.", "cast")
    for id, member in members.items():
        if not _ID.fullmatch(id):
            raise Mistake("An id is a word of a to z, digits and _, not localhost.", f"cast.{id}")
        _check_keys(member, members, f"cast.{id}")
    members = {id: _completed(id, members) for id in members}
    taken: dict[object, str] = {}
    for id, member in members.items():
        _check_member(id, member, members, taken)
    return members


def check_actions(actions: Iterable[Action], members: Members, label: str) -> None:
    """Raises a `Mistake` for the first action that does not suit the members."""
    for number, action in enumerate(actions, 1):
        place = f"{label} {number}"
        _check_keys(action, members, place)
        if isinstance(action, ByConsumer):
            check_id(action.who, ("consumer",), members, f"{place}, who")
        match action:
            case Read(reads=str(queue)) if _home(queue, members) != _home(action.who, members):
                raise Mistake(f"“{queue}” is not on the node of “{action.who}”.", f"{place}, reads")
            case Decide() if action.choice not in getattr(members[action.who], "choices", ()):
                raise Mistake(
                    f"“{action.who}” has no choice “{action.choice}”.", f"{place}, choice"
                )
            case Send(delay=int()) if not _is_own_queue(action.to, action.who, members):
                raise Mistake("A delay needs a queue on the sender's node.", f"{place}, delay")
            case Send() if action.acknowledge and not action.admin_queue:
                raise Mistake("Acknowledgements need an admin_queue.", f"{place}, acknowledge")


def check_id(id: str, kinds: tuple[str, ...], members: Members, place: str) -> None:
    """Raises a `Mistake` unless `id` names a member of one of these kinds."""
    if id not in members:
        similar = get_close_matches(id.lower(), members, 1)
        hint = f"; did you mean “{similar[0]}”?" if similar else "."
        raise Mistake(f"The cast has no “{id}”{hint}", place)
    if kind_of(members[id]) not in kinds:
        raise Mistake(f"“{id}” is not a {' or '.join(kinds)}.", place)


def _check_keys(entry: Struct, members: Members, place: str) -> None:
    for key, value in asdict(entry).items():
        if key in _REFERENCES and value is not None and (key, value) != ("node", ""):
            for id in value if isinstance(value, tuple) else [value]:
                check_id(id, _REFERENCES[key], members, f"{place}, {key}")
        elif key == "selector":
            try:
                compile_selector(value)
            except InvalidSelector as error:
                raise Mistake(str(error), f"{place}, selector") from None


def _check_member(id: str, member: Member, members: Members, taken: dict[object, str]) -> None:
    place = f"cast.{id}"
    if isinstance(member, Placed) and (other := taken.setdefault(member.at, id)) != id:
        raise Mistake(f"“{other}” is in that cell already.", f"{place}, at")
    match member:
        case Link(between=ends):
            if ends[0] == ends[1] or taken.setdefault(frozenset(ends), id) != id:
                raise Mistake("A link joins two nodes that have none yet.", f"{place}, between")
        case Outgoing() if member.node == _home(member.to, members):
            raise Mistake("An outgoing queue leads to another node.", f"{place}, to")
        case Journal(of=owner) | DeadLetters(of=owner) | Outgoing(to=owner):
            if (other := taken.setdefault((kind_of(member), member.node, owner), id)) != id:
                raise Mistake(f"“{other}” shows that queue already.", place)
        case Queue(max_messages=int(limit)) if len(member.holds) > limit:
            raise Mistake("That is more than its max_messages.", f"{place}, holds")
        case Node(reports=str(queue)) if _home(queue, members) != id:
            raise Mistake(f"“{queue}” is on another node.", f"{place}, reports")
        case Consumer():
            for title, actions in member.choices.items():
                label = f"{place}, choices.{title}"
                if not all(isinstance(each, Send | Read | Forward) for each in actions):
                    raise Mistake("A choice can only send, peek, receive and forward.", label)
                check_actions(actions, members, f"{label}, deed")
                if any(getattr(each, "who", id) != id for each in actions):
                    raise Mistake(f"The deeds of a choice are those of “{id}”.", label)


def _completed(id: str, members: Members) -> Member:
    member = members[id]
    is_named_as_is = kind_of(member) in ("queue", "topic", "subscription")
    title = member.title or (id if is_named_as_is else id.replace("_", " ").capitalize())
    if not isinstance(member, Placed):
        return replace(member, title=title)
    if member.node not in ("", home := _home(id, members)):
        raise Mistake(f"It belongs to node “{home}”.", f"cast.{id}, node")
    return replace(member, title=title, node=home)


def _is_own_queue(id: str, client: str, members: Members) -> bool:
    return isinstance(members[id], Queue) and _home(id, members) == _home(client, members)


def _home(id: str, members: Members) -> str:
    """The node that a member is on.

    That is the node of what it belongs to or reads; else the one that it names; else the first.
    """
    member = members[id]
    if not isinstance(member, Placed):
        return id
    for key in ("of", "topic", "reads"):
        if owner := getattr(member, key, None):
            return _home(owner, members)
    return member.node or next(id for id, each in members.items() if isinstance(each, Node))

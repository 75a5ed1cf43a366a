"""The verbs for a node's users and their rights."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from engine import Node
from engine.model.rights import Right
from explorer.cli.common.output import Output
from explorer.cli.common.tables import table
from explorer.cli.common.verb import together, verb
from explorer.cli.common.working import confirm, yes_option
from explorer.home import home
from explorer.text.security import rights_text, state_text

if TYPE_CHECKING:
    from engine.service.users import User, Users

_name_argument = click.argument("name")
_stdin_option = click.option(
    "--password-stdin", is_flag=True, help="Read the password from standard input."
)
_rights_arguments = together(
    _name_argument,
    click.argument("pattern", required=False),
    click.argument("rights", nargs=-1, type=click.Choice([each.value for each in Right])),
    click.option("--admin", is_flag=True, help="Being an administrator, instead of a PATTERN."),
)


@verb("add", creates_node=True)
@_name_argument
@_stdin_option
@click.option("--admin", is_flag=True, help="Give all rights.")
def add(node: Node, output: Output, name: str, password_stdin: bool, admin: bool) -> None:
    """Add a login. A missing node file is made too."""
    _users(node).add(name, _password(password_stdin), admin)
    hint = "" if admin else ", with no rights yet: “queuescope user grant” gives some"
    output.report(_record(name, _users(node).one(name)), f"Added “{name}”{hint}.")


@verb("list")
def list_users(node: Node, output: Output) -> None:
    """List the users and their rights."""
    users = _users(node).all().items()
    if output.as_json:
        for name, each in users:
            output.record(_record(name, each))
    else:
        rows = [(name, state_text(each), rights_text(each)) for name, each in users]
        output.lines(*table(("User", "State", "Rights"), rows))


@verb("remove")
@_name_argument
def remove(node: Node, output: Output, name: str) -> None:
    """Remove a user, and end its connections."""
    _users(node).remove(name)
    output.report({"removed": name}, f"Removed “{name}”.")


@verb("password")
@_name_argument
@_stdin_option
def password(node: Node, output: Output, name: str, password_stdin: bool) -> None:
    """Give a user a new password, and end its connections."""
    users = _users(node)
    users.one(name)  # before anything is typed
    users.set_password(name, _password(password_stdin))
    output.report(_record(name, users.one(name)), f"Changed the password of “{name}”.")


@verb("grant")
@_rights_arguments
def grant(
    node: Node, output: Output, name: str, pattern: str | None, rights: list[str], admin: bool
) -> None:
    r"""Give rights on the queues that match a pattern.

    In PATTERN, * is any text: 'orders.*', 'topic$\prices' or 'branch\*'.
    """
    if admin == bool(pattern) or (pattern and not rights):
        raise click.UsageError(f"Give a PATTERN and rights ({', '.join(Right)}), or --admin.")
    users = _users(node)
    if pattern:
        users.grant(name, pattern, *map(Right, rights))
    else:
        users.save(name, replace(users.one(name), admin=True))
    _report_rights(output, name, users.one(name))


@verb("revoke")
@_rights_arguments
def revoke(
    node: Node, output: Output, name: str, pattern: str | None, rights: list[str], admin: bool
) -> None:
    """Take back some or all of the rights on a pattern."""
    if admin == bool(pattern):
        raise click.UsageError("Give a PATTERN, or --admin.")
    users = _users(node)
    if pattern:
        users.revoke(name, pattern, *map(Right, rights))
    else:
        users.save(name, replace(users.one(name), admin=False))
    _report_rights(output, name, users.one(name))


@verb("approve")
@_name_argument
@yes_option
def approve(node: Node, output: Output, name: str, yes: bool) -> None:
    """Let a user who was added elsewhere log in."""
    users = _users(node)
    seen = users.one(name)
    confirm(f"Let “{name}” log in, with these rights: {rights_text(seen)}", yes)
    users.save(name, seen)
    output.report(_record(name, users.one(name)), f"Approved “{name}”.")


def _users(node: Node) -> Users:
    from engine.service.users import Users

    return Users(node, home())


def _password(from_stdin: bool) -> str:
    if sys.stdin and from_stdin:
        try:
            return sys.stdin.buffer.readline(2**16).decode().removesuffix("\n").removesuffix("\r")
        except UnicodeError:
            raise click.ClickException("The password is not UTF-8 text.") from None
    if not (sys.stdin and sys.stdin.isatty()):
        raise click.UsageError("There is no terminal to ask on, so add --password-stdin.")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def _record(name: str, user: User) -> dict[str, Any]:
    return {"name": name, "admin": user.admin, "approved": user.approved, "grants": user.grants}


def _report_rights(output: Output, name: str, user: User) -> None:
    output.report(_record(name, user), f"The rights of “{name}”: {rights_text(user)}.")


user = click.Group(
    "user",
    [add, list_users, remove, password, grant, revoke, approve],
    help="Manage who may log in to the node, and their rights.",
    epilog="Each command takes --node and --json.",
)

"""What the verbs for triggers and for bridges share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from explorer.cli.common.output import Output
from explorer.cli.common.working import confirm
from explorer.text.wording import one_line

if TYPE_CHECKING:
    from engine.service.definitions.supervisor import Entry, Register, T


def entry_named(register: Register[T], name: str, even_malformed: bool = False) -> Entry[T]:
    """The register's entry of that name, or else an error for the user."""
    entry = next((each for each in register.entries() if each.name == name), None)
    if entry is None:
        raise click.ClickException(f"There is no {register.noun} “{name}”.")
    if entry.value is None and not even_malformed:
        raise click.ClickException(f"“{name}” is malformed. {entry.problem}")
    return entry


def approve_entry(
    register: Register[T],
    name: str,
    particulars: Callable[[T], list[str]],
    output: Output,
    yes: bool,
) -> None:
    """Shows what a definition would do, asks, and approves it."""
    entry = entry_named(register, name)
    assert entry.value
    if not yes:
        click.echo("\n".join(map(one_line, particulars(entry.value))), err=True)
    confirm(f"Let “{name}” act with all of your rights", yes)
    register.approve(entry)
    output.report({"approved": name}, f"Approved “{name}”.")

"""Verbs that take messages, definitions and whole nodes to files and back."""

from pathlib import Path

import click
import msgspec

from engine import Capability, Node
from engine.model.wording import counted
from engine.operations.file_names import readable
from engine.query.fields import Field
from engine.urls import restore
from explorer.cli.common.looking import looking_at, warn_of_absent_fields
from explorer.cli.common.options import address_argument, columns_option, selector_option
from explorer.cli.common.output import Output, complain
from explorer.cli.common.records import message_record
from explorer.cli.common.tables import fields, table
from explorer.cli.common.verb import (
    connect_to,
    json_option,
    node_option,
    plain_errors,
    spend_delivery_option,
    verb,
)
from explorer.cli.common.working import confirm, report, working, yes_option
from explorer.home import home, own_node_path
from explorer.text.wording import left_out_text

_SHOWN_CHARACTERS = 40
_DIFFERENT = 3  # an exit status; 1 is for a failure, and 2 for a wrong command

_file_argument = click.argument("file", type=click.Path(readable=False, path_type=Path))
_preview_option = click.option("--preview", is_flag=True, help="Show it, but change nothing.")
_encoding_option = click.option(
    "--encoding", metavar="NAME", help="Such as cp1252, if it is not UTF-8."
)


@verb("export")
@address_argument
@_file_argument
@selector_option
@columns_option
@yes_option
@spend_delivery_option
def export(
    node: Node,
    output: Output,
    address: str,
    file: Path,
    selector: str | None,
    columns: list[Field] | None,
    yes: bool,
) -> None:
    """Write a queue's messages to a file, and leave them in the queue.

    FILE ends in .jsonl, which loses nothing, or in .csv. With no ending, it is a folder of bodies.
    A .csv file can be limited to some --columns.
    """
    from engine.operations.files.exporting import export_messages

    queue, replace = node.open(address), _may_replace(file, yes)
    with looking_at(queue), working(output, f"Exporting “{queue.address}”") as progress:
        export_messages(queue, file, selector, progress, replace=replace, columns=columns or ())
    if not progress.done:
        warn_of_absent_fields(queue, selector)
    record = {"queue": queue.address, "file": str(file)}
    report(output, progress, lambda count: f"Exported {count} to {file}", **record)


@verb("import")
@address_argument
@_file_argument
@click.option(
    "--map",
    "pairs",
    multiple=True,
    metavar="HEADING=TARGET",
    help="Repeatable. What a column of CSV becomes: body, a header, NAME:TYPE or skip.",
)
@_encoding_option
@_preview_option
def import_(
    node: Node,
    output: Output,
    address: str,
    file: Path,
    pairs: tuple[str, ...],
    encoding: str | None,
    preview: bool,
) -> None:
    """Store the messages of a .jsonl, .json or .csv file or a folder, all or none."""
    from engine.operations.files.importing import import_messages

    queue, mapping = node.open(address), dict(map(_pair, pairs))
    if preview:
        _show_preview(output, file, mapping, encoding)
        return
    with working(output, f"Importing {file.name}") as progress:
        import_messages(queue, file, progress, mapping=mapping, encoding=encoding)
    report(
        output,
        progress,
        lambda count: f"Imported {count} to “{queue.address}”",
        queue=queue.address,
        file=str(file),
        columns=progress.columns,
        left_out=[each._asdict() for each in progress.left_out],
    )
    if progress.columns and not output.as_json:
        output.lines("", *table(("COLUMN", "BECAME"), progress.columns.items()))


@verb("export-definitions")
@_file_argument
@yes_option
def export_definitions(node: Node, output: Output, file: Path, yes: bool) -> None:
    """Write the node's queues, settings, triggers, bridges and alerts to a JSON file.

    Of a RabbitMQ virtual host, write the queues, exchanges, bindings and policies.
    """
    from engine.service.definition_files import document

    result = document.export_definitions(node, file, _may_replace(file, yes))
    left_out = [each._asdict() for each in result.left_out]
    words = f"Exported {counted(result.done, 'definition')} to {file}."
    output.report(
        {"file": str(file), "count": result.done, "left_out": left_out},
        f"{words} {left_out_text(result.left_out)}".rstrip(),
    )


@verb("import-definitions")
@_file_argument
@_encoding_option
@_preview_option
@yes_option
def import_definitions(
    node: Node, output: Output, file: Path, encoding: str | None, preview: bool, yes: bool
) -> None:
    """Show how a file of definitions differs from the node, and apply it. Deletes nothing."""
    from engine.service.definition_files import importing

    node.require(Capability.SETTINGS)
    differences = importing.compare(node, file, encoding)
    for each in differences:
        words = f"{each.verb.capitalize()} {each.kind} “{each.name}”  {each.details}"
        output.report(msgspec.to_builtins(each._asdict()), words.rstrip())
    summary = importing.summary(differences)
    if not differences:
        output.report({"applied": 0}, "The node has all these definitions already.")
    elif not preview:
        confirm(f"Import these definitions ({summary}) to “{node.name}”", yes)
        importing.apply(node, differences)
        output.report({"applied": len(differences)}, f"Imported the definitions: {summary}.")


@verb("compare-definitions")
@click.argument("other", metavar="URL_OR_FILE")
@click.option("--virtual-host", metavar="NAME", help="Which one, if the file has several.")
@_encoding_option
def compare_definitions(
    node: Node, output: Output, other: str, virtual_host: str | None, encoding: str | None
) -> None:
    """Show how a RabbitMQ virtual host differs from another, or from a file of definitions.

    The status is 3 if they differ.
    """
    from engine.service.definition_files import virtual_hosts as hosts
    from explorer.text.virtual_hosts import comparison_text, difference_cells

    here, title = node.routing.definitions(), other
    if "://" in other:
        if virtual_host is not None:
            raise click.UsageError("A URL names its virtual host. --virtual-host is for a file.")
        with connect_to(other) as far:
            there, title = far.routing.definitions(), far.name
    else:
        try:
            file = hosts.read_host_file(Path(other), virtual_host, encoding, node.routing.host)
        except hosts.SeveralHosts as error:
            raise click.ClickException(f"{error} Choose one with --virtual-host.") from None
        there = file.definitions
        title += "" if file.host is None else f", virtual host “{file.host}”"
        title += f" of the {len(file.hosts):,} that it has" if len(file.hosts) > 1 else ""
    comparison = hosts.compare_hosts(here, there)
    if output.as_json:
        for each in comparison.differences:
            output.record({"state": each.state} | each._asdict())
        if comparison.left_out:
            complain(left_out_text(comparison.left_out))
    else:
        output.lines(*fields({"Here": node.name, "There": title}), "")
        rows = map(difference_cells, comparison.differences)
        if lines := [*table(("STATE", "KIND", "NAME", "HERE", "THERE"), rows)]:
            output.lines(*lines, "")
        output.lines(comparison_text(comparison))
    if comparison.differences:
        raise click.exceptions.Exit(_DIFFERENT)


@verb("backup")
@_file_argument
@yes_option
def backup(node: Node, output: Output, file: Path, yes: bool) -> None:
    """Write the whole node, as it is at one moment, to a file. Others go on using it."""
    replace = _may_replace(file, yes)
    with working(output, f"Backing up “{node.name}”") as progress:
        node.back_up(file, progress, replace)
    report(output, progress, lambda count: f"Backed up {count} to {file}", file=str(file))


@click.command("restore")
@_file_argument
@yes_option
@node_option()
@json_option
def restore_backup(file: Path, yes: bool, location: str | None, as_json: bool) -> None:
    """Make the node from the backup FILE.

    A node that is there must not be in use, and its file is kept beside the restored one.
    """
    output = Output(as_json)
    with plain_errors():
        if (location := location or click.get_current_context().obj) is None:
            home().mkdir(mode=0o700, parents=True, exist_ok=True)
            location = str(own_node_path())
        replace = _may_replace(Path(location).expanduser(), yes)
        with working(output, f"Restoring {file.name}") as progress:
            kept = restore(file, location, progress, replace=replace)
        aside = f". The replaced file is kept as {kept}" if kept else ""
        record = {"node": location, "kept": str(kept) if kept else None}
        report(output, progress, lambda count: f"Restored {count} to {location}{aside}", **record)


def _may_replace(file: Path, yes: bool) -> bool:
    if exists := file.is_file():
        confirm(f"Replace {file}", yes)
    return exists


def _pair(text: str) -> tuple[str, str]:
    heading, equals, target = readable(text).rpartition("=")
    if not equals:
        raise click.UsageError(f"“{text}” is not a mapping such as Quantity=qty:integer.")
    return heading, target


def _show_preview(
    output: Output, file: Path, mapping: dict[str, str], encoding: str | None
) -> None:
    from engine.operations.files.previewing import preview, properties_text

    found = preview(file, mapping, encoding)
    columns = {heading: str(target) for heading, target in found.columns.items()}
    if output.as_json and found.description:
        left_out = [each._asdict() for each in found.left_out]
        output.record({"format": found.description, "columns": columns, "left_out": left_out})
        for message in found.messages:
            output.record(message_record(message))
    elif found.description:
        rows = [
            (
                each.label,
                each.priority,
                each.body.decode(errors="replace")[:_SHOWN_CHARACTERS],
                properties_text(each),
            )
            for each in found.messages
        ]
        output.lines(f"{found.description}.")
        output.lines(*filter(None, (found.sample, left_out_text(found.left_out))))
        for lines in (
            [*table(("COLUMN", "BECOMES"), columns.items())],
            [*table(("LABEL", "PRIORITY", "BODY", "PROPERTIES"), rows)],
        ):
            output.lines(*(["", *lines] if lines else []))
    if found.problem:
        raise click.ClickException(found.problem)

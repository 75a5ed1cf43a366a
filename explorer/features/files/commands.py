"""Commands that take messages, definitions and whole nodes to files and back."""

import os
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine import Capability, Finding, Progress, QueueInfo
from engine.model.wording import counted
from engine.operations.file_names import safe_name
from explorer.state import conditions as when
from explorer.state.commands import Command, on_selection
from explorer.state.jobs import Job
from explorer.state.open_node import OpenNode
from explorer.state.selection import Selection
from explorer.state.workspace import Workspace
from explorer.text.wording import left_out_text
from explorer.widgets.dialog import Confirmation
from explorer.widgets.file_dialogs import ask_for_file, ask_for_folder

_WHOLE_CSV = "CSV of whole messages, to import again (*.csv)"
_EXPORTS = (
    "JSON Lines, which loses nothing (*.jsonl);;CSV of the visible columns (*.csv);;"
    f"{_WHOLE_CSV};;A folder of bodies (*)"
)
_IMPORTS = "JSON and CSV (*.jsonl *.ndjson *.json *.csv *.tsv);;All files (*)"
_DEFINITIONS = "Definitions (*.json);;All files (*)"
_BACKUPS = "QueueScope backups (*.mqbackup);;All files (*)"


def export_queue(window: QWidget, workspace: Workspace) -> None:
    """Asks for a file, and exports the selected queue's messages to it."""
    if (open_node := workspace.open_node) and (info := workspace.info):
        _export(window, workspace, "Export Messages", open_node, info, None)


@on_selection
def save_selected(window: QWidget, workspace: Workspace, selection: Selection) -> None:
    """Asks for a file, and exports the selected messages to it."""
    _export(window, workspace, "Save Selected", selection.open_node, selection.info, selection.keys)


def import_file(window: QWidget, workspace: Workspace) -> None:
    """Asks for a file of messages, and previews its import."""
    ask_for_file(window, "Import Messages", _previewing(window, workspace), _IMPORTS)


def import_folder(window: QWidget, workspace: Workspace) -> None:
    """Asks for a folder of bodies, and previews its import."""
    ask_for_folder(window, "Import Folder", _previewing(window, workspace))


def export_definitions(window: QWidget, workspace: Workspace) -> None:
    """Asks for a file, and writes the selected node's definitions to it."""
    from engine.service.definition_files import document

    if not (open_node := workspace.open_node):
        return

    def write(path: Path, replace: bool) -> None:
        def done(result: Progress) -> None:
            words = f"Exported {counted(result.done, 'definition')} to {path.name}."
            workspace.said.emit(f"{words} {left_out_text(result.left_out)}".rstrip())

        open_node.queries.run(
            lambda: document.export_definitions(open_node.node, path, replace), done
        )

    name = f"{safe_name(open_node.name)}-definitions"
    _ask_where(window, workspace, "Export Definitions", _DEFINITIONS, name, write)


def import_definitions(window: QWidget, workspace: Workspace) -> None:
    """Asks for a file of definitions, and shows how it differs from the selected node."""
    from explorer.features.files.import_definitions import ImportDefinitionsDialog

    if open_node := workspace.open_node:
        ask_for_file(
            window,
            "Import Definitions",
            lambda path: ImportDefinitionsDialog(window, workspace, open_node, path).open(),
            _DEFINITIONS,
        )


def compare_definitions(window: QWidget, workspace: Workspace) -> None:
    """Opens the dialog that compares the selected virtual host with another, or with a file."""
    from explorer.features.files.compare_definitions import CompareDefinitionsDialog

    if open_node := workspace.open_node:
        CompareDefinitionsDialog(window, workspace, open_node).open()


def _without_definitions(workspace: Workspace) -> str:
    can_export = workspace.can(Capability.SETTINGS) or workspace.can(Capability.ROUTING)
    open_node = workspace.open_node
    return open_node.node.why_not(Capability.SETTINGS) if open_node and not can_export else ""


def back_up(window: QWidget, workspace: Workspace) -> None:
    """Asks for a file, and backs the selected node up to it."""
    if not (open_node := workspace.open_node):
        return

    def write(path: Path, replace: bool) -> None:
        workspace.jobs.start(
            Job(open_node, f"Backing up “{open_node.name}”"),
            lambda progress: open_node.node.back_up(path, progress, replace),
            lambda count: f"Backed up {count} to {path.name}",
        )

    name = f"{safe_name(open_node.name)}-{date.today()}"
    _ask_where(window, workspace, "Back Up Node", _BACKUPS, name, write)


def check(window: QWidget, workspace: Workspace) -> None:
    """Looks for damage in the node's file, and lists what it finds."""
    from explorer.features.files.findings import FindingsDialog

    if not (open_node := workspace.open_node):
        return
    findings: list[Finding] = []

    def outcome(count: str) -> str:
        found = counted(len(findings), "fault") if findings else "no damage"
        return f"Checked {count} and the file, and found {found}"

    def show() -> None:
        if findings:
            FindingsDialog(window, open_node.name, findings).open()

    workspace.jobs.start(
        Job(open_node, f"Checking “{open_node.name}”"),
        lambda progress: findings.extend(open_node.node.check(progress)),
        outcome,
        show,
    )


def restore(window: QWidget, workspace: Workspace) -> None:
    """Asks for a backup, and opens the dialog that restores it."""
    from explorer.features.files.restore import RestoreDialog

    ask_for_file(
        window,
        "Restore Backup",
        lambda path: RestoreDialog(window, workspace, path).open(),
        _BACKUPS,
    )


def _export(
    window: QWidget,
    workspace: Workspace,
    title: str,
    open_node: OpenNode,
    info: QueueInfo,
    keys: Sequence[int] | None,
) -> None:
    from engine.operations.files.exporting import export_messages

    visible, choice = workspace.columns(), workspace.choice(open_node, info.address)

    def take_kind(kind: str) -> None:
        nonlocal visible
        if kind == _WHOLE_CSV:
            visible = ()

    def write(path: Path, replace: bool) -> None:
        columns = visible if path.suffix.lower() == ".csv" else ()
        part = "the visible columns of " if columns else ""
        export = partial(export_messages, replace=replace, columns=columns, choice=choice)
        workspace.jobs.start(
            Job(open_node, f"Exporting “{info.address}”"),
            lambda progress: export(open_node.open(info), path, keys, progress),
            lambda count: f"Exported {part}{count} to {path.name}",
        )

    name = safe_name(info.name) or "messages"
    _ask_where(window, workspace, title, _EXPORTS, name, write, take_kind)


def _previewing(window: QWidget, workspace: Workspace) -> Callable[[Path], object]:
    from explorer.features.files.import_messages import ImportDialog

    open_node, info = workspace.open_node, workspace.info

    def show(path: Path) -> None:
        if open_node and info:
            ImportDialog(window, workspace, open_node, info, path).open()

    return show


def _ask_where(
    window: QWidget,
    workspace: Workspace,
    title: str,
    kinds: str,
    name: str,
    write: Callable[[Path, bool], object],
    kind_chosen: Callable[[str], object] = lambda _: None,
) -> None:
    """Asks for a file to write. `write` is told whether it may replace one that is there."""

    def ask_if_taken(path: Path, is_taken: bool) -> None:
        if not is_taken:
            write(path, False)
            return
        prompt = Confirmation(window, "Replace", lambda: write(path, True))
        prompt.ask(f"Replace {path.name}?", "It stays as it is until the new file is complete.")
        prompt.open()

    def chosen(path: Path) -> None:
        workspace.tasks.run(lambda: os.path.lexists(path), lambda taken: ask_if_taken(path, taken))

    ask_for_file(window, title, chosen, kinds, name, replaces=False, kind_chosen=kind_chosen)


# fmt: off
COMMANDS = (
    Command("messages.import", "&Import Messages…", import_file, when.fillable, "import",
            "Ctrl+Shift+I", "Store the messages of a JSON Lines or CSV file in the queue"),
    Command("messages.import_folder", "Import &Folder…", import_folder, when.fillable,
            tip="Store each file of a folder as a message"),
    Command("messages.export", "E&xport Messages…", export_queue, when.readable, "export",
            tip="Write the queue's messages as JSON Lines, CSV or a folder of bodies",
            hindrance=when.unloaded),
    Command("selection.save", "Save Se&lected…", save_selected, when.has_selection, "export",
            tip="Write the selected messages as JSON Lines, CSV or a folder of bodies"),
    Command("definitions.import", "Import &Definitions…", import_definitions, when.writable,
            tip="Compare a file of definitions with the node, and apply it",
            needs=Capability.SETTINGS),
    Command("definitions.export", "&Export Definitions…", export_definitions, when.has_node,
            tip="Write the node's queues and all that is set up around them to a file",
            hindrance=_without_definitions),
    Command("definitions.compare", "&Compare Definitions…", compare_definitions, when.has_node,
            tip="Show how this virtual host differs from another, or from a file",
            needs=Capability.ROUTING),
    Command("node.back_up", "&Back Up Node…", back_up, when.has_node, "save",
            tip="Write the whole node to a file, while others go on using it",
            needs=Capability.HOSTING),
    Command("node.check", "Chec&k Node", check, when.has_node,
            tip="Read the whole node, and set aside any message that was damaged on disk",
            needs=Capability.HOSTING),
    Command("node.restore", "Res&tore Backup…", restore, tip="Make a node from a backup"),
)
# fmt: on

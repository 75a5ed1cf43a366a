"""Cut, copy and paste. What travels says where the messages are; they stay until it is pasted."""

from array import array
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np
from PySide6.QtCore import QMimeData, QUrl
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from engine import MessagingError, QueueInfo
from engine.model.wording import counted
from explorer.features.transfer.actions import carry
from explorer.state.commands import on_selection
from explorer.state.jobs import Job
from explorer.state.open_node import OpenNode
from explorer.state.selection import Selection
from explorer.state.workspace import Workspace

MESSAGES_TYPE = "application/x-queuescope-messages"
_MOST_IN_A_FILE = 5000
_MOST_BYTES_IN_A_FILE = 128 * 2**20


class ClipboardRef(msgspec.Struct):
    """What the clipboard or a drag holds: the GUIDs of a node and a queue, and the keys."""

    node: str
    queue: str
    keys: bytes
    is_cut: bool


@on_selection
def cut(window: QWidget, workspace: Workspace, selection: Selection) -> None:
    """Puts the selected messages on the clipboard, to be moved when they are pasted."""
    _offer(workspace, selection, is_cut=True)


@on_selection
def copy(window: QWidget, workspace: Workspace, selection: Selection) -> None:
    """Puts the selected messages on the clipboard, to be copied when they are pasted."""
    _offer(workspace, selection, is_cut=False)


def paste(window: QWidget, workspace: Workspace) -> None:
    """Moves or copies the clipboard's messages to the selected queue, or sends its files."""
    open_node, info, clipboard = workspace.open_node, workspace.info, QGuiApplication.clipboard()
    data = clipboard.mimeData()
    if not (open_node and info):
        return
    if data and (found := unpack(workspace, data)):
        selection, is_cut = found
        carry(workspace, selection, open_node, info, moving=is_cut)
        if is_cut:
            clipboard.clear()
    elif data and (paths := files_in(data)):
        send_files(workspace, open_node, info, paths)
    else:
        workspace.said.emit("The clipboard holds no files, and no messages of an open node.")


def pack(selection: Selection, is_cut: bool = False) -> QMimeData:
    """A reference to the messages, for the clipboard or a drag."""
    names = str(selection.open_node.node.guid), str(selection.info.guid)
    reference = ClipboardRef(*names, np.asarray(selection.keys, np.int64).tobytes(), is_cut)
    data = QMimeData()
    data.setData(MESSAGES_TYPE, msgspec.msgpack.encode(reference))
    return data


def unpack(workspace: Workspace, data: QMimeData) -> tuple[Selection, bool] | None:
    """The messages that `pack` named and whether they were cut; None if their node is not open."""
    try:
        reference = msgspec.msgpack.decode(data.data(MESSAGES_TYPE).data(), type=ClipboardRef)
        keys = array("q", reference.keys)
    except ValueError:
        return None
    for open_node in workspace.open_nodes:
        if str(open_node.node.guid) != reference.node:
            continue
        for info in open_node.infos.values():
            if str(info.guid) == reference.queue:
                return Selection(open_node, info, keys), reference.is_cut
    return None


def files_in(data: QMimeData) -> list[Path]:
    """The local files that the clipboard or a drag holds."""
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def send_files(
    workspace: Workspace, open_node: OpenNode, info: QueueInfo, paths: list[Path]
) -> None:
    """Starts a job that sends files to a queue."""
    from engine.operations.files.importing import import_files

    workspace.jobs.start(
        Job(open_node, f"Sending {counted(len(paths), 'file')} to “{info.address}”"),
        lambda progress: import_files(open_node.open(info), paths, progress),
        lambda count: f"Sent {count} to “{info.address}”",
    )


def with_file(selection: Selection, is_cut: bool, ready: Callable[[QMimeData], object]) -> None:
    """Packs a selection and passes it to `ready`.

    A modest one also gets a file, for the desktop.
    """
    from engine.operations.files.exporting import export_messages

    open_node, keys = selection.open_node, selection.keys

    def write() -> Path | None:
        queue = open_node.listed(selection.info)
        if len(keys) > _MOST_IN_A_FILE:
            return None
        if sum(each.size for each in queue.fetch(keys, max_body=0)) > _MOST_BYTES_IN_A_FILE:
            return None
        path = open_node.scratch_folder() / f"{counted(len(keys)).replace(',', '')}.jsonl"
        export_messages(queue, path, keys)
        return path

    def done(path: Path | MessagingError | None) -> None:
        data = pack(selection, is_cut)
        if isinstance(path, Path):
            data.setUrls([QUrl.fromLocalFile(path)])
        ready(data)

    open_node.queries.run(write, done, done)


def _offer(workspace: Workspace, selection: Selection, is_cut: bool) -> None:
    clipboard, first = QGuiApplication.clipboard(), pack(selection, is_cut)
    reference = first.data(MESSAGES_TYPE)

    def add_file(data: QMimeData) -> None:
        if (held := clipboard.mimeData()) and held.data(MESSAGES_TYPE) == reference:
            clipboard.setMimeData(data)

    clipboard.setMimeData(first)
    with_file(selection, is_cut, add_file)
    then = "They move when you paste them." if is_cut else "Paste them in a queue or a folder."
    workspace.said.emit(f"{'Cut' if is_cut else 'Copied'} {counted(len(selection.keys))}. {then}")

"""Asks for a file without touching any."""

import re
import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QFileInfo, Qt
from PySide6.QtGui import QAbstractFileIconProvider, QIcon
from PySide6.QtWidgets import QFileDialog, QWidget

from explorer.widgets.icons import icon

NODE_FILES = "QueueScope nodes (*.mq);;All files (*)"


class _ByNameOnly(QAbstractFileIconProvider):
    """Picks icons by name. The stock provider opens files, which drops SQLite's locks on them."""

    def __init__(self) -> None:
        super().__init__()
        self._folder, self._file = icon("folder"), icon("journal")

    def icon(self, of: QFileInfo | QAbstractFileIconProvider.IconType) -> QIcon:
        return self._file if isinstance(of, QFileInfo) and not of.isDir() else self._folder

    def type(self, info: QFileInfo) -> str:
        return "Folder" if info.isDir() else info.suffix().upper()


_providers: list[_ByNameOnly] = []  # a dialog's thread may still use it after the dialog closed


def ask_for_file(
    parent: QWidget,
    title: str,
    chosen: Callable[[Path], object],
    kinds: str = "All files (*)",
    new_name: str | None = None,
    replaces: bool = True,
    kind_chosen: Callable[[str], object] = lambda _: None,
) -> None:
    """Asks for a file, and passes it to `chosen`. With `new_name`, it need not exist.

    Just before that, `kind_chosen` is told which of the `kinds` is selected.
    """

    def take(path: Path) -> None:
        kind_chosen(dialog.selectedNameFilter())
        chosen(path)

    dialog = _dialog(parent, title, take)
    dialog.setNameFilter(kinds)
    if new_name is None:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    else:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite, not replaces)
        dialog.selectFile(new_name)

        def follow(kind: str) -> None:
            """A name without an ending takes that of the chosen kind."""
            ending = re.search(r"\(\*\.(\w+)", kind)
            dialog.setDefaultSuffix(ending[1] if ending else "")

        follow(kinds.partition(";;")[0])
        dialog.filterSelected.connect(follow)
    dialog.open()


def ask_for_folder(parent: QWidget, title: str, chosen: Callable[[Path], object]) -> None:
    """Asks for a folder, and passes it to `chosen`."""
    dialog = _dialog(parent, title, chosen)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.open()


def _dialog(parent: QWidget, title: str, chosen: Callable[[Path], object]) -> QFileDialog:
    dialog = QFileDialog(parent)
    # Elsewhere, the system's dialog cannot disturb this process's locks.
    if sys.platform == "linux":
        _providers[:] = _providers or [_ByNameOnly()]
        dialog.setOption(QFileDialog.Option.DontUseNativeDialog)
        dialog.setIconProvider(_providers[0])
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(title)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    return dialog

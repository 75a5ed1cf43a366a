"""The button that loads, saves and deletes templates."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from engine import MessagingError
from engine.operations.template_folder import TemplateFolder
from engine.operations.templates import Template
from explorer.home import templates_path
from explorer.state.workspace import Workspace
from explorer.widgets.basics import label, plain_caption
from explorer.widgets.dialog import Confirmation, Dialog, form
from explorer.widgets.fields import Text
from explorer.widgets.icons import icon


class TemplateMenu(QPushButton):
    """The Templates button and its menu.

    `draft` is called on the window's thread, and what it gives on a worker.
    """

    def __init__(
        self,
        workspace: Workspace,
        draft: Callable[[], Callable[[], Template]],
        loaded: Callable[[str, Template], object],
        complain: Callable[[object], object],
    ) -> None:
        super().__init__(icon("template"), "&Templates")
        self.names: list[str] = []
        self._workspace = workspace
        self._draft = draft
        self._loaded = loaded
        self._complain = complain
        self._last = ""
        self._menu = QMenu(self)
        self._deleting = QMenu("&Delete", self._menu)
        self.setMenu(self._menu)
        self.setAutoDefault(False)
        self._offer([])
        self._list()

    def _list(self) -> None:
        self._workspace.tasks.run(lambda: _folder().names(), self._offer, self._complain, self)

    def _offer(self, names: list[str]) -> None:
        self.names = names
        for menu, then in ((self._menu, self._load), (self._deleting, self._ask_to_delete)):
            menu.clear()
            for name in names:
                menu.addAction(plain_caption(name), partial(then, name))
        self._menu.addSeparator()
        self._menu.addAction("&Save as Template…", self._ask_for_name)
        self._menu.addMenu(self._deleting).setEnabled(bool(names))

    def _load(self, name: str) -> None:
        self._last = name
        self._complain("")
        self._workspace.tasks.run(
            lambda: _folder().load(name), partial(self._loaded, name), self._complain, self
        )

    def _ask_for_name(self) -> None:
        try:
            template = self._draft()
        except MessagingError as error:
            self._complain(error)
            return
        dialog = _NameDialog(self.window(), self._workspace, template, self._last, self.names)
        dialog.accepted.connect(self._list)
        dialog.open()

    def _ask_to_delete(self, name: str) -> None:
        def delete() -> None:
            self._workspace.tasks.run(
                lambda: _folder().delete(name), lambda _: self._list(), self._complain, self
            )

        prompt = Confirmation(self.window(), "Delete", delete)
        prompt.ask(f"Delete the template “{name}”?", "This cannot be undone.")
        prompt.open()


class _NameDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        template: Callable[[], Template],
        name: str,
        taken: list[str],
    ) -> None:
        super().__init__(parent, "Save as Template", "Save")
        self._workspace = workspace
        self._template = template
        self._taken = {each.casefold() for each in taken}
        self.name = Text(name)
        hint = label("It can be sent to any queue, also from the command line.", "muted")
        self.lay_out(form(("&Name", self.name)), hint)
        self.name.textChanged.connect(self._warn)
        self.name.selectAll()
        self.name.setFocus()
        self._warn()

    def submit(self) -> None:
        name, template = self.name.text().strip(), self._template

        def saved(_: None) -> None:
            self._workspace.said.emit(f"Saved the template “{name}”.")
            self.accept()

        self.set_busy(True)
        self._workspace.tasks.run(lambda: _folder().save(name, template()), saved, self.fail, self)

    def _warn(self) -> None:
        self.ok.setText("Replace" if self.name.text().strip().casefold() in self._taken else "Save")


def _folder() -> TemplateFolder:
    return TemplateFolder(templates_path())

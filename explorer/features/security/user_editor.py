"""A user's password and rights."""

from collections.abc import Callable, Collection

from PySide6.QtWidgets import QLineEdit, QWidget

from engine import InvalidSetting
from engine.model.address import check_name
from engine.model.rights import Right
from engine.service.definitions.kinds import Stored
from engine.service.users import User, Users
from explorer.features.security.rights_grid import RightsGrid, RightsRow
from explorer.home import home
from explorer.shared.definition_editor import DefinitionEditor
from explorer.state.open_node import OpenNode
from explorer.widgets.basics import button, column, label, panel, row
from explorer.widgets.dialog import form
from explorer.widgets.fields import Switch, Text

_PATTERN_HINT = r"Such as orders, orders.* or topic$\*"
_UNAPPROVED = "Saving also approves this user, with its present password unless you set another."


class UserEditor(DefinitionEditor):
    """Creates or changes a user. Saving also approves the user."""

    def __init__(self, parent: QWidget, open_node: OpenNode, stored: Stored[User] | None) -> None:
        super().__init__(parent, open_node, "User", stored)
        user = stored.value if stored and stored.value else User()
        self.name.setPlaceholderText("")
        self.name.setReadOnly(bool(stored))
        self.password, self.repeated = Text(hint="Unchanged" if stored else ""), Text()
        for each in (self.password, self.repeated):
            each.setEchoMode(QLineEdit.EchoMode.Password)
        self.admin = Switch("&Administrator: all rights, and manages users", user.admin)
        self.rows: list[tuple[Text, RightsRow]] = []
        self._grid = RightsGrid("Queues")
        self.add = button("Add Pa&ttern", lambda: self._append("", ()).setFocus())
        for pattern, rights in user.grants.items() or [("", ())]:
            self._append(pattern, rights)
        explanation = label("* is any text. A row without rights is dropped.", "muted")
        granting = panel(column(self._grid, row(self.add, explanation, None)))
        granting.setDisabled(user.admin)
        self.admin.toggled.connect(granting.setDisabled)
        fields = form(
            ("&Name", self.name),
            ("&Password", self.password),
            ("&Repeat it", self.repeated),
            ("", self.admin),
        )
        warnings = [label(_UNAPPROVED, "error", wrap=True)] if stored and not user.approved else []
        self.lay_out(fields, granting, *warnings)
        self.prefer_size(600, 420)
        (self.password if stored else self.name).setFocus()

    def saving(self) -> Callable[[], object]:
        name = check_name(self.name.text())
        if self.password.text() != self.repeated.text():
            raise InvalidSetting("The two passwords differ.")
        user = User(admin=self.admin.value(), password=self.password.text() or None)
        for field, rights in self.rows:
            if granted := rights.value():
                pattern = field.text().strip()
                user = user.having(pattern, user.granted(pattern) | granted)
        node, store = self.open_node.node, Users.create if self.replacing is None else Users.save
        return lambda: store(Users(node, home()), name, user)

    def _append(self, pattern: str, rights: Collection[Right]) -> Text:
        field = Text(pattern, _PATTERN_HINT, choices=self.open_node.destinations())
        field.setAccessibleName("Pattern")
        self.rows.append((field, RightsRow(rights)))
        self._grid.add(*self.rows[-1])
        return field

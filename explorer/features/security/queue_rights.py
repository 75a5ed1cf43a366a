"""Each user's rights on one queue."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from engine import MessagingError, QueueInfo
from engine.model.rights import Right, exactly, rights_on
from engine.service.users import User, Users
from explorer.features.security.rights_grid import RightsGrid, RightsRow
from explorer.home import home
from explorer.state.open_node import OpenNode
from explorer.text.wording import one_line
from explorer.widgets.basics import ElidedLabel, column, label


class QueueRights(QWidget):
    """The users' rights on the Security tab of a queue's properties."""

    def __init__(self, open_node: OpenNode, info: QueueInfo) -> None:
        super().__init__()
        self._node = node = open_node.node
        self._info = info
        self._pattern = exactly(info.address)
        self._initial: dict[str, set[Right]] = {}
        self.rows: dict[str, RightsRow] = {}
        self.note = label(role="muted", wrap=True)
        self._grid = RightsGrid("User")
        self._grid.hide()
        self.setLayout(column(self._grid, self.note, margins=(0, 6, 0, 0)))
        if info.temporary:
            self.note.setText("It is temporary, so it belongs to whoever made it.")
        elif info.kind.is_part and info.parent:
            self.note.setText(f"The rights on “{info.parent}” cover it.")
        else:
            open_node.queries.run(
                lambda: Users(node, home()).all(), self._fill, self._show_error, self
            )

    def saving(self) -> Callable[[], None]:
        """Reads the boxes, and returns the work of storing the rights.

        It stores only what was edited, so that someone else's change in the meantime stands.
        """
        node, pattern = self._node, self._pattern
        values = {name: rights.value() for name, rights in self.rows.items()}
        edited = {name: rights for name, rights in values.items() if rights != self._initial[name]}

        def save() -> None:
            users = Users(node, home())
            for name, rights in edited.items():
                users.save(name, users.one(name).having(pattern, rights))

        return save

    def _fill(self, users: dict[str, User]) -> None:
        for name, user in users.items():
            if user.approved:  # saving would approve the others, unseen
                wider = rights_on(user.having(self._pattern, ()).grants, self._info.address)
                self._initial[name] = user.granted(self._pattern)
                self.rows[name] = RightsRow(
                    self._initial[name], set(Right) if user.admin else wider
                )
                caption = ElidedLabel()
                caption.setText(one_line(name) + (" (administrator)" if user.admin else ""))
                self._grid.add(caption, self.rows[name])
        self._grid.setVisible(bool(self.rows))
        if not self.rows:
            self.note.setText("The node has no approved users. Add them on its Security tab.")
        elif self._info.settings.target is not None:
            self.note.setText(
                "Sending and reading take the rights on the queue that it stands for."
            )
        else:
            self.note.setText(
                "These apply over the network. Patterns are on the node's Security tab."
            )

    def _show_error(self, error: MessagingError) -> None:
        self.note.setText(str(error))

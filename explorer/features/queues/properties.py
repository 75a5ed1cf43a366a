"""A queue's identity and settings."""

from PySide6.QtWidgets import QWidget

from engine import MessagingError, Queue, QueueInfo
from engine.model.roles import Role
from explorer.features.queues.form import QueueForm
from explorer.features.security.queue_rights import QueueRights
from explorer.state.open_node import OpenNode
from explorer.text.wording import time_text
from explorer.widgets.dialog import Dialog, form, form_page
from explorer.widgets.fields import Fixed


class QueuePropertiesDialog(Dialog):
    """Shows a queue's identity, and saves the settings and rights that were edited."""

    def __init__(self, parent: QWidget, open_node: OpenNode, info: QueueInfo) -> None:
        changeable = Role.of(info.address, info.kind, info.settings, info.temporary).settings
        is_fixed = info.kind.is_part and info.parent
        super().__init__(parent, f"Properties of {info.address}", None if is_fixed else "Save")
        self._open_node = open_node
        self._info = info
        self.form = QueueForm(info.settings, open_node.destinations())
        self.form.addTab(
            form_page(
                ("Format name", Fixed(info.format_name)),
                ("GUID", Fixed(str(info.guid))),
                ("Created", Fixed(time_text(info.created_at))),
                ("Modified", Fixed(time_text(info.modified_at))),
                ("So far", Fixed(f"{info.arrived:,} in, {info.departed:,} out")),
            ),
            "Identity",
        )
        self.form.offer(changeable)
        self.rights = QueueRights(open_node, info)
        self.form.extend("Security", self.rights)
        self.form.fields["transactional"].setEnabled(False)
        self.form.fields["transactional"].setToolTip("This is fixed when a queue is created")
        self._initial = self.form.values()
        self.lay_out(form(("Path", Fixed(info.path))), self.form)
        self.setMinimumWidth(560)
        self.form.fields["label"].setFocus()

    def submit(self) -> None:
        try:
            values = self.form.values()
        except MessagingError as error:
            self.fail(error)
            return
        # Only what was edited, so that someone else's change in the meantime stands.
        edited = {name: value for name, value in values.items() if value != self._initial[name]}
        save_rights = self.rights.saving()

        def save(queue: Queue) -> None:
            queue.configure(**edited)
            save_rights()

        self.set_busy(True)
        self._open_node.change(self._info, save, lambda _: self.accept(), self.fail, self)

"""What the inspector says of a signed message."""

from engine import MessagingError
from engine.signing import TRUSTED, Status, Verdict, verify
from explorer.shared.loading import whole_message
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Task
from explorer.state.updates import Update
from explorer.state.workspace import Workspace
from explorer.text.wording import one_line
from explorer.widgets.basics import ElidedLabel, plain_tip


class VerdictLine(ElidedLabel):
    """A line that says whether the shown message's signature holds. Hidden without one."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("muted")
        self._workspace = workspace
        self._task: Task | None = None
        self.hide()
        workspace.updated.connect(self._follow)

    def restart(self) -> None:
        """Checks the signature of the message that is shown now."""
        shown = self._workspace.shown
        self._say("Checking the signature…", "muted")
        self.setVisible(bool(shown and shown.message.signature))
        self._check()

    def _follow(self, _: OpenNode, update: Update) -> None:
        if update.configured:  # the node may trust other certificates now
            self._check()

    def _check(self) -> None:
        if self._task:
            self._task.cancel()
        shown = self._workspace.shown
        if shown and shown.message.signature:
            self._task = shown.open_node.queries.run(
                lambda: verify(whole_message(shown), shown.open_node.node.definitions(TRUSTED)),
                self._present,
                self._show_error,
                self,
            )

    def _present(self, verdict: Verdict) -> None:
        self._say(str(verdict), "" if verdict.status is Status.VERIFIED else "error")
        if verdict.fingerprint:
            self.setToolTip(plain_tip(f"{verdict}\nFingerprint: {verdict.fingerprint}"))

    def _show_error(self, error: MessagingError) -> None:
        self._say(f"The signature cannot be checked. {error}", "muted")

    def _say(self, text: str, role: str) -> None:
        self.setText(one_line(text))
        self.setToolTip(plain_tip(text))
        self.setProperty("role", role)
        self.style().polish(self)

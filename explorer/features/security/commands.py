"""The Security tab."""

from PySide6.QtWidgets import QWidget

from engine import Capability
from explorer.state.commands import Tab
from explorer.state.workspace import Workspace


def _page(workspace: Workspace) -> QWidget:
    from explorer.features.security.page import SecurityPage

    return SecurityPage(workspace)


TABS = (
    Tab("page.security", "Security", Capability.USERS, _page, "security", "Securit&y", "private"),
)

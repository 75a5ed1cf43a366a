"""The Bridges tab."""

from PySide6.QtWidgets import QWidget

from engine import Capability
from explorer.state.commands import Tab
from explorer.state.workspace import Workspace


def _page(workspace: Workspace) -> QWidget:
    from explorer.features.bridges.page import BridgePage

    return BridgePage(workspace)


TABS = (Tab("page.bridges", "Bridges", Capability.HOSTING, _page, "bridges", "Br&idges", "bridge"),)

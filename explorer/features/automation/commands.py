"""The Triggers and Alerts tabs."""

from PySide6.QtWidgets import QWidget

from engine import Capability
from explorer.state.commands import Tab
from explorer.state.workspace import Workspace


def _triggers(workspace: Workspace) -> QWidget:
    from explorer.features.automation.triggers import TriggerPage

    return TriggerPage(workspace)


def _alerts(workspace: Workspace) -> QWidget:
    from explorer.features.automation.alerts import AlertPage

    return AlertPage(workspace)


# fmt: off
TABS = (
    Tab("page.triggers", "Triggers", Capability.HOSTING, _triggers, "automation", "Tri&ggers",
        "trigger"),
    Tab("page.alerts", "Alerts", None, _alerts, "automation", "Ale&rts", "alert"),
)
# fmt: on

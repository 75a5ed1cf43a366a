"""What random hands may touch: nothing that could name a host, open a port or run a program."""

from PySide6.QtWidgets import QDialog

from explorer.features.automation.trigger_editor import TriggerEditor
from explorer.features.server.page import ServerPage

# Any other dialog is only opened and closed, so a new one is left alone until it is listed here.
_HARMLESS_DIALOGS = {
    *("AlertEditor", "BridgeEditor", "ClientDialog", "Confirmation", "ConsumeDialog"),
    *("DestinationDialog", "Dialog", "EditDialog", "FindDialog", "GenerateDialog"),
    *("ImportDefinitionsDialog", "ImportDialog", "InspectorDialog", "MendDialog", "NewQueueDialog"),
    *("NewTopicDialog", "NodeSearch", "Palette", "PeriodDialog", "PingDialog", "ProgramDialog"),
    *("QMessageBox", "QueuePropertiesDialog", "RemovalPrompt", "ReportsDialog", "SaveFilterDialog"),
    *("SendDialog", "SubscribeDialog", "TextPrompt", "TrashSettingsDialog", "TriggerEditor"),
    *("UserEditor", "_NameDialog"),
}


def is_out_of_bounds(widget):
    within = []
    while widget:
        within.append(widget)
        widget = None if widget.isWindow() else widget.parentWidget()
    return any(set(_barred_in(each)) & set(within) for each in within)


def _barred_in(widget):
    if isinstance(widget, ServerPage):
        return widget.switch, widget.host, widget.port
    if isinstance(widget, TriggerEditor):
        return widget.program, widget.arguments
    if isinstance(widget, QDialog) and type(widget).__name__ not in _HARMLESS_DIALOGS:
        return (widget,)
    return ()

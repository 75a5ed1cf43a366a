from PySide6.QtWidgets import QWidget

from explorer.state.workspace import Workspace


class TriggerPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()

"""An open lesson: the stage, its controls, and what stands beside it."""

from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QMenu, QSplitter

from engine.lab.player import Offer
from engine.lab.scene import Figure, Piece
from explorer.features.lab.controller import LessonController, Phase
from explorer.features.lab.controls import Controls
from explorer.features.lab.depths import TYPE_SIZE
from explorer.features.lab.inspector_dialog import InspectorDialog
from explorer.features.lab.menus import TextPrompt, add_offers, add_pieces
from explorer.features.lab.narration import Narration
from explorer.features.lab.reference import ReferenceTabs
from explorer.features.lab.stage_view import StageView

_LINES_ON_A_SLIDE = 40  # which sets the size of a presentation's type


class LessonView(QSplitter):
    """The stage beside the explanation and the tabs. The window puts `controls` in its bar."""

    def __init__(self, controller: LessonController) -> None:
        super().__init__()
        self._controller = controller
        self._inspecting: InspectorDialog | None = None
        self._is_large = False
        self.stage = StageView(controller.playback)
        self.controls = Controls(controller, self._take)
        self.narration, self.reference = Narration(controller), ReferenceTabs(controller)
        self._side = QSplitter(Qt.Orientation.Vertical)
        for splitter, parts, sizes in (
            (self._side, (self.narration, self.reference), (6000, 4000)),
            (self, (self.stage, self._side), (7400, 2600)),
        ):
            splitter.setHandleWidth(1)
            splitter.setChildrenCollapsible(False)
            for part in parts:
                splitter.addWidget(part)
            splitter.setSizes(sizes)
        self.stage.piece_chosen.connect(self._inspect)
        self.stage.figure_chosen.connect(self._offer)
        self.narration.offer_chosen.connect(self._take)
        controller.changed.connect(self._follow)
        controller.dry_run_ended.connect(lambda: self.stage.explain(controller.dry_run.marks))

    def set_large(self, is_large: bool) -> None:
        """Turns the projector's look on or off: large type, and the tabs only on demand."""
        self._is_large = is_large
        pixels = max(18, self.screen().size().height() // _LINES_ON_A_SLIDE)
        rules = f"""QLabel, QLabel[role] {{ font-size: {pixels}px; }}
            QLabel[role="title"] {{ font-size: {pixels * 5 // 4}px; }}
            QPlainTextEdit {{ font-size: {pixels * 5 // 6}px; }}"""
        self._side.setStyleSheet(rules if is_large else "")
        self.reference.depths.set_type_size(pixels * 5 // 6 if is_large else TYPE_SIZE)
        self.reference.setVisible(not is_large)

    def next_tab(self) -> None:
        """Shows the next tab. In a presentation, the last is followed by none."""
        tabs = self.reference
        index = 0 if tabs.isHidden() else tabs.currentIndex() + 1
        tabs.setCurrentIndex(index % tabs.count())
        tabs.setVisible(index < tabs.count() or not self._is_large)
        self.stage.setFocus()

    def shut_down(self) -> None:
        """Closes the inspector's dialog, and stops its workers."""
        if self._inspecting:
            self._inspecting.close()
            self._inspecting.workspace.shut_down()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        options = self.narration.options
        if 0 <= (number := event.key() - Qt.Key.Key_1) < min(9, len(options)):
            options[number].click()
        else:
            event.ignore()

    def _follow(self) -> None:
        if self._controller.phase in (Phase.WORKING, Phase.CLOSED):
            if self._inspecting:  # its node may be about to go
                self._inspecting.close()
            self.stage.setFocus()  # from a button that is about to go

    def _inspect(self, piece: Piece) -> None:
        controller = self._controller
        if controller.phase is Phase.WORKING:
            return
        controller.pause()
        self._inspecting = self._inspecting or InspectorDialog(self, controller.player_thread)
        self._inspecting.inspect(controller.report.nodes[piece.node], piece)

    def _offer(self, figure: Figure | None, place: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        add_offers(
            menu, self._controller.report.offers.get(figure.id if figure else None, ()), self._take
        )
        flying = [token.piece for token in self.stage.frame().tokens if token.motion]
        add_pieces(menu, figure.pieces if figure else flying, self._inspect)
        if menu.isEmpty():
            menu.addAction("Nothing can be done here now").setEnabled(False)
        self._controller.pause()
        menu.popup(place)

    def _take(self, offer: Offer) -> None:
        if offer.needs_text:
            TextPrompt(self, offer, partial(self._controller.act, offer)).open()
        else:
            self._controller.act(offer)

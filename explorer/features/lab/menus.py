"""What the user can do to a figure, as a menu."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from engine.lab.player import Offer
from engine.lab.scene import Piece
from explorer.features.lab.marks import name_of
from explorer.widgets.basics import plain_caption
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Text
from explorer.widgets.icons import icon

_MOST_PIECES = 15


def add_offers(menu: QMenu, offers: Sequence[Offer], take: Callable[[Offer], object]) -> None:
    """Adds a menu item for each action on offer. Choosing one calls `take`."""
    for offer in offers:
        words = plain_caption(offer.title.rstrip("…"))
        menu.addAction(f"{words}…" if offer.needs_text else words, partial(take, offer))


def add_pieces(menu: QMenu, pieces: Sequence[Piece], inspect: Callable[[Piece], object]) -> None:
    """Adds an Inspect item for each message, for the keyboard and for those not drawn."""
    menu.addSeparator()
    for piece in pieces[:_MOST_PIECES]:
        words = f"Inspect “{plain_caption(name_of(piece.message))}”"
        menu.addAction(icon("peek"), words, partial(inspect, piece))


class TextPrompt(Dialog):
    """Asks for the text that an action needs, such as the body to send."""

    def __init__(self, parent: QWidget, offer: Offer, given: Callable[[str], object]) -> None:
        super().__init__(parent, offer.title.rstrip("…"), "OK")
        self._given = given
        self.text = Text()
        self.lay_out(form(("Text", self.text)))
        self.text.setFocus()
        self.setMinimumWidth(420)

    def submit(self) -> None:
        self.accept()
        self._given(self.text.text())

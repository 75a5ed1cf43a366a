"""The menu with which a user says what a body really is."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from engine.bodies import AUTOMATIC, Choice
from engine.bodies.registry import KINDS
from engine.bodies.text import charsets

_ENCODINGS = {
    "Unicode": "utf-8 utf-16-le utf-16-be utf-32-le utf-32-be",
    "Windows": "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 cp874",
    "ISO 8859": " ".join(f"iso8859-{part}" for part in range(1, 17) if part != 12),
    "EBCDIC": "cp037 cp273 cp277 cp278 cp280 cp284 cp285 cp297 cp424 cp500 cp870 cp875 "
    "cp1025 cp1026 cp1047 cp1140 cp1141 cp1148",
    "East Asian": "shift_jis cp932 euc_jp iso2022_jp gb18030 big5 euc_kr cp949",
    "Others": "ascii cp437 cp850 cp852 cp866 koi8-r koi8-u mac-roman",
}


class OverrideMenu(QMenu):
    """The Read As menu, which lists every format and the usual encodings."""

    chosen = Signal(object, bool)  # a Choice, and whether it is for the whole queue

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.choice = AUTOMATIC
        self.remembered = False
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        for old in self.children():
            if isinstance(old, QMenu):
                old.deleteLater()
        self.clear()
        formats, encodings = self.addMenu("&Format"), self.addMenu("&Encoding")
        names = {id: kind.name for id, kind in KINDS.items()}
        by_name = sorted(names.items(), key=lambda each: each[1].lstrip(".").casefold())
        self._offer(formats, "format", dict([(None, "Automatic"), *by_name]))
        self._offer(encodings, "encoding", {None: "Automatic"})
        for family, members in _ENCODINGS.items():
            titles: dict[str | None, str] = {each: charsets.title(each) for each in members.split()}
            self._offer(encodings.addMenu(family), "encoding", titles)
        self.addSeparator()
        remember = self.addAction("&Remember for This Queue")
        remember.setCheckable(True)
        remember.setChecked(self.remembered)
        remember.setEnabled(self.choice != AUTOMATIC)
        remember.triggered.connect(lambda: self.chosen.emit(self.choice, not self.remembered))

    def _offer(self, menu: QMenu, what: str, titles: dict[str | None, str]) -> None:
        group = QActionGroup(menu)
        for value, title in titles.items():
            action = group.addAction(menu.addAction(title))
            action.setCheckable(True)
            action.setChecked(getattr(self.choice, what) == value)
            action.triggered.connect(partial(self._choose, replace(self.choice, **{what: value})))

    def _choose(self, choice: Choice) -> None:
        self.chosen.emit(choice, self.remembered)

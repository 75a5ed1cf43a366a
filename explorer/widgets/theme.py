"""The light and the dark look. Which one applies follows the system, unless the user chose."""

from dataclasses import asdict, dataclass
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

import resources


@dataclass(frozen=True)
class Colors:
    """The colours of one look. Other code names them by field, such as "muted"."""

    window: str
    surface: str
    stripe: str
    hover: str
    selection: str
    border: str
    outline: str
    text: str
    muted: str
    faint: str
    accent: str
    primary: str
    second_series: str  # told apart from the accent with any kind of colour vision
    danger: str
    danger_wash: str
    note_wash: str
    text_selection: str
    removed: str
    added: str
    added_wash: str
    # Highlighted text
    name: str
    string: str
    number: str
    word: str


LIGHT = Colors(
    window="#f5f6f8",
    surface="#ffffff",
    stripe="#fafbfc",
    hover="#e9ebef",
    selection="#dbe7fd",
    border="#e0e3e8",
    outline="#cbd0d8",
    text="#1b2029",
    muted="#5d6675",
    faint="#9ba3b0",
    accent="#2563eb",
    primary="#2563eb",
    second_series="#d97706",
    danger="#c02626",
    danger_wash="#fdecec",
    note_wash="#fdf5dc",
    text_selection="#bcd3fb",
    removed="#f8bfbf",
    added="#a9e3bb",
    added_wash="#e6f7eb",
    name="#1d4fb8",
    string="#17702f",
    number="#a8480a",
    word="#7e2fc4",
)
DARK = Colors(
    window="#1d2026",
    surface="#16181d",
    stripe="#191c21",
    hover="#2a2e37",
    selection="#243a63",
    border="#2d323b",
    outline="#424956",
    text="#e5e8ee",
    muted="#9ca5b4",
    faint="#667080",
    accent="#6ea2ff",
    primary="#2f6bea",
    second_series="#f2a640",
    danger="#ff8a85",
    danger_wash="#402124",
    note_wash="#37301b",
    text_selection="#2d4a80",
    removed="#7a3036",
    added="#27663c",
    added_wash="#1a3123",
    name="#8ab4ff",
    string="#8fd6a0",
    number="#f2b877",
    word="#d0a6ff",
)


class Theme(QObject):
    """The look that is in force. It emits `changed` when the colours do."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.colors = LIGHT
        self.choice = "system"
        self._installed = False

    def choose(self, choice: str) -> None:
        """Applies the user's choice: "system", "light" or "dark"."""
        self.choice = choice
        self.follow(QApplication.styleHints().colorScheme())

    def follow(self, system: Qt.ColorScheme) -> None:
        """Styles the application for the user's choice, given the system's colour scheme."""
        by_system = DARK if system == Qt.ColorScheme.Dark else LIGHT
        colors = {"light": LIGHT, "dark": DARK}.get(self.choice, by_system)
        if not self._installed:
            QApplication.setStyle("Fusion")
            QApplication.styleHints().colorSchemeChanged.connect(self.follow)
        elif colors is self.colors:
            return
        self._installed, self.colors = True, colors
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.setPalette(_palette(colors))
        application.setStyleSheet(
            Template(resources.text("style.qss")).substitute(
                asdict(colors),
                images=resources.path("images"),
                title_points=round(application.font().pointSizeF() * 1.35),
            )
        )
        self.changed.emit()


THEME = Theme()


def fixed_font() -> QFont:
    """The system's fixed-width font, at the application's size."""
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QApplication.font().pointSizeF())
    return font


def _palette(colors: Colors) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colors.surface), QColor(colors.window))
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText)
    for color, roles in (
        (colors.surface, (role.Base, role.ToolTipBase)),
        (colors.stripe, (role.AlternateBase,)),
        (colors.selection, (role.Highlight,)),
        (colors.faint, (role.PlaceholderText,)),
        (colors.accent, (role.Link, role.Accent)),
        (colors.text, texts),
    ):
        for each in roles:
            palette.setColor(each, QColor(color))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colors.faint))
    return palette
